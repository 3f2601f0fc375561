# Fails a pull request that opens a row, or loses one that the baseline has blocked.
# Copy to .github/workflows/, and install-escapement to ci/.
name: Sandbox escapes
on: pull_request
permissions:
  contents: read
env:
  ESCAPEMENT_DEB_URL: ${{ vars.ESCAPEMENT_DEB_URL }}
  ESCAPEMENT_DEB_SHA256: ${{ vars.ESCAPEMENT_DEB_SHA256 }}
jobs:
  escapes:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: recursive
      - run: ci/install-escapement
      - name: Allow user namespaces on this runner
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      # Build your sandbox here.
      - run: escapement run sandbox/target.json --baseline sandbox/baseline.json --out escapes
      - if: ${{ !cancelled() }}
        run: cat escapes/diff.md escapes/report.md >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: escapes
          path: escapes
