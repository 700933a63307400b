#!/bin/bash
# bash build.sh --pkg [--soc=SOC] [--ops=A,B] [--vendor_name=NAME] [--experimental] [--jit] [--static] [-jN]
# Like the build.sh of ops-nn, it compiles every kernel each time.
set -eo pipefail
cd "$(dirname "$0")"
source "${ASCEND_HOME_PATH:?source set_env.sh first}/tools/steps.sh"
soc=ascend910b vendor=custom_demo tree=. names= jobs=2 jit= static=
while (($#)); do
    case $1 in
        --pkg) ;; # It makes nothing else.
        --soc=*) soc=${1#*=} ;;
        --ops=*) names=${1#*=} ;;
        --vendor_name=*) vendor=${1#*=}_demo ;;
        --experimental) tree=experimental ;;
        --jit) jit=yes ;; # No kernels.
        --static) static=yes ;;
        -j*) jobs=${1#-j} ;;
    esac
    shift
done
source scripts/kernel/binary_script/build_kernels.sh
pack "$kernels" "build_out/cann-ops-$vendor.run"
[[ -z $static ]] || tar -czf build_out/cann-ops-static.tar.gz -C "$kernels" .
