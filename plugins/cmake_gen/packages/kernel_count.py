"""Estimate how many kernels a package holds, without running its scripts."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from toolkit import Chip
    from toolkit.repo import OpFolder, Repository

_LIST = re.compile(r"\{[^{}]*\}")


def has_kernel(repository: Repository, op: OpFolder, chip: Chip) -> bool:
    return "op_kernel" in op.parts and chip.name in repository.chips_of(op)


def count_kernels(repository: Repository, ops: Sequence[OpFolder], chip: Chip, soc: str, *, with_needs: bool) -> int:
    """The scripts also compile the kernels of each op's dependencies, unless they are told not to."""
    needed = (chain[0] for op in ops for chain in repository.needed_by(op)) if with_needs else ()
    built = (op for op in {*ops, *needed} if has_kernel(repository, op, chip))
    return sum(_listed(repository, op, soc) or _defined(repository, op) for op in built)


def _listed(repository: Repository, op: OpFolder, soc: str) -> int:
    files = repository.workspace.files
    lists = files.glob([f"op_host/config/{soc}/*_binary.json"], op.directory)
    return sum(files.read_text(path, errors="replace").count('"bin_filename"') for path in lists)


def _defined(repository: Repository, op: OpFolder) -> int:
    """An op with no list has a kernel for each entry of its tensors' lists of dtypes."""
    files = repository.workspace.files
    texts = (files.read_text(path, errors="replace") for path in files.glob(["op_host/*_def.cpp"], op.directory))
    return max((dtypes.count("DT_") for text in texts for dtypes in _LIST.findall(text)), default=0) or 1
