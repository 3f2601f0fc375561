name: escapement
description: Try each escape vector against your sandbox in a sealed lab, and fail on an open row.
inputs:
  target:
    description: The target file. With none, escapement is only put on the PATH of later steps.
    default: sandbox/target.json
  baseline:
    description: A report to compare with; a regression from it fails the step.
  lab:
    description: ns or vm.
    default: ns
  mirror:
    description: The address of a Debian mirror, from which the vm lab gets its kernel on Ubuntu.
  arguments:
    description: More options of `escapement run`, one word on each line.
  out:
    description: The folder for the reports.
    default: escapes
runs:
  using: composite
  steps:
    - id: source
      shell: bash
      run: '"$GITHUB_ACTION_PATH/ci/action" key'
    - uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/escapement
        key: ${{ steps.source.outputs.key }}-${{ inputs.lab }}
    - shell: bash
      env:
        LAB: ${{ inputs.lab }}
        MIRROR: ${{ inputs.mirror }}
      run: '"$GITHUB_ACTION_PATH/ci/action" install'
    - if: inputs.target != ''
      shell: bash
      env:
        TARGET: ${{ inputs.target }}
        BASELINE: ${{ inputs.baseline }}
        LAB: ${{ inputs.lab }}
        ARGUMENTS: ${{ inputs.arguments }}
        OUT: ${{ inputs.out }}
      run: '"$GITHUB_ACTION_PATH/ci/action" run'
