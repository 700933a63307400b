#!/usr/bin/env bash
# Show all five plugins at work on a scratch copy of examples/.
set -euo pipefail

for tool in c++ g++ git tar; do
    command -v $tool > /dev/null || { echo "the demo needs $tool on PATH" >&2; exit 1; }
done
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
tar -c -C "$(dirname "$0")/../examples" --exclude dist --exclude .tk --exclude ./plugin . | tar -x -C "$scratch"
cd "$scratch"
export TK_CACHE_DIR=$scratch/.tk/cache
git init --quiet
git add --all
git -c user.name=demo -c user.email=demo@example.invalid -c commit.gpgsign=false commit --quiet --message examples

heading() { printf '\n=== %s\n' "$1"; }
show() { printf '\n$ %s\n' "$1"; eval "$1"; }

heading "cmake_gen: an unmodified build.sh makes a package, and one edit recompiles one op's kernels"
(
    source packages/cann/set_env.sh
    cd packages/ops
    show 'tk build --chip A2'
    show 'echo "int faster;" >> activation/gelu/op_kernel/gelu.cpp; tk build --chip A2'
    show 'tk wrap -- bash build.sh --pkg --ops=gelu'
    git checkout --quiet .
)

heading "ci_ut: a change runs the tests that it affects, and says why"
show 'echo "// tidied" >> common/tiling.h; tk test --changed --since HEAD'

heading "cmake_gen: ops with BUILD files build in parallel, and only what changed is built again"
show 'tk build'
show 'cat dist/smoke/smoke/A3/result.txt dist/custom_opp/A2/vendors/config.ini'
show 'echo "// faster" >> ops/scale/v220/op_kernel/scale.cpp; tk build'

heading "ascir_opt: why a template exists, and what its padding costs"
show 'tk optimise fused/bias_add.json --chip A2 --size cols=5'

heading "micro_codegen: a vector function for Ascend 950, compiled and run against numpy"
show 'tk codegen vector vector/bias_relu.json --verify -o bias_relu.h'

heading "mc2_tiling: how a matmul overlaps its all-reduce, without a cluster"
show 'tk mc2 plan --m 4096 --k 3584 --n 8192 --dtype bf16 --ranks 8 --chip 910B2'

printf '\nNo CANN or device took part. To go on: source .venv/bin/activate; cd examples; tk --help\n'
