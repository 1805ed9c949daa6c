# shellcheck shell=bash
# These tests go through every device themselves, so they run once.

# passes NAME COMMAND...
passes() {
  TRIROUTE_BINARY=$TRIROUTE TRIROUTE_ROOT=$BUNDLE "${@:2}" | tee log
  row "$1" "$(sed -n 's/^All tests passed (\(.*\))/\1/p' log)" "all pass" pass
}

passes "The back-end suite" test_backends
if [[ $QUICK == 1 ]]; then tests='random chains*'; else tests='[pixel],[long]'; fi
passes "Pixel results equal the host's" test_backends_opencl "$tests"
