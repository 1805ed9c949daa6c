# shellcheck shell=bash
# What a check may use. Each runs once for each device, in an empty folder, with TRIROUTE (the binary), BUNDLE, DEVICE
# (gpu0, or cpu where there is no GPU), PROBE (a file of `probe --json --measure`), RESNET50 (a file, or empty) and
# QUICK (1: sizes too small for the figures to mean anything).
set -euo pipefail

# row NAME MEASURED TARGET pass|fail|info|skipped
row() { printf '%s\t%s\t%s\t%s\t%s\n' "$DEVICE" "$1" "$2" "$3" "$4" >>"$ROWS"; }

# json FILE /POINTER: fails where the value is absent or null.
json() { jq -er --arg at "$2" 'getpath($at | split("/")[1:] | map(tonumber? // .)) | values | tostring' "$1"; }

calc() { awk "BEGIN { printf \"%.6g\", ($*) }"; }

# The targets are for GPUs at full size, so other figures get no verdict.
judge() {
  if [[ $DEVICE == cpu || $QUICK == 1 ]]; then echo info; elif (($(calc "$1"))); then echo pass; else echo fail; fi
}
at_least() { judge "$1 >= $2"; }
at_most() { judge "$1 <= $2"; }

# roofline FIGURE: of this device's OpenCL runtime; empty where it has none.
roofline() {
  jq -r --arg id "$DEVICE" --arg figure "$1" \
    '.devices[] | select(.id == $id) | .runtimes[] | select(.runtime == "opencl") | .roofline[$figure] // ""' "$PROBE"
}

# run_job NAME SELECTOR KEYS: runs one job, into the folder NAME.
run_job() {
  echo "{\"jobs\": [{\"id\": \"$1\", $3}]}" >"$1.json"
  "$TRIROUTE" run "$1.json" --pin "$1=$2" --out "$1"
}

# busy_seconds FOLDER PHASE: how long at least one span of that phase was running, so overlaps count once.
busy_seconds() {
  jq --arg phase "$2" '[.traceEvents[] | select(.ph == "X" and .cat == $phase)] | sort_by(.ts)
    | reduce .[] as $span ({total: 0, until: 0}; ([$span.ts + $span.dur, .until] | max) as $until
      | {total: (.total + $until - ([$span.ts, .until] | max)), until: $until}) | .total / 1e6' "$1/trace.json"
}

# streaming_seconds FOLDER: from the first compute, which follows all compiling, until the last result is back.
streaming_seconds() {
  jq '[.traceEvents[] | select(.ph == "X" and (.cat == "compute" or .cat == "transfer"))]
    | ((map(.ts + .dur) | max) - (map(select(.cat == "compute") | .ts) | min)) / 1e6' "$1/trace.json"
}
