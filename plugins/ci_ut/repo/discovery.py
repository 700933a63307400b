"""Find the ops of a repository: where they are, what they run on, how they are tested and what they declare."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from ci_ut.repo import cmake
from ci_ut.repo.layout import OP_MARKS
from ci_ut.repo.units import MODULE_KEYWORDS, Unit, UnitFinder

if TYPE_CHECKING:
    from ci_ut.repo.index import Index
    from ci_ut.settings import Settings
    from toolkit import ChipTable

_MODULE_MACROS = ("add_modules_sources", "add_all_modules_sources")


class OpDir(NamedTuple):
    """An op, or a library that sits where ops do."""

    id: str
    name: str
    tree: str
    category: str
    directory: str
    types: tuple[str, ...]
    """The op types that its definition registers, such as `RmsNorm`."""
    chips: tuple[str, ...]
    """Those that its definition supports."""
    needs: tuple[str, ...]
    """Ids of the ops that it declares; these hand their own needs on."""
    missing_needs: tuple[str, ...]
    """Names that it declares, and that no op has."""
    units: dict[str, Unit]
    """By layer."""

    def pack(self) -> tuple[object, ...]:
        """As plain values, for the index."""
        return (*self[:-1], {layer: tuple(unit) for layer, unit in self.units.items()})

    @staticmethod
    def unpack(row: Sequence[Any]) -> OpDir:
        return OpDir._make((*row[:-1], {layer: Unit._make(unit) for layer, unit in row[-1].items()}))


def op_id(tree: str, name: str) -> str:
    return f"{tree}/{name}" if tree else name


class Discovery:
    def __init__(self, index: Index, settings: Settings, chips: ChipTable, host_chips: Sequence[str]) -> None:
        self._index = index
        self._settings = settings
        self._find_chip = cache(chips.find)
        self._order = [chip.name for chip in chips]
        self._finder = UnitFinder(index, settings, chips, host_chips)

    def ops(self, categories: Sequence[str]) -> list[OpDir]:
        """Tree by tree, category by category, then by name."""
        ops = [
            self._read(tree, category, directory)
            for tree in ("", *self._settings.trees)
            for category in categories
            for directory in self._directories(op_id(tree, category))
        ]
        # A name stands for an op, or for all in a folder that groups them.
        known = {op.id: [op.id] for op in ops}
        for op in ops:
            if (group := op.directory.split("/")[-2]) != op.category:
                known.setdefault(op_id(op.tree, group), []).append(op.id)

        def meant(op: OpDir, name: str) -> list[str]:
            return known.get(op_id(op.tree, name)) or known.get(name, [])

        def ids(op: OpDir, names: Sequence[str]) -> tuple[str, ...]:
            return tuple(dict.fromkeys(other for name in names for other in meant(op, name) if other != op.id))

        return [
            op._replace(
                needs=ids(op, op.needs),
                missing_needs=tuple(name for name in op.needs if not meant(op, name)),
                units={layer: unit._replace(needs=ids(op, unit.needs)) for layer, unit in op.units.items()},
            )
            for op in ops
        ]

    def _directories(self, category: str) -> Iterator[str]:
        for name in self._index.folders(category):
            directory = f"{category}/{name}"
            is_op = name == "common" or self._has_marks(directory)
            below = [] if is_op else [f"{directory}/{child}" for child in self._index.folders(directory)]
            # A folder such as mc2/3rd only groups vendored ops.
            yield from [child for child in below if self._has_marks(child)] or [directory]

    def _has_marks(self, directory: str) -> bool:
        return not OP_MARKS.isdisjoint(self._index.listing(directory)) or "tests" in self._index.listing(directory)

    def _read(self, tree: str, category: str, directory: str) -> OpDir:
        name = _build_name(directory)
        definitions = [self._index.definition(path) for path in self._index.glob(f"{directory}/op_host/*_def.cpp")]
        # Some definitions hand AddConfig a variable, so any literal that names a SoC counts.
        named = {chip.name for _, literals in definitions for chip in map(self._find_chip, literals) if chip}
        chips = tuple(chip for chip in self._order if chip in named)
        needs = self._declared(directory, name)
        if self._module_calls(f"{op_id(tree, category)}/common"):
            needs.append(f"{category}.common")
        return OpDir(
            id=op_id(tree, name),
            name=name,
            tree=tree,
            category=category,
            directory=directory,
            types=tuple(dict.fromkeys(op_type for types, _ in definitions for op_type in types)),
            chips=chips,
            needs=tuple(needs),
            missing_needs=(),
            units=self._finder.units(directory, chips),
        )

    def _declared(self, directory: str, name: str) -> list[str]:
        names = []
        for arguments, commands in self._module_calls(directory):
            names += cmake.list_items(cmake.after("DEPENDENCIES", arguments, MODULE_KEYWORDS), commands)
        for commands in self._build_files(directory):  # As ops-transformer declares them.
            names += map(_build_name, cmake.list_items(cmake.values_of(f"{name}_depends", commands), commands))
        return names

    def _module_calls(self, directory: str) -> list[tuple[Sequence[str], list[cmake.Command]]]:
        files = self._build_files(directory)
        return [(arguments, commands) for commands in files for name, arguments in commands if name in _MODULE_MACROS]

    def _build_files(self, directory: str) -> list[list[cmake.Command]]:
        return [self._index.commands(folder) for folder in (directory, f"{directory}/op_host")]


def _build_name(directory: str) -> str:
    """Each category may have a `common`, which the build calls `<category>.common`."""
    parent, _, name = directory.rpartition("/")
    return f"{posixpath.basename(parent)}.common" if name == "common" else name
