"""The repository layouts that this plugin knows."""

from __future__ import annotations

from typing import Literal, NamedTuple

ArgumentStyle = Literal["auto", "flag", "positional", "stage"]


class Layout(NamedTuple):
    """Paths are from the workspace root; an empty one means that the layout has no such thing."""

    cmake_file: str = ""
    marker: str = ""
    """A folder that gives the layout away when the CMake file has been removed."""
    ops_dir: str = ""
    op_glob: str = "*"
    """An op's folder, from `ops_dir`."""
    shared: tuple[str, ...] = ()
    shared_for_310p: tuple[str, ...] = ()
    extract_script: str = ""
    transform: str = ""
    arguments: ArgumentStyle = "auto"
    variants_variable: str = "RECSDK_BUILD_VERS"
    default_variants: tuple[str, ...] = ("A2", "A3", "A5")
    core_variable: str = ""
    cores: tuple[str, ...] = ()
    """Those that differ from the chip table's."""
    force_variable: str = "RECSDK_FORCE_BUILD_VER"
    """It tells the Python package which chip to load."""
    adapter_variable: str = "RECSDK_ADAPTER_SRCS"
    adapter_includes: tuple[str, ...] = ()
    torch_includes: tuple[str, ...] = ()
    """Further folders, below torch's `include`."""
    adapter_beside: bool = False
    """Whether the C++ files beside an op's build_ver folders are the torch adapter's."""
    libraries_dir: str = ""
    """Each folder in it has a CMakeLists.txt for a library that tests load."""
    test_chips: tuple[tuple[str, str], ...] = ()
    """Globs of test files, each with the only chip that they are for."""


LAYOUTS = {
    "recsdk": Layout(
        cmake_file="RecOps.cmake",
        marker="ascendc_op/ai_core_op",
        ops_dir="ascendc_op/ai_core_op",
        shared=(
            "ascendc_op/config/**",
            "ascendc_op/scripts/**",
            "ascendc_op/ai_core_op/common/**",
            "ascendc_op/ai_core_op/cmake/**",
            "ascendc_op/ai_core_op/custom_op_template/**",
            "!ascendc_op/ai_core_op/custom_op_template/README.*",
        ),
        shared_for_310p=("ascendc_op/build/scripts/onnx_plugin/**",),
        extract_script="scripts/extract_custom_opp_runs.sh",
        transform="ascendc_op/config/transform.json",
        adapter_includes=("framework/torch_plugin/torch_library/common",),
        torch_includes=("torch/csrc/distributed",),
        libraries_dir="framework/torch_plugin/torch_library",
        test_chips=(("**/*_v200.py", "310P"),),
    ),
    "fbgemm": Layout(
        cmake_file="FbgemmAscend.cmake",
        marker="src/custom_op_template",
        ops_dir="src",
        op_glob="*/*",
        shared=(
            "src/scripts/**",
            "src/config/**",
            "src/common_ops/**",
            "src/cmake/**",
            "src/custom_op_template/**",
            "!src/custom_op_template/README.*",
        ),
        arguments="positional",
        variants_variable="FBGEMM_ASCEND_BUILD_VERS",
        default_variants=("A5", "A2", "A3"),
        core_variable="FBGEMM_ASCEND_AI_CORE",
        cores=("ai_core-Ascend910B2",),
        force_variable="FBGEMM_ASCEND_FORCE_BUILD_VER",
        adapter_variable="FBGEMM_ASCEND_ADAPTER_SRCS",
        adapter_includes=("src", "include"),
        adapter_beside=True,
    ),
    "plain": Layout(),
}
