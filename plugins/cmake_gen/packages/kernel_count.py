"""Work out the most kernels that a package can hold, without running its scripts."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from cmake_gen.kernel_cache.direct.call import SOURCE_SUFFIXES

if TYPE_CHECKING:
    from toolkit import Chip
    from toolkit.repo import OpFolder, Repository

IMPL_MODES = "scripts/kernel/binary_config/all_ops_impl_mode.ini"

_MOST = 1_000_000
_ARCH = re.compile(r"/(arch\d+)/")
_COMPUTED = re.compile(r"\bDataType\s*\([^(){}]*\(")
_COMBINED = re.compile(r"\b(?:DataType|Format)List\s*\(([^()]*)")


def has_kernel(repository: Repository, op: OpFolder, chip: Chip) -> bool:
    return "op_kernel" in op.parts and chip.name in repository.chips_of(op)


def count_kernels(repository: Repository, ops: Sequence[OpFolder], chip: Chip, soc: str, *, with_needs: bool) -> int:
    """The scripts also compile the kernels of each op's dependencies, unless they are told not to."""
    files = repository.workspace.files
    if repository.kind.plain_ops:  # The kernel compiler takes host code too.
        sources = (path for path in repository.sources.paths if path.endswith(SOURCE_SUFFIXES))
        return sum(set(_ARCH.findall(path)) <= {chip.arch_dir} for path in sources)

    def texts(folder: str, pattern: str) -> list[str]:
        return [files.read_text(path, errors="replace") for path in files.glob([pattern], folder)]

    needed = (chain[0] for op in ops for chain in repository.needed_by(op)) if with_needs else ()
    table, total = "".join(texts(repository.folder, IMPL_MODES)), 0
    for op in (op for op in {*ops, *needed} if "op_kernel" in op.parts):
        own = partial(texts, op.directory)
        kernels = sum(text.count('"bin_filename"') for text in own(f"op_host/config/{soc}/*_binary.json"))
        if not kernels and has_kernel(repository, op, chip):
            kernels = max(1, sum(map(defined_kernels, own("op_host/*_def.cpp") or own("op_host/*.cpp"))))
        total += kernels * len(impl_modes(op.types, own, table))
    return total


def defined_kernels(definition: str) -> int:
    """For an op with no list of kernels. Its tensors' lists of dtypes run side by side, one kernel for each entry.

    A `DataTypeList` or `FormatList` combines with all those entries. So may each list that code expands.
    """
    lengths = [length for text in re.split("[{};]", definition) if (length := text.count("DT_"))]
    longest = max(lengths, default=0)
    factors = lengths if _COMPUTED.search(definition) else [longest]
    factors += [words.count(",") + 1 if "{" in words else longest for words in _COMBINED.findall(definition)]
    return min(math.prod(factors), _MOST)


def impl_modes(types: Iterable[str], own: Callable[[str], list[str]], table: str) -> list[str]:
    """Each kernel is compiled once for each `--impl_mode`. `own` reads the op's files, and `table` is IMPL_MODES."""
    cmake = "".join(text for folder in ("", "op_kernel/", "op_host/") for text in own(f"{folder}CMakeLists.txt"))
    lists = re.findall(r'\bIMPL_MODE\s+"?([\w,]+)', cmake)
    lists += [modes for name in types for modes in re.findall(rf"^{name}=([\w,]+)", table, re.MULTILINE)]
    return max((modes.removesuffix(",optional").split(",") for modes in lists), key=len, default=["high_performance"])
