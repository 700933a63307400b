"""The three kinds of checkout that build a `.run` package."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import NamedTuple

BUILD_SCRIPT = "build.sh"


class Family(NamedTuple):
    """Paths are from the folder of build.sh."""

    marks: tuple[str, ...]
    op_separator: str
    build: str
    kernels: str
    """Where the kernel binaries appear."""
    stale: tuple[str, ...] = ()
    """Generated paths that the scripts do not bring up to date."""


_STALE = ("build/binary", "build/tbe", "build/autogen", "build/impl", "build/CMakeCache.txt")

OPS_NN = Family(("scripts/kernel/binary_script",), ",", "build", "build/binary", _STALE)
"""ops-nn, ops-math and ops-cv."""
TRANSFORMER = Family(("cmake/scripts/prepare.sh",), ";", "build", "build/binary", _STALE)
"""ops-transformer, and the copy in vllm-ascend's csrc/."""
MSOPGEN = Family(("CMakePresets.json", "op_host", "op_kernel"), "", "build_out", "build_out/op_kernel")


def family_of(folder: str, exists: Callable[[str], bool] = os.path.exists) -> Family | None:
    for family in (OPS_NN, TRANSFORMER, MSOPGEN):
        if all(exists(os.path.join(folder, mark)) for mark in (BUILD_SCRIPT, *family.marks)):
            return family
    return None


def repository_in(root: str, exists: Callable[[str], bool] = os.path.exists) -> tuple[str, Family] | None:
    """The folder of `root`, if any, whose build.sh takes `--pkg`."""
    for folder in ("", "csrc"):
        if (family := family_of(os.path.join(root, folder), exists)) and family is not MSOPGEN:
            return folder, family
    return None
