# Kernels compile from a flat copy, in which each op's op_kernel/ is a folder named after the op.
staged=$PWD/build/tbe/ascendc kernels=$PWD/build/binary/$soc ops=()
rm -rf build/binary build_out
mkdir -p "$staged"
for sources in "$tree"/*/*/op_kernel; do
    op=${sources%/*}
    cp -rT "$sources" "$staged/${op##*/}"
    if [[ -d $op/op_host && (-z $names || ,${names//;/,}, == *,"${op##*/}",*) ]]; then ops+=("$op"); fi
done
export ASCEND_OPP_PATH=$PWD/build/opp
build_tiling "$ASCEND_OPP_PATH/op_impl/built-in" "${ops[@]}"
[[ -z $jit ]] || ops=()
for op in "${ops[@]}"; do list_calls "$op" "$PWD/build/tbe/dynamic" "$kernels"; done | run_calls "$jobs"
