name: Nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

# Each run builds on the caches of the last.
concurrency:
  group: nightly

jobs:
  native:
    runs-on: ubuntu-latest
    timeout-minutes: 240
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: actions/cache/restore@v4
        with:
          path: .fuzz/corpus
          key: corpus-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: corpus-
      - run: make fuzz FUZZ_EXECS=30000000
      - if: always()
        uses: actions/cache/save@v4
        with:
          path: .fuzz/corpus
          key: corpus-${{ github.run_id }}-${{ github.run_attempt }}
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: crashers
          path: |
            corpus/vectors/added.json
            **/testdata/fuzz

  campaign:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: ci/setup run && make build
      - uses: actions/cache/restore@v4
        with:
          path: .fuzz/state
          key: state-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: state-
      - run: bin/diffrun fuzz --time 20m --state .fuzz/state --out oracles.html
      - if: ${{ !cancelled() }}
        run: bin/diffrun fuzz reference --time 10m --state .fuzz/state --out reference.html
      - if: always()
        uses: actions/cache/save@v4
        with:
          path: .fuzz/state
          key: state-${{ github.run_id }}-${{ github.run_attempt }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: campaign
          path: "*.html"

  shard:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1, 2, 3, 4, 5, 6, 7]
    env:
      SHARD: ${{ matrix.shard }}
      SHARDS: ${{ strategy.job-total }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: ci/setup run && make build
      # Hosted runners have different CPUs, and merge refuses shards whose oracles differ.
      - name: Sweep, and leave the verdict to merge
        run: >-
          bin/diffrun sweep --prefixes 3 --oracles model,x86asm,capstone,zydis
          --shard "$SHARD/$SHARDS" --out "shard-$SHARD.json" || test $? = 1
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: shard-*.json

  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: make build
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          merge-multiple: true
      - run: bin/diffrun merge shard-*.json --format markdown >>"$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        run: bin/diffrun merge shard-*.json --out sweep.html || test $? = 1
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: sweep
          path: sweep.html
