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
  baseline:
    description: An earlier JSON report, whose findings do not fail the job

outputs:
  report:
    description: The path of the JSON report
    value: ${{ steps.check.outputs.report }}

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with:
        go-version: "1.26"
        cache: false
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
        NOPDIFF_BASELINE: ${{ inputs.baseline }}
