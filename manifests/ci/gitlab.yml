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
    CCACHE_DIR: $CI_PROJECT_DIR/.ccache
  cache:
    key: triroute-$TRIROUTE_REF
    paths: [.ccache]
  before_script:
    - apt-get update && apt-get install --yes ca-certificates ccache git
    - git clone --depth 1 --branch "$TRIROUTE_REF" "$TRIROUTE_URL" /opt/triroute
    - /opt/triroute/scripts/run --version
    - export PATH="/opt/triroute/build:$PATH"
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
