"""`[tk.plugins.ci_ut]`. The defaults are the conventions of ops-nn; docs/ci_ut.md explains each key."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from toolkit import TkError

LayerName = Literal["kernel", "host", "api", "graph"]


@dataclass(frozen=True)
class SuiteCalls:
    """One build.sh call for each op. With no layers, build.sh tests all four."""

    ops: tuple[str, ...]
    soc: str
    layers: tuple[LayerName, ...] = ()


@dataclass(frozen=True)
class Suite:
    paths: tuple[str, ...] | None = None
    calls: tuple[SuiteCalls, ...] | None = None


@dataclass(frozen=True)
class Settings:
    # Where ops are.
    build_script: str = "build.sh"
    categories: tuple[str, ...] = ()
    category_file: str = "cmake/variables.cmake"
    not_categories: tuple[str, ...] = ("build", "build_out", "common", "examples", "scripts", "tests", "third_party")
    trees: tuple[str, ...] = ("experimental",)
    soc_prefix: str = "ascend"

    # How #include resolves.
    staging_dir: str = "build/tbe/ascendc"
    staged: tuple[str, ...] = (
        "inc=common/inc/op_kernel",
        "common/cmct=matmul/common/cmct",
        "common=conv/common/op_kernel",
        "pool_3d_common=pooling/pool_3d_common/op_kernel",
    )
    kernel_include_dirs: tuple[str, ...] = (
        "tests/ut/op_kernel",
        "tests/ut/common",
        "conv/conv3d_backprop_input_v2/op_kernel",
        "{staging}/{op}",
        "{staging}",
        "{staging}/common",
    )
    host_include_dirs: tuple[str, ...] = (
        "{dir}/op_host",
        "{dir}/op_api",
        "{dir}/op_host/op_api",
        "{dir}/op_graph",
        ".",
        "common/inc",
        "common/inc/op_host",
        "common/inc/op_api",
        "common/inc/op_graph",
        "tests/ut/common",
    )
    default_tiling_defs: tuple[str, ...] = ("foreach=foreach/foreach_abs/tests/ut/op_kernel/foreach_abs_tiling_def.h",)

    # What a change selects.
    op_files: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    follow_deps: bool = False
    harness: tuple[str, ...] = ("CMakeLists.txt", "cmake/**", "tests/ut/common/**")
    on_harness_change: Literal["smoke", "all"] = "smoke"
    smoke_ops: tuple[str, ...] = ()
    host_socs: tuple[str, ...] = ("ascend910b", "ascend950")
    suites: Mapping[str, Suite] = field(default_factory=dict)

    # How tests run, and what a cached pass rests on.
    cov: bool = True
    batch: bool = False
    build_args: tuple[str, ...] = ()
    shared_inputs: tuple[str, ...] = ("*.cmake", "*/CMakeLists.txt", "common/**", "scripts/**", "tests/**")
    keyed_env: tuple[str, ...] = (
        *("ASCEND*", "CMAKE_*", "GTEST_*", "*SAN_OPTIONS", "CC", "CXX", "C*FLAGS", "LD_*", "LDFLAGS"),
        *("CPATH", "*INCLUDE_PATH", "LIBRARY_PATH", "PYTHONPATH"),
    )
    python: str = ""
    pytest_args: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for key in ("staged", "default_tiling_defs"):
            for entry in getattr(self, key):
                if not all(entry.partition("=")):
                    raise TkError(f"{key} has {entry!r}; write each entry as 'name=path'")
        for layer in self.op_files.keys() - {"kernel", "host", "api", "graph"}:
            raise TkError(f"op_files has the unknown layer {layer!r}; expected one of kernel, host, api, graph")
        if not self.host_socs:
            raise TkError("host_socs is empty; name at least one SoC")
