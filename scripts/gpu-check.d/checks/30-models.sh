# shellcheck shell=bash
# triroute verifies a sample of each route against the CPU, so a wrong result breaks this check off.
if [[ -z $RESNET50 ]]; then
  row "ResNet-50" "give --resnet50 FILE" "" skipped
  exit
fi

# rate SELECTOR COUNT PRECISION
rate() {
  run_job net "$1" "\"kind\": \"infer\", \"model\": \"resnet50.onnx\", \"precision\": \"$3\",
    \"inputs\": {\"random\": {\"shape\": [3, 224, 224]}, \"count\": $2}" >&2
  local speed
  speed=$(calc "$2 / $(streaming_seconds net)")
  row "ResNet-50 on $1" "$(printf '%.1f/s in %s' "$speed" "$(json net/report.json /routes/0/precision)")" "" info
}

ln -s "$RESNET50" resnet50.onnx
if [[ $DEVICE == cpu || $QUICK == 1 ]]; then
  rate "$DEVICE/opencl" 4 f32
else
  rate "$DEVICE/opencl" 2048 f32
  rate "$DEVICE/opencl" 2048 auto
fi
rate cpu/onednn $((QUICK == 1 ? 4 : 256)) f32
