#!/usr/bin/env bash
# Run every benchmark in turn. Those whose peer is upstream's own script need its tree:
#   RECSDK_TREE       RecSDK's cust_op/, or a mock of it, with its RecOps.cmake
#   OPS_NN_TREE       an ops-nn checkout; OPS_NN_SCRIPT names a check_kernel_ut.sh other than its own
set -euo pipefail
cd "$(dirname "$0")/../benchmarks"

status=0 # One that misses its target does not stop the others.
run() { printf '\n=== %s\n' "$*"; python "$@" || status=$?; }

run builds.py
run chains.py
if [[ -n ${RECSDK_TREE:-} ]]; then run recsdk.py "$RECSDK_TREE"; else echo "RecOps.cmake is NOT timed: set RECSDK_TREE"; fi
run select_tests.py ${OPS_NN_TREE:+--tree "$OPS_NN_TREE"} ${OPS_NN_SCRIPT:+--script "$OPS_NN_SCRIPT"}
run workers.py
run select_python.py
run packages.py
run direct.py
if [[ -n ${OPS_NN_TREE:-} ]]; then run kernel_replay.py "$OPS_NN_TREE"; else echo "ops-nn is NOT replayed: set OPS_NN_TREE"; fi
run optimise.py
run vector.py
run ops.py
run mc2.py
../scripts/install-reapi-server casd
run remote.py
exit $status
