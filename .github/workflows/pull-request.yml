name: Pull request

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        image: ["debian:12", "debian:13", "ubuntu:24.04"]
    container: ${{ matrix.image }}
    timeout-minutes: 30
    steps:
      - run: apt-get update && apt-get install -y ca-certificates git make
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD"
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: make test

  extra:
    runs-on: ubuntu-latest
    # Debian has Chromium as a package, where Ubuntu has a snap.
    container: golang:1.26-bookworm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: make test-extra lint

  fuzz:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: actions/cache/restore@v4
        with:
          path: .fuzz/corpus
          key: corpus-${{ github.run_id }}
          restore-keys: corpus-
      - run: make fuzz
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: crashers
          path: |
            corpus/vectors/added.json
            **/testdata/fuzz

  action:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - uses: ./
        with:
          exec: python3 adapters/adapter.py
