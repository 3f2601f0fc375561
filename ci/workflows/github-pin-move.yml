# When a lock file changes, runs the old pins and the new on one machine, and compares them.
# Copy to .github/workflows/, and name the repository and commit of escapement that you trust.
name: Sandbox pin move
on:
  pull_request:
    paths: [vendor/sandbox.lock]
permissions:
  contents: read
env:
  PIN: upstream # its name under "pins" in the target file
jobs:
  compare:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: recursive
      - uses: actions/checkout@v4
        with:
          submodules: recursive
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
      - uses: OWNER/escapement@COMMIT
        with:
          target: ""
      # Build your sandbox here, in . and in base.
      - name: Run the old pins, whose open rows do not fail this job
        run: escapement run base/sandbox/target.json --out escapes/old || test $? = 1
      - name: Run the new pins, whose open rows are for the comparison to judge
        run: escapement run sandbox/target.json --out escapes/new || test $? = 1
      - if: ${{ !cancelled() }}
        run: >-
          escapement diff escapes/old/report.json escapes/new/report.json
          --expect-change "$PIN" --out escapes
      - if: ${{ !cancelled() }}
        run: cat escapes/diff.md >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: pin-move
          path: escapes
