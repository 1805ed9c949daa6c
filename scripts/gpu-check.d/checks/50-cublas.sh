# shellcheck shell=bash
# A job's compute time by the card's clock, against bare cuBLAS on resident matrices, which is what its roofline's peak is.
side=$((QUICK == 1 ? 32 : 8192)) count=7
for precision in tf32 bf16 f16 i8; do
  peak=$(jq -r --arg id "$DEVICE" --arg precision "$precision" \
    '.devices[] | select(.id == $id) | .runtimes[] | select(.runtime == "cublas") | .roofline.peak[$precision] // ""' "$PROBE")
  if [[ -z $peak ]]; then
    row "$precision matmul on cuBLAS" "needs such a card, and cuBLAS in LD_LIBRARY_PATH" "" skipped
    continue
  fi
  keys="\"precision\": \"$precision\"" dtype=f32
  if [[ $precision == i8 ]]; then keys='"verify": "sample"' dtype=i8; fi
  matrix="\"random\": {\"shape\": [$side, $side], \"dtype\": \"$dtype\"}"
  run_job product "$DEVICE/cublas" \
    "\"kind\": \"matmul\", $keys, \"operands\": {\"a\": {$matrix, \"count\": $count}, \"b\": {$matrix}}" >&2
  # The median span, since a lane's first call also loads its kernel.
  seconds=$(jq '[.traceEvents[] | select(.ph == "X" and .cat == "compute") | .dur] | sort | .[length / 2 | floor] / 1e6' product/trace.json)
  rate=$(calc "2 * $side ^ 3 / $seconds")
  row "$precision matmul on cuBLAS" "$(printf '%.1f TOP/s, %.0f%% of bare cuBLAS' "$(calc "$rate / 1e12")" \
    "$(calc "100 * $rate / $peak")")" "90%" "$(at_least "$rate" "0.9 * $peak")"
done
