"""A small tree in RecSDK's layout that builds without CANN, and has the traps of the real one.

Each kernel is a text file that says what it was built from. Chips of one op share a work folder, every
script writes one shared scratch file, and the installer makes a symlink, a read-only folder and a
script that names its own place.
"""

import json

OPS_DIR = "ascendc_op/ai_core_op"
OPS = {"A2": ["relu", "gather", "norm"], "A3": ["gather"], "A5": ["gather", "norm"]}
ALL_ACTIONS = sorted(f"{op} ({chip})" for chip, ops in OPS.items() for op in ops)

HELPER = r"""
tree=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/..

parse_arguments() {
    [[ $# == 2 && $1 == --ai-core ]] || { echo "usage: run.sh --ai-core CORE" >&2; exit 1; }
    core=$2
}

compile() {
    [[ -z $RUN_LOG ]] || echo "$op $core" >> "$RUN_LOG"
    local key=${core#ai_core-} family
    family=$(sed -n "s/.*\"${key,,}\": *\"\([^\"]*\)\".*/\1/p" "$tree/config/transform.json")
    [[ -n $family ]] || { echo "transform.json lacks $key" >&2; exit 1; }
    echo "$op for $core" > "$tree/ai_core_op/custom_op_template/scratch"
    sleep "${BUILD_SECONDS:-0}"
    rm -rf "${project:=$op}"
    mkdir -p "$project/build_out"
    cat "$tree"/ai_core_op/{custom_op_template/scratch,common/*} ../v220/op_kernel/* > "$project/object"
    if grep '^#error' "$project/object"; then exit 1; fi
    {
        printf 'vendor=%q family=%q object=%q\n' "${vendor:-$op}" "$family" "$(< "$project/object")"
        cat "$tree/ai_core_op/custom_op_template/installer"
    } > "$project/build_out/custom_opp_test.run"
    bash "$project/build_out/custom_opp_test.run"
}
"""

INSTALLER = r"""
set -e
into=${2#--install-path=}
into=${into:-${ASCEND_CUSTOM_OPP_PATH:-$ASCEND_OPP_PATH}}
[[ $into != *:* ]]
home=$into/vendors/$vendor
mkdir -p "$home/op_impl/ai_core/tbe/kernel/$family" "$home/scripts" "$home/bin"
echo "$object" > "$home/op_impl/ai_core/tbe/kernel/$family/kernel.o"
ln -s "op_impl/ai_core/tbe/kernel/$family/kernel.o" "$home/latest.o"
echo "export ASCEND_CUSTOM_OPP_PATH=$home" > "$home/bin/set_env.bash"
echo true > "$home/scripts/uninstall.sh"
chmod -R 550 "$home/scripts"
"""

EXTRACT = r"""
shopt -s nullglob
for package in "$1"/build_out/*.run; do bash "$package" --quiet "--install-path=$2" || exit; done
"""

FLAG_STYLE = 'parse_arguments "$@"'
POSITIONAL_STYLE = "if [[ $# == 1 ]]; then core=$1; fi"

CMAKE_LISTS = """
cmake_minimum_required(VERSION 3.18)
project(ops NONE)
include(RecOps.cmake)
foreach(name ASCENDC_STAGE_ROOT ASCENDC_STAGE_SUBDIRS ASCENDC_TARGETS RECSDK_ADAPTER_SRCS RECSDK_BUILD_VERS)
    file(WRITE "${CMAKE_BINARY_DIR}/${name}" "${${name}}")
endforeach()
add_custom_target(adapter ALL COMMAND ls "${ASCENDC_STAGE_ROOT}" > staged-before-adapter)
add_dependencies(adapter ${ASCENDC_TARGETS})
"""


def run_sh(op, style=FLAG_STYLE, core="Ascend910B1"):
    source = 'source "$(dirname "$(readlink -f "$0")")/../../../scripts/helper.sh"'
    return f"set -e\n{source}\nop={op} core=ai_core-{core}\n{style}\ncompile\n"


def op_files(op, style=FLAG_STYLE):
    return {
        f"{OPS_DIR}/{op}/v220/run.sh": run_sh(op, style),
        f"{OPS_DIR}/{op}/c310/run.sh": run_sh(op, style, "Ascend950"),
        f"{OPS_DIR}/{op}/v220/op_kernel/{op}.cpp": f"// {op} 1\n",
    }


def files():
    """The tree before `tk init`, for `Repo.write`."""
    lists = "".join(f"set(RECSDK_CUSTOM_OPS_{chip}\n    {' '.join(ops)})\n" for chip, ops in OPS.items())
    adapters = "set(DIR torch)\nset(RECSDK_ADAPTER_SRCS ${DIR}/norm/norm.cpp ${DIR}/gather/gather.cpp)\n"
    families = {"ascend910b1": "ascend910b", "ascend910_93": "ascend910_93", "ascend950": "ascend950"}
    transform = ",\n".join(f'"{key}": "{family}"' for key, family in families.items())
    return {
        "CMakeLists.txt": CMAKE_LISTS,
        "RecOps.cmake": f"# 算子列表 (ops)\n{lists}{adapters}",
        "scripts/extract_custom_opp_runs.sh": EXTRACT,
        "ascendc_op/config/transform.json": f'{{"SOC_VERSION_TYPE": {{\n{transform}\n}}}}\n',
        "ascendc_op/scripts/helper.sh": HELPER,
        f"{OPS_DIR}/common/common.h": "// common\n",
        f"{OPS_DIR}/custom_op_template/installer": INSTALLER,
        "torch/norm/norm.cpp": "",
        "torch/gather/gather.cpp": "",
        **op_files("gather", POSITIONAL_STYLE),
        **op_files("norm"),
        **op_files("relu"),
    }


def kernel(stage, op, chip):
    """The text of a staged kernel, where `stage` holds the chips' folders."""
    return (stage / chip / "vendors" / op / "latest.o").read_text()


def most_at_once(repo):
    spans = [e for e in json.loads(repo.read("trace.json"))["traceEvents"] if e["ph"] == "X"]
    return len({event["tid"] for event in spans})
