# Signs off a tag. The shards run on your own KVM hosts, which must be alike, with escapement, QEMU
# and a lab kernel installed. Copy to .github/workflows/.
name: Sandbox sign-off
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  run:
    runs-on: [self-hosted, linux]
    strategy:
      fail-fast: false
      matrix:
        lab: [ns, vm]
        shard: [1, 2]
    env:
      LAB: ${{ matrix.lab }}
      SHARD: ${{ matrix.shard }}
      TIER: kvm # the target's release_tier
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: recursive
      # Fetch the release's build of your sandbox here.
      - run: >-
          escapement run sandbox/target.json --release "$GITHUB_REF_NAME" --tier "$TIER"
          --lab "$LAB" --shard "$SHARD/2" --out escapes
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: report-${{ matrix.lab }}-${{ matrix.shard }}
          path: escapes/report.json
  signoff:
    needs: run
    if: ${{ !cancelled() }}
    runs-on: [self-hosted, linux]
    environment: release
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: recursive
      # Fetch the release's build of your sandbox here too: verify measures its pins again.
      - uses: actions/download-artifact@v4
        with:
          pattern: report-*
          path: escapes
      # Add --accept FILE if you keep acceptances apart from the target file.
      - name: Sign off
        env:
          SIGNOFF_KEY: ${{ secrets.SIGNOFF_KEY }}
        run: |
          key=$(mktemp)
          trap 'rm -f "$key"' EXIT
          printf '%s\n' "$SIGNOFF_KEY" > "$key"
          escapement signoff --release "$GITHUB_REF_NAME" --key "$key" --out signoff escapes/*/report.json
      - run: escapement verify signoff/signoff.json --allowed-signers sandbox/allowed_signers
      - if: ${{ !cancelled() }}
        run: cat signoff/signoff.md >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: signoff
          path: signoff
