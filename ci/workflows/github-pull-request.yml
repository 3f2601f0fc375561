# Fails a pull request that opens a row, or loses one that the baseline has blocked.
# Copy to .github/workflows/, and name the repository and commit of escapement that you trust.
name: Sandbox escapes
on: pull_request
permissions:
  contents: read
jobs:
  escapes:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: recursive
      # Build your sandbox here.
      - uses: OWNER/escapement@COMMIT
        with:
          target: sandbox/target.json
          baseline: sandbox/baseline.json
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: escapes
          path: escapes
