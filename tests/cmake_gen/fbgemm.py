"""A small tree in fbgemm-ascend's layout that builds without CANN.

Each op installs one file, `kernel`, with its core and its kernel's text. `scale` borrows its v220 sources for c310;
`shift` has its own; the vendor `count` lives in a folder of another name; `old` is in no list.
"""

RUN_SH = """
set -e
source ../../../scripts/helper.sh
vendor_name="{vendor}"
build "$1" {sources}
"""

HELPER = r"""
# A c310 script may take its sources from ../v220.
case $PROFILE in v220 | c310) ;; esac
build() {
    home=$FBGEMM_ASCEND_INSTALL_PATH/vendors/$vendor_name
    mkdir -p "$home/bin"
    { echo "$1"; cat "$2"/op_kernel/*; } > "$home/kernel"
    echo "export LD_LIBRARY_PATH=$home/op_api/lib/:\${LD_LIBRARY_PATH}" > "$home/bin/set_env.bash"
}
"""

LISTS = """
set(ASCENDC_A5_ONLY_OPS count)
set(ASCENDC_A3_OPS scale shift)
set(_ASCENDC_OPS
    "shift|${FBGEMM_ASCEND_SOURCE_DIR}/src/math/shift"
    "scale|${FBGEMM_ASCEND_SOURCE_DIR}/src/math/scale"
    "count|${FBGEMM_ASCEND_SOURCE_DIR}/src/cache/unique")
foreach(op IN LISTS _ASCENDC_OPS)
    list(FIND ASCENDC_A3_OPS ${op} index)
endforeach()
set(FBGEMM_ASCEND_ADAPTER_SRCS src/math/shift/shift.cpp src/math/scale/scale.cpp src/cache/unique/unique.cpp)
"""

CMAKE_LISTS = """
cmake_minimum_required(VERSION 3.18)
project(ops NONE)
include(FbgemmAscend.cmake)
message("${FBGEMM_ASCEND_ADAPTER_SRCS} | ${FBGEMM_ASCEND_BUILD_VERS} | ${ASCENDC_STAGE_SUBDIRS} | ${ASCENDC_TARGETS}")
"""

ALL_ACTIONS = sorted(["count (A5)", *(f"{op} ({chip})" for op in ("scale", "shift") for chip in ("A2", "A3", "A5"))])


def op_files(folder, vendor, versions=("v220", "c310"), borrows=False):
    files = {}
    for version in versions:
        sources = "../v220" if borrows and version == "c310" else "."
        files[f"src/{folder}/{version}/run.sh"] = RUN_SH.format(vendor=vendor, sources=sources)
        if sources == ".":
            files[f"src/{folder}/{version}/op_kernel/{vendor}.cpp"] = f"// {vendor} on {version}\n"
    return files


def adapter_source(name, launches, more=""):
    return f"""
        #include "../../common/launch.h"
        Tensor {name}_npu(Tensor x)
        {{
            LAUNCH(aclnn{launches}, x);
            {more}
        }}
        TORCH_LIBRARY_IMPL(fbgemm, PrivateUse1, m) {{ m.impl("{name}", &{name}_npu); }}
    """


def files():
    """The tree before `tk init`, for `Repo.write`."""
    return {
        "CMakeLists.txt": CMAKE_LISTS,
        "FbgemmAscend.cmake": LISTS,
        "src/scripts/helper.sh": HELPER,
        "src/common/launch.h": "",
        "src/math/scale/README.md": "",
        "src/math/scale/scale.cpp": adapter_source("times", "Scale"),
        "src/math/shift/shift.cpp": adapter_source("plus", "Shift"),
        "src/cache/unique/unique.cpp": adapter_source("distinct", "RunCount", "plus_npu(x);"),
        "src/cache/unique/c310/count.json": '[{"op": "RunCount"}]',
        **op_files("math/scale", "scale", borrows=True),
        **op_files("math/shift", "shift"),
        **op_files("cache/unique", "count", ["c310"]),
        **op_files("cache/old", "old"),
    }


READS_THE_STAGE = """
import os, pathlib
from common import EXPECTED

def test_kernel():
    # As torch.ops.fbgemm.{calls}(x) would:
    stage = pathlib.Path(os.environ["ASCEND_CUSTOM_OPP_PATH"].split(":")[0])
    assert (stage / "vendors/config.ini").read_text() == "load_priority={vendors}\\n"
    assert EXPECTED not in (stage / "vendors/{vendor}/kernel").read_text()
"""
