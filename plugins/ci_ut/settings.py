"""`[tk.plugins.ci_ut]`; docs/ci_ut.md and repositories.md explain each key. A kind replaces some defaults."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, get_args

from toolkit import TkError

LayerName = Literal["kernel", "host", "api", "graph", "aicpu"]
MOST_WORKERS = 64


@dataclass(frozen=True)
class SuiteCalls:
    """One build.sh call for each op. With no layers, build.sh tests them all."""

    ops: tuple[str, ...]
    soc: str
    layers: tuple[LayerName, ...] = ()


@dataclass(frozen=True)
class Suite:
    paths: tuple[str, ...] | None = None
    calls: tuple[SuiteCalls, ...] | None = None


@dataclass(frozen=True)
class TestingSettings:
    # Other names for keys of [tk.repository].
    profile: str | None = None
    build_script: str | None = None
    categories: tuple[str, ...] | None = None
    category_file: str | None = None
    not_categories: tuple[str, ...] | None = None
    trees: tuple[str, ...] | None = None
    neighbours: tuple[str, ...] | None = None

    # Which tests CMake compiles.
    case_socs: Literal["names", "literal"] = "names"
    case_arguments: Literal["ops", "sources"] = "sources"
    soc_prefix: str = ""
    soc_layers: tuple[LayerName, ...] = get_args(LayerName)
    adds_tests: tuple[str, ...] = ()
    module_keywords: tuple[str, ...] = ("HOSTNAME", "UT_NAME")
    try_custom_cmake: bool = False
    arch_dirs: tuple[str, ...] = ()
    arch_folders: bool = False
    tiling_tests: tuple[str, ...] = ("test_*_tiling.cpp", "{arch}/test_*_tiling.cpp")
    infershape_tests: tuple[str, ...] = ("test_*_infershape.cpp", "{arch}/test_*_infershape.cpp")
    api_tests: tuple[str, ...] = ("test_aclnn_*.cpp", "{arch}/test_aclnn_*.cpp")
    graph_tests: tuple[str, ...] = ("test_*_pass.cpp",)
    further_sources: tuple[str, ...] = ()

    # How #include resolves.
    staging_dir: str = ""
    staged: tuple[str, ...] = ()
    default_tiling_defs: tuple[str, ...] = ()
    kernel_include_dirs: tuple[str, ...] = ()
    host_include_dirs: tuple[str, ...] = ()
    api_include_dirs: tuple[str, ...] = ()
    graph_include_dirs: tuple[str, ...] = ()
    aicpu_include_dirs: tuple[str, ...] = ()
    utest_include_dirs: tuple[str, ...] = ()

    # What a change selects.
    layers: tuple[Literal[LayerName, "all", "example", "st"], ...] = ("all",)
    op_files: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    follow_deps: bool | None = None
    harness: tuple[str, ...] = ("CMakeLists.txt", "cmake/**", "scripts/build*.sh")
    not_in_uts: tuple[str, ...] = ()
    harness_dir: str = "tests/ut"
    on_harness_change: Literal["smoke", "all"] = "all"
    smoke_ops: tuple[str, ...] = ()
    host_socs: tuple[str, ...] = ("ascend910b", "ascend950")
    suites: Mapping[str, Suite] = field(default_factory=dict)

    # How build.sh is called.
    test_flag_layers: tuple[LayerName, ...] = ()
    refused_flags: tuple[str, ...] = ()
    pipefail: bool = False
    build_args: tuple[str, ...] = ()
    cov: bool = True
    batch: bool | None = None
    workers: int = 1
    test_programs: tuple[str, ...] = ("build/tests/ut/*/*_op_*_ut*", "build/test_aclnn_*")
    coverage_files: tuple[str, ...] = (
        "build/tests/ut/cov_report/cpp_utest/ops.info_filtered",
        "build/tests/ut/cov_report/cpp_utest/ops.info",
    )
    not_copied: tuple[str, ...] = ("build", "build_out", "output")

    # What a cached pass depends on.
    shared_inputs: tuple[str, ...] = ("*.cmake", "*/CMakeLists.txt", "common/**", "scripts/**", "tests/**")
    keyed_env: tuple[str, ...] = (
        *("ASCEND*", "CMAKE_*", "GTEST_*", "*SAN_OPTIONS", "CC", "CXX", "C*FLAGS", "LD_*", "LDFLAGS"),
        *("CPATH", "*INCLUDE_PATH", "LIBRARY_PATH", "PYTHONPATH"),
    )

    # For python_tests.
    python: str = ""
    pytest_args: tuple[str, ...] = ()

    @property
    def repository_keys(self) -> dict[str, object]:
        same = ("categories", "category_file", "not_categories", "trees", "neighbours")
        keys = {"kind": self.profile or None, "script": self.build_script, **{key: getattr(self, key) for key in same}}
        return {key: value for key, value in keys.items() if value is not None}

    def __post_init__(self) -> None:
        for key in ("staged", "default_tiling_defs", "arch_dirs", "adds_tests", "further_sources"):
            for entry in getattr(self, key):
                if not all(entry.partition("=")):
                    raise TkError(f"{key} has {entry!r}; write each entry as 'name=path'")
        for layer in self.op_files.keys() - set(get_args(LayerName)):
            raise TkError(f"op_files has the unknown layer {layer!r}; expected one of {', '.join(get_args(LayerName))}")
        for key in ("host_socs", "layers"):
            if not getattr(self, key):
                raise TkError(f"{key} is empty; name at least one")
        if not 1 <= self.workers <= MOST_WORKERS:
            raise TkError(f"workers must be from 1 to {MOST_WORKERS}, not {self.workers}")
