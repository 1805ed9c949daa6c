# shellcheck shell=bash
# A job whose copies overlap its compute takes little more than the longer of the two.
if [[ $QUICK == 1 ]]; then height=108 count=8; elif [[ $DEVICE == cpu ]]; then height=1080 count=8; else height=1080 count=96; fi
width=$((height * 16 / 9))
run_job frames host "\"kind\": \"pixel\", \"ops\": [], \"output\": \"frames.npy\",
  \"inputs\": {\"random\": {\"shape\": [$height, $width, 3], \"dtype\": \"u8\"}, \"count\": $count}"
link=$(roofline link)

# streamed NAME OPS: the results are as large as the images.
streamed() {
  run_job stream "$DEVICE/opencl" "\"kind\": \"pixel\", \"ops\": [$2], \"verify\": \"none\",
    \"inputs\": {\"rows\": \"frames/results/frames.npy\"}"
  local copy compute whole ratio
  # A device that shares the host's memory has no link to measure.
  if [[ -n $link ]]; then copy=$(calc "2 * 3 * $width * $height * $count / $link"); else copy=$(busy_seconds stream transfer); fi
  compute=$(busy_seconds stream compute)
  whole=$(streaming_seconds stream)
  ratio=$(calc "$whole / ($copy > $compute ? $copy : $compute)")
  row "Streamed: $1" "$(printf '%.3f s, %.2fx (copy %.3f s, compute %.3f s)' "$whole" "$ratio" "$copy" "$compute")" \
    "1.15x the longer" "$(at_most "$ratio" 1.15)"
}

streamed "light" '{"op": "gamma", "value": 2.2}'
if [[ $DEVICE == cpu || $QUICK == 1 ]]; then side=5; else side=45; fi
streamed "heavy" "{\"op\": \"convolve\", \"kernel\": $(jq -cn "[range($side) | [range($side) | 1 / $side / $side]]")}"
