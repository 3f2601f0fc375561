# A merge request, a pin move and a release. Include this from .gitlab-ci.yml.
# The jobs need a runner that allows user namespaces, such as a shell executor, with escapement
# installed. The release also needs KVM, QEMU and a lab kernel, on hosts that are alike.
.escapement:
  tags: [sandbox-host]
  variables:
    GIT_SUBMODULE_STRATEGY: recursive
    TARGET: sandbox/target.json
    BASELINE: sandbox/baseline.json
    PIN: upstream # its name under "pins" in the target file
    TIER: kvm # the target's release_tier
  # Build or fetch your sandbox in a before_script here.

escapes:
  extends: .escapement
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - escapement run "$TARGET" --baseline "$BASELINE" --out escapes
  artifacts:
    when: always
    paths: [escapes]
    reports:
      junit: escapes/report.junit.xml

pin-move:
  extends: .escapement
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      changes: [vendor/sandbox.lock]
  script:
    - git fetch origin "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
    # Forced, since a runner that keeps its checkout may still list the last job's work tree.
    - rm -rf base && git worktree add --force --detach base "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
    - git -C base submodule update --init --recursive
    # Build your sandbox in base too. An open row is for the comparison to judge.
    - escapement run "base/$TARGET" --out escapes/old || test $? = 1
    - escapement run "$TARGET" --out escapes/new || test $? = 1
    - escapement diff escapes/old/report.json escapes/new/report.json --expect-change "$PIN" --out escapes
  artifacts:
    when: always
    paths: [escapes]
    reports:
      junit: escapes/diff.junit.xml

release-run:
  extends: .escapement
  rules:
    - if: $CI_COMMIT_TAG
  parallel:
    matrix:
      - LAB: [ns, vm]
        SHARD: ["1", "2"]
  script:
    - >-
      escapement run "$TARGET" --release "$CI_COMMIT_TAG" --tier "$TIER"
      --lab "$LAB" --shard "$SHARD/2" --out "escapes/$LAB-$SHARD"
  artifacts:
    when: always
    paths: [escapes]

signoff:
  extends: .escapement
  needs: [release-run]
  rules:
    - if: $CI_COMMIT_TAG
      when: always
  script:
    # SIGNOFF_KEY is a protected variable of type File. ssh-keygen needs its final newline, which
    # GitLab may drop.
    - key=$(mktemp) && trap 'rm -f "$key"' EXIT
    - printf '%s\n' "$(cat "$SIGNOFF_KEY")" > "$key"
    # Add --accept FILE if you keep acceptances apart from the target file.
    - escapement signoff --release "$CI_COMMIT_TAG" --key "$key" --out signoff escapes/*/report.json
    - escapement verify signoff/signoff.json --allowed-signers sandbox/allowed_signers
  artifacts:
    when: always
    paths: [signoff]
    reports:
      junit: signoff/signoff.junit.xml
