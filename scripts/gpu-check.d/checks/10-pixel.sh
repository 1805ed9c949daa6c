# shellcheck shell=bash
# The kernels alone, by the device's timestamps, on images that are larger than any card's cache.
if [[ $QUICK == 1 ]]; then width=256 count=2; elif [[ $DEVICE == cpu ]]; then width=2048 count=4; else width=8192 count=8; fi
height=$((width / 2))
bandwidth=$(roofline bandwidth)
row "Memory bandwidth" "$(printf '%.1f GB/s' "$(calc "$bandwidth / 1e9")")" "" info

# share_of_bandwidth NAME BYTES-READ-AND-WRITTEN-A-PIXEL OPS
share_of_bandwidth() {
  run_job px "$DEVICE/opencl" "\"kind\": \"pixel\", \"ops\": [$3],
    \"inputs\": {\"random\": {\"shape\": [$height, $width, 3], \"dtype\": \"u8\"}, \"count\": $count}"
  local rate share
  rate=$(calc "$2 * $width * $height * $count / $(busy_seconds px compute)")
  share=$(calc "100 * $rate / $bandwidth")
  row "Pixel: $1" "$(printf '%.1f GB/s, %.0f%%' "$(calc "$rate / 1e9")" "$share")" "80% of bandwidth" "$(at_least "$share" 80)"
}

share_of_bandwidth "gamma" 6 '{"op": "gamma", "value": 2.2}'
share_of_bandwidth "tensor" 15 '{"op": "tensor", "mean": 0.45, "std": 0.23}'
share_of_bandwidth "rotate" 6 '{"op": "rotate", "degrees": 90}'
share_of_bandwidth "halve, tensor" 6 "{\"op\": \"resize\", \"width\": $((width / 2))}, {\"op\": \"tensor\"}"
share_of_bandwidth "gray, blur, sobel" 4 '{"op": "gray"}, {"op": "blur", "size": 5}, {"op": "sobel"}'
