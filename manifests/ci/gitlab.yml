# Copy into .gitlab-ci.yml, and set MANIFEST. In the project's CI/CD variables, set TRIROUTE_URL to the Git repository
# that you get triroute from, and TRIROUTE_REF to the tag that you trust.
#
# Hosted runners change processor from job to job, so the base and the change are timed in this one.
performance:
  image: debian:13
  timeout: 30m
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    MANIFEST: batch.json
    GIT_DEPTH: "0"
  cache:
    key: triroute-debian-13-$TRIROUTE_REF
    paths: [.triroute-package]
    when: always
  before_script:
    - apt-get update
    - apt-get install --yes ca-certificates git
    - |
      if ! ls .triroute-package/triroute_*.deb; then
        source=$(mktemp -d)
        git clone --depth 1 --branch "$TRIROUTE_REF" "$TRIROUTE_URL" "$source"
        deb=$("$source/scripts/package")
        install -D -t .triroute-package "$deb"
      fi
    - apt-get install --yes ./.triroute-package/triroute_*.deb
  script:
    - base=$(mktemp -d)
    - git worktree add --detach "$base" "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
    # Build your own programs here, in both folders, so that no compiler runs between the two timings.
    # A base that is broken, or has no manifest yet, must not block the change that mends it.
    - triroute run "$base/$MANIFEST" --out reports/base --warmup 1 --repeat 5 --deadline none --energy none || true
    - >-
      triroute run "$MANIFEST" --out reports/head --warmup 1 --repeat 5
      --baseline reports/base/report.json --max-regression 10% --baseline-mismatch skip
  artifacts:
    when: always
    reports:
      junit: reports/head/junit.xml
    expose_as: triroute report
    paths:
      - reports/head/report.html
      - reports/head/report.json
      - reports/head/summary.md
      - reports/head/trace.json
      - reports/base/report.json
