# shellcheck shell=bash
# The example kernels run, and each pair gives equal results at the two costs that it is there to show.
example() { "$TRIROUTE" run "$BUNDLE/manifests/kernels/$1.json" --pin "*=$DEVICE/opencl" --out "$1" "${@:2}"; }

# pair EXAMPLE FAST SLOW VAR=VALUE: the two are jobs, and the setting is for full size.
pair() {
  if [[ $DEVICE == cpu || $QUICK == 1 ]]; then example "$1" --set passes=2; else example "$1" --set passes=200 --set "$4"; fi
  local fast slow
  fast=$(json "$1/report.json" /routes/0/roofline/rate)
  slow=$(json "$1/report.json" /routes/1/roofline/rate)
  row "Kernels: $1" "$(printf '%s is %.1fx as fast as %s' "$2" "$(calc "$fast / $slow")" "$3")" "equal results" \
    "$(cmp -s "$1/results/$2.npy" "$1/results/$3.npy" && echo pass || echo fail)"
}

pair divergence together apart groups=16384
pair coalescing rows columns n=8192
if [[ $QUICK == 0 ]]; then
  for name in add heat nbody csr; do example "$name"; done
  row "Kernels: add, heat, nbody, csr" "ran, results not compared" "" info
fi
