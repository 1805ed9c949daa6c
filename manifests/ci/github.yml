# Copy to .github/workflows/performance.yml, and set MANIFEST. In the repository's variables, set TRIROUTE_REPOSITORY
# to the OWNER/NAME that you get triroute from, and TRIROUTE_REF to the tag or commit that you trust.
name: performance
on:
  pull_request:
  # Only what the default branch has cached is shared by all pull requests.
  push:
    branches: [main]
permissions:
  contents: read

env:
  MANIFEST: batch.json
  PACKAGE_KEY: triroute-ubuntu-24.04-${{ vars.TRIROUTE_REPOSITORY }}-${{ vars.TRIROUTE_REF }}

jobs:
  package:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - id: cache
        uses: actions/cache@v4
        with: {path: package, key: "${{ env.PACKAGE_KEY }}"}
      - if: steps.cache.outputs.cache-hit != 'true'
        uses: actions/checkout@v4
        with:
          path: triroute
          repository: ${{ vars.TRIROUTE_REPOSITORY }}
          ref: ${{ vars.TRIROUTE_REF }}
          persist-credentials: false
      - name: Build the package
        if: steps.cache.outputs.cache-hit != 'true'
        run: |
          deb=$(triroute/scripts/package)
          install -D -t package "$deb"

  # Hosted runners change processor from job to job, so the base and the change are timed in this one.
  gate:
    if: github.event_name == 'pull_request'
    needs: package
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with: {path: head, persist-credentials: false}
      - uses: actions/checkout@v4
        with: {path: base, ref: "${{ github.event.pull_request.base.sha }}", persist-credentials: false}
      - uses: actions/cache/restore@v4
        with: {path: package, key: "${{ env.PACKAGE_KEY }}", fail-on-cache-miss: true}
      - name: Install triroute
        run: |
          sudo apt-get update
          sudo apt-get install --yes ./package/triroute_*.deb

      # Build your own programs here, in both base/ and head/, so that no compiler runs between the two timings.

      - name: Time the base
        # A base that is broken, or has no manifest yet, must not block the change that mends it.
        continue-on-error: true
        run: |
          env -u GITHUB_STEP_SUMMARY triroute run "base/$MANIFEST" --out reports/base --warmup 1 --repeat 5 \
            --deadline none --energy none
      - name: Judge the change
        run: |
          triroute run "head/$MANIFEST" --out reports/head --warmup 1 --repeat 5 \
            --baseline reports/base/report.json --max-regression 10% --baseline-mismatch skip

      # summary.md is on the run's page already.
      - name: Publish the reports
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: triroute-reports
          path: |
            reports/*/report.html
            reports/*/report.json
            reports/*/trace.json
            reports/*/junit.xml
