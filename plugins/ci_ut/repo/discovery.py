"""Find the ops of a repository: where they are, what they run on and what they declare."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ci_ut.repo import cmake
from ci_ut.repo.layout import OP_MARKS

if TYPE_CHECKING:
    from ci_ut.repo.index import Index

MODULE_KEYWORDS = (
    *("HOSTNAME", "MODE", "DIR", "OPTYPE", "ACLNNTYPE"),
    *("COMPUTE_UNIT", "TILING_DIR", "DISABLE_IN_OPP", "DEPENDENCIES"),
)
_MODULE_MACROS = ("add_modules_sources", "add_all_modules_sources")


class OpDir(NamedTuple):
    """An op, or a library that sits where ops do."""

    id: str
    name: str
    tree: str
    category: str
    directory: str


def op_id(tree: str, name: str) -> str:
    return f"{tree}/{name}" if tree else name


def find_ops(index: Index, trees: Sequence[str], categories: Sequence[str]) -> Iterator[OpDir]:
    """Tree by tree, category by category, then by name."""
    for tree in ("", *trees):
        for category in categories:
            for directory in _directories(index, op_id(tree, category)):
                name = _build_name(directory)
                yield OpDir(op_id(tree, name), name, tree, category, directory)


def definition(index: Index, op: OpDir) -> tuple[list[str], list[str]]:
    """The op types that it registers, and the names that may be its SoCs.

    Some definitions hand AddConfig a variable, so any literal counts.
    """
    files = [index.definition(path) for path in index.glob(f"{op.directory}/op_host/*_def.cpp")]
    return [name for types, _ in files for name in types], [soc for _, socs in files for soc in socs]


def declared(index: Index, op: OpDir) -> list[str]:
    """The names of the ops that it needs."""
    names = []
    for commands in _build_files(index, op.directory):
        for arguments in (arguments for name, arguments in commands if name in _MODULE_MACROS):
            names += cmake.list_items(cmake.after("DEPENDENCIES", arguments, MODULE_KEYWORDS), commands)
        # As ops-transformer declares them.
        names += map(_build_name, cmake.list_items(cmake.values_of(f"{op.name}_depends", commands), commands))
    common = _build_files(index, f"{op_id(op.tree, op.category)}/common")
    if any(name in _MODULE_MACROS for commands in common for name, _ in commands):
        names.append(f"{op.category}.common")
    return names


def _directories(index: Index, category: str) -> Iterator[str]:
    def has_marks(directory: str) -> bool:
        return not OP_MARKS.isdisjoint(index.listing(directory)) or "tests" in index.listing(directory)

    for name in index.folders(category):
        directory = f"{category}/{name}"
        is_op = name == "common" or has_marks(directory)
        below = [] if is_op else [f"{directory}/{child}" for child in index.folders(directory)]
        # A folder such as mc2/3rd only groups vendored ops.
        yield from [child for child in below if has_marks(child)] or [directory]


def _build_files(index: Index, directory: str) -> list[list[cmake.Command]]:
    return [index.commands(folder) for folder in (directory, f"{directory}/op_host")]


def _build_name(directory: str) -> str:
    """Each category may have a `common`, which the build calls `<category>.common`."""
    parent, _, name = directory.rpartition("/")
    return f"{posixpath.basename(parent)}.common" if name == "common" else name
