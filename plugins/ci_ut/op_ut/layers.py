"""The layers of an op, each with unit tests (UTs) of its own."""

from __future__ import annotations

from typing import NamedTuple

_CMAKE_FILES = ("CMakeLists.txt", "tests/CMakeLists.txt", "tests/ut/CMakeLists.txt")
_COMMON_CODE = ("common/src/**", "common/stub/**", "!common/src/framework")
_HOST_CODE = (*_COMMON_CODE, "!common/stub/op_api")


class Layer(NamedTuple):
    """Paths are from the op's directory."""

    name: str
    flag: str
    sources: tuple[str, ...]
    """The folders of the code under test."""
    files: tuple[str, ...]
    """Globs of the op's own files that select it, unless `op_files` says otherwise."""
    harness: tuple[str, ...]
    """Globs, from the root, of the test code that every op's UT uses. `{ut}` is the setting `harness_dir`."""
    linked: tuple[str, ...]
    """Globs, from the root, of the shared code that is linked into every op's UT."""
    foreign: tuple[str, ...] = ()
    """Folders whose C++ sources are not compiled in this layer, though their headers may be included."""


KERNEL = Layer(
    "kernel",
    "--opkernel",
    ("op_kernel",),
    # The tiling code in op_host/ is built with the kernel UT.
    (
        "op_kernel/**",
        "tests/ut/op_kernel/**",
        "op_host/**",
        *_CMAKE_FILES,
        "!op_host/**/op_api",
        "!op_host/**/*infershape*",
    ),
    ("{ut}/op_kernel/**", "{ut}/common/**"),
    _HOST_CODE,
)
HOST = Layer(
    "host",
    "--ophost",
    ("op_host",),
    ("op_host/**", "tests/ut/op_host/**", *_CMAKE_FILES, "!**/op_api"),
    ("{ut}/op_host/**", "{ut}/common/**"),
    _HOST_CODE,
    ("op_api", "op_kernel", "op_kernel_aicpu"),
)
API = Layer(
    "api",
    "--opapi",
    ("op_api", "op_host/op_api"),
    ("**/op_api/**", "tests/ut/op_host/test_aclnn*", "op_host/CMakeLists.txt", *_CMAKE_FILES),
    ("{ut}/op_api/**", "{ut}/common/**"),
    _COMMON_CODE,
    ("op_kernel", "op_kernel_aicpu"),
)
GRAPH = Layer(
    "graph",
    "--opgraph",
    ("op_graph",),
    ("op_graph/**", "tests/ut/op_graph/**", "tests/ut/graph_plugin/**", "op_host/CMakeLists.txt", *_CMAKE_FILES),
    ("{ut}/op_graph/**", "{ut}/common/**", "common/tests/ut/op_graph/**"),
    (*_HOST_CODE, "common/graph_fusion/**"),
    ("op_api", "op_kernel", "op_kernel_aicpu"),
)
AICPU = Layer(
    "aicpu",
    "--opkernel_aicpu",
    ("op_kernel_aicpu",),
    ("op_kernel_aicpu/**", "tests/ut/op_kernel_aicpu/**", *_CMAKE_FILES),
    ("{ut}/op_kernel_aicpu/**",),
    (),
    ("op_api", "op_kernel", "op_host"),
)
LAYERS = {layer.name: layer for layer in (KERNEL, HOST, API, GRAPH, AICPU)}
LINKING = (HOST, API, GRAPH)
"""The layers whose UT links the code of the ops that an op declares, and in which any ops can link together."""

UTEST = Layer(
    "utest",
    "",
    ("op_kernel", "op_host", "op_api"),
    ("op_kernel/**", "op_host/**", "op_api/**", "CMakeLists.txt", "tests/CMakeLists.txt"),
    ("tests/ut/framework_special/**",),
    _COMMON_CODE,
)
"""ops-transformer's second framework: one program holds an op's tests of the layers `IN_UTEST`."""
IN_UTEST = (KERNEL, HOST, API)

DEVICE_LAYERS = ("example", "st")
"""Tests of a built package, which need a device. They run only when asked for."""
