"""The four layers of an op's unit tests (UTs)."""

from __future__ import annotations

from typing import NamedTuple

_CMAKE_FILES = ("CMakeLists.txt", "tests/CMakeLists.txt", "tests/ut/CMakeLists.txt")


class Layer(NamedTuple):
    """Paths are from the op's directory."""

    name: str
    flag: str
    sources: tuple[str, ...]
    tests: tuple[str, ...]
    """Where its tests may be. The first, taken from the root, is also where its harness is."""
    files: tuple[str, ...]
    """Globs of the op's own files that select it, unless `op_files` says otherwise."""


KERNEL = Layer(
    "kernel",
    "--opkernel",
    ("op_kernel",),
    ("tests/ut/op_kernel",),
    # The tiling code in op_host/ is built with the kernel UT.
    (
        "op_kernel/**",
        "tests/ut/op_kernel/**",
        "op_host/**",
        *_CMAKE_FILES,
        "!op_host/**/op_api",
        "!op_host/**/*infershape*",
    ),
)
HOST = Layer(
    "host",
    "--ophost",
    ("op_host",),
    ("tests/ut/op_host",),
    ("op_host/**", "tests/ut/op_host/**", *_CMAKE_FILES, "!**/op_api"),
)
API = Layer(
    "api",
    "--opapi",
    ("op_api", "op_host/op_api"),
    ("tests/ut/op_api", "tests/ut/op_host/op_api"),
    ("**/op_api/**", "tests/ut/op_host/test_aclnn*", "op_host/CMakeLists.txt", *_CMAKE_FILES),
)
GRAPH = Layer(
    "graph",
    "--opgraph",
    ("op_graph",),
    ("tests/ut/op_graph", "tests/ut/graph_plugin"),
    ("op_graph/**", "tests/ut/op_graph/**", "tests/ut/graph_plugin/**", *_CMAKE_FILES),
)
LAYERS = {layer.name: layer for layer in (KERNEL, HOST, API, GRAPH)}
