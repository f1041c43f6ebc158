name: nopdiff
description: Check that an encoder's x86 padding is harmless

inputs:
  exec:
    description: A shell command that speaks the target protocol
  targets:
    description: Assemblers to check, separated by spaces, such as "gas nasm"
  flags:
    description: More arguments for the assembler
  mode:
    description: Modes, separated by commas (default 32,64)
  ops:
    description: Only these operations, such as "nop,align"
  cpu:
    description: The oldest CPU that must run the code, such as i586
  oracles:
    description: The oracles that must judge (default, all that are found)
  own-padding:
    description: Set to true if the assembler may add NOPs of its own beside a padding
  valid-only:
    description: Set to true if the decoder promises nothing on what faults
  fail-on:
    description: Rules whose notes fail the job too, such as long-branch
  baseline:
    description: A JSON report whose findings do not fail the job. It serves both the check and the campaign
  fuzz-time:
    description: After the check, fuzz for this long, such as 2m. The campaign is cached, and goes on in the next run

outputs:
  report:
    description: The path of the JSON report
    value: ${{ steps.check.outputs.report }}
  fuzz-report:
    description: The path of the JSON report of the campaign
    value: ${{ steps.check.outputs.fuzz-report }}

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with:
        go-version: "1.26"
        cache: false
    - if: inputs.fuzz-time != ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/nopdiff-state
        key: nopdiff-${{ github.job }}-${{ strategy.job-index }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: nopdiff-${{ github.job }}-${{ strategy.job-index }}-
    - id: check
      shell: bash
      run: '"$GITHUB_ACTION_PATH/ci/action"'
      env:
        NOPDIFF_EXEC: ${{ inputs.exec }}
        NOPDIFF_TARGETS: ${{ inputs.targets }}
        NOPDIFF_FLAGS: ${{ inputs.flags }}
        NOPDIFF_MODE: ${{ inputs.mode }}
        NOPDIFF_OPS: ${{ inputs.ops }}
        NOPDIFF_CPU: ${{ inputs.cpu }}
        NOPDIFF_ORACLES: ${{ inputs.oracles }}
        NOPDIFF_OWN_PADDING: ${{ inputs.own-padding }}
        NOPDIFF_VALID_ONLY: ${{ inputs.valid-only }}
        NOPDIFF_FAIL_ON: ${{ inputs.fail-on }}
        NOPDIFF_BASELINE: ${{ inputs.baseline }}
        NOPDIFF_FUZZ_TIME: ${{ inputs.fuzz-time }}
        NOPDIFF_STATE: ${{ runner.temp }}/nopdiff-state
    # A finding must outlive the run that it fails.
    - if: always() && inputs.fuzz-time != ''
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/nopdiff-state
        key: nopdiff-${{ github.job }}-${{ strategy.job-index }}-${{ github.run_id }}-${{ github.run_attempt }}
