#!/usr/bin/env bash
# Install tk with its extras over the pins of CANN's images, see that they stay, and use both extras.
set -euo pipefail
cd "$(dirname "$0")/.."
pins=(numpy==1.24.0 protobuf==3.20.0)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$(scripts/pants-python.sh 3.11)" -m venv "$work/venv" # This numpy has no wheel for a later Python.
export PATH=$work/venv/bin:$PATH TK_CACHE_DIR=$work/cache
pip() { command pip --disable-pip-version-check "$@"; }
pip install --quiet "${pins[@]}"
pip install --quiet ".[verify,remote]"
diff <(printf '%s\n' "${pins[@]}") <(pip freeze | grep -E '^(numpy|protobuf)==')

cp -r examples "$work"
tk -C "$work/examples" codegen vector vector/bias_relu.json --verify -o bias_relu.h
tk -C "$work/examples" optimise fused/bias_add.json --chip A2 --verify > /dev/null
scripts/install-reapi-server casd
pip install --quiet hypothesis
REAPI_SERVER=casd pytest --quiet -p no:cacheprovider tests/engine/remote/test_cache.py tests/micro_codegen/verification
