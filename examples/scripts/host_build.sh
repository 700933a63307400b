# Stands in for CANN: compiles an op with the host's C++ compiler and packs it as an installer.
set -euo pipefail
examples=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/..

# build_op NAME CORE SOURCE_DIR
build_op() {
    local name=$1 core=$2 sources=$3 family tile
    case $core in
        ai_core-Ascend910B?) family=ascend910b tile=64 ;;
        ai_core-Ascend910_93) family=ascend910_93 tile=64 ;;
        ai_core-Ascend950) family=ascend950 tile=128 ;;
        *) echo "$name cannot be built for $core" >&2; exit 1 ;;
    esac

    local vendor=$name/payload/vendors/$name
    local kernels=$vendor/op_impl/ai_core/tbe/kernel/$family
    rm -rf "$name"
    mkdir -p "$kernels" "$vendor/op_api/lib" "$name/build_out"
    c++ -O2 -fPIC "-DTILE=$tile" -I "$examples/common" -c "$sources/op_kernel/$name.cpp" -o "$kernels/$name.o"
    c++ -shared "$kernels/$name.o" -o "$vendor/op_api/lib/lib$name.so"
    {
        echo 'mkdir -p "${2#*=}" && tail -n +2 "$0" | tar -x -C "${2#*=}"; exit'
        tar -c -C "$name/payload" vendors
    } > "$name/build_out/custom_opp_host.run"
}
