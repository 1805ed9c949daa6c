# shellcheck shell=bash
# The card is kept busy for 10 s, and a program that shares no code with triroute reads NVML's counter around the run.
about() { jq -r --arg id "$DEVICE" ".devices[] | select(.id == \$id) | $1 // \"\"" "$PROBE"; }

meter=$(about .meter.name)
if [[ $meter != NVML ]]; then
  row "Energy" "${meter:+its meter is $meter, not the counter of NVML}$(about .meter_problem.problem)" "" skipped
  exit
fi

cat >heat.json <<EOF
{"targets": {"energy": "1000 kJ", "energy_devices": ["$DEVICE"]}, "jobs": [
  {"id": "heat", "kind": "pixel", "devices": ["$DEVICE/opencl"], "verify": "none", "ops": [{"op": "blur", "size": 15}],
   "inputs": {"random": {"shape": [1024, 1024, 3], "dtype": "u8"}, "count": COUNT}}]}
EOF
if [[ $QUICK == 1 ]]; then count=4 seconds=1; else count=512 seconds=10; fi
sed "s/COUNT/$count/" heat.json >brief.json
"$TRIROUTE" run brief.json --energy none --out brief
sed "s/COUNT/$(printf '%.0f' "$(calc "1 + $count * $seconds / $(streaming_seconds brief)")")/" heat.json >long.json

counter=$(nvml_energy "$(about .pci_address)" "$TRIROUTE" run long.json --out long)
ours=$(json long/report.json /energy/value)
off=$(calc "100 * sqrt(($ours / $counter - 1) ^ 2)")
row "Energy" "$(printf '%.1f J %s in %.1f s; NVML %.1f J, %.1f%% apart' "$ours" "$(json long/report.json /energy/basis)" \
  "$(json long/report.json /time/value)" "$counter" "$off")" "within 5% of NVML" "$(at_most "$off" 5)"
