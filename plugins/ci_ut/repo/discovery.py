"""Find the ops of a repository: where they are, what they run on, how they are tested and what they declare."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from ci_ut.repo import cmake
from ci_ut.repo.cpp import SOURCE_SUFFIXES
from ci_ut.repo.index import FOLDER, Index
from ci_ut.repo.layers import API, HOST, KERNEL, LAYERS
from ci_ut.repo.layout import OP_MARKS

if TYPE_CHECKING:
    from ci_ut.settings import Settings
    from toolkit import ChipTable

_MODULE_MACROS = ("add_modules_sources", "add_all_modules_sources")
_MODULE_KEYWORDS = ("HOSTNAME", "MODE", "DIR", "OPTYPE", "ACLNNTYPE", "COMPUTE_UNIT", "TILING_DIR", "DISABLE_IN_OPP")


class OpDir(NamedTuple):
    """An op, or a library that sits where ops do."""

    id: str
    name: str
    tree: str
    category: str
    directory: str
    chips: tuple[str, ...]
    """Those that its definition supports."""
    tests: dict[str, tuple[str, ...]]
    """The test directories of each layer that has any."""
    kernel_chips: tuple[str, ...]
    """Those that its kernel UT has a case for."""
    dormant: str
    """Why its kernel UT runs on no chip, if so."""
    needs: tuple[str, ...]
    """Ids of the ops that it declares; these hand their own needs on."""
    test_needs: tuple[str, ...]
    """Ids of the ops whose kernels are staged for its UT."""


class _TestCase(NamedTuple):
    """One AddOpTestCase."""

    socs: list[str]
    needs: list[str]
    sources: list[str]


def op_id(tree: str, name: str) -> str:
    return f"{tree}/{name}" if tree else name


class Discovery:
    def __init__(self, index: Index, settings: Settings, chips: ChipTable) -> None:
        self._index = index
        self._settings = settings
        self._find_chip = cache(chips.find)
        self._order = [chip.name for chip in chips]
        # The UT build compares a case's SoC with these two names alone: Ascend910B3 matches neither.
        self._by_case_name = {name.lower(): c.name for c in chips for name in (c.family, c.default_soc) if name}

    def ops(self, categories: Sequence[str]) -> list[OpDir]:
        """Tree by tree, category by category, then by name."""
        ops = [
            self._read(tree, category, directory)
            for tree in ("", *self._settings.trees)
            for category in categories
            for directory in self._directories(op_id(tree, category))
        ]
        known = {op.id for op in ops}

        def ids(op: OpDir, names: Sequence[str]) -> tuple[str, ...]:
            found = (next((i for i in (op_id(op.tree, name), name) if i in known), op.id) for name in names)
            return tuple(other for other in dict.fromkeys(found) if other != op.id)

        return [op._replace(needs=ids(op, op.needs), test_needs=ids(op, op.test_needs)) for op in ops]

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
        chips = self._supported(directory)
        cases, dormant = self._cases(directory)
        socs = [soc for case in cases for soc in case.socs]
        named = {self._by_case_name.get(soc.lower()) for soc in socs}
        if any("$" in soc for soc in socs):  # Set elsewhere. Better an empty call than a missed test.
            named.update(chips or self._order[:1])
        tests = self._tests(directory, [source for case in cases for source in case.sources])
        kernel_chips = self._in_order(named) if KERNEL.name in tests else ()
        if kernel_chips or KERNEL.name not in tests:
            dormant = ""
        elif name in socs:
            dormant = f"AddOpTestCase takes its name, which starts with {self._settings.soc_prefix!r}, for the SoC"
        elif cases:
            dormant = f"its AddOpTestCase is for {';'.join(socs)!r}, which is no SoC that the UT build knows"
        needs = self._declared(directory, name)
        if self._module_calls(f"{op_id(tree, category)}/common"):
            needs.append(f"{category}.common")
        return OpDir(
            id=op_id(tree, name),
            name=name,
            tree=tree,
            category=category,
            directory=directory,
            chips=chips,
            tests=tests,
            kernel_chips=kernel_chips,
            dormant=dormant,
            needs=tuple(needs),
            test_needs=tuple(need for case in cases for need in case.needs),
        )

    def _in_order(self, chips: set[str | None]) -> tuple[str, ...]:
        return tuple(name for name in self._order if name in chips)

    def _supported(self, directory: str) -> tuple[str, ...]:
        """Some definitions hand AddConfig a variable, so any literal that names a SoC counts."""
        host = f"{directory}/op_host"
        files = [name for name in self._listing(host) if name.endswith("_def.cpp")]
        literals = {literal for name in files for literal in self._index.names(f"{host}/{name}")}
        found = (self._find_chip(literal) for literal in literals if literal[0].isalpha() and len(literal) > 3)
        return self._in_order({chip.name for chip in found if chip})

    def _listing(self, folder: str) -> dict[str, str]:
        real, kind = self._index.locate(folder)
        return self._index.listing(real) if kind == FOLDER else {}

    def _tests(self, directory: str, further_kernel_tests: Sequence[str]) -> dict[str, tuple[str, ...]]:
        tests: dict[str, list[str]] = {name: [] for name in LAYERS}
        for layer in LAYERS.values():
            for place in (f"{directory}/{place}" for place in layer.tests):
                if self._index.locate(place)[1] != FOLDER:
                    continue
                if layer is KERNEL:
                    tests[layer.name].append(place)
                    continue
                sources = [path for path in self._index.files_below(place) if path.endswith(SOURCE_SUFFIXES)]
                if layer is HOST:  # Older ops keep their API tests among the host's.
                    if any(path.startswith(f"{place}/test_aclnn") for path in sources):
                        tests[API.name].append(place)
                    sources = [
                        path for path in sources if not path.startswith((f"{place}/op_api/", f"{place}/test_aclnn"))
                    ]
                if sources:
                    tests[layer.name].append(place)
        tests[KERNEL.name] += [place for place in further_kernel_tests if self._index.locate(place)[1] == FOLDER]
        return {name: tuple(dict.fromkeys(places)) for name, places in tests.items() if places}

    def _cases(self, directory: str) -> tuple[list[_TestCase], str]:
        """The calls that CMake reaches, and what to say if there are none."""
        cases = self._cases_in(directory)
        folder, *children = KERNEL.tests[0].split("/")
        folder = f"{directory}/{folder}"
        for child in children:
            if child not in self._listing(folder):
                return cases, ""
            cases += self._cases_in(folder)
            if not self._visits(folder, child):
                return cases, f"no {folder}/CMakeLists.txt adds the folder {child}"
            folder = f"{folder}/{child}"
        pending = [folder]
        for current in pending:
            cases += self._cases_in(current)
            children = [name for name, kind in self._index.listing(current).items() if kind == FOLDER]
            pending += [f"{current}/{child}" for child in children if self._visits(current, child)]
        return cases, f"no AddOpTestCase is live in {folder}/CMakeLists.txt"

    def _visits(self, folder: str, child: str) -> bool:
        added = (
            arguments[0] for name, arguments in self._index.commands(folder) if name == "add_subdirectory" and arguments
        )
        return any("$" in last or last == child for last in (posixpath.basename(path.rstrip("/")) for path in added))

    def _cases_in(self, folder: str) -> list[_TestCase]:
        commands, cases = self._index.commands(folder), []
        for name, arguments in commands:
            if name != "addoptestcase" or not arguments:
                continue
            if not self._is_soc(cmake.list_items(arguments[:1], commands)):
                arguments = arguments[1:]
            rest = arguments[2:]
            given = rest[rest.index("UT_SRC_DIR") + 1 :][:1] if "UT_SRC_DIR" in rest else ()
            sources = [
                posixpath.normpath(f"{folder}/{path.removeprefix('${CMAKE_CURRENT_SOURCE_DIR}')}") for path in given
            ]
            needs = cmake.list_items(cmake.until(rest, ("UT_SRC_DIR",)), commands)
            cases.append(_TestCase(cmake.list_items(arguments[:1], commands), needs, sources))
        return cases

    def _is_soc(self, items: Sequence[str]) -> bool:
        first, prefix = items[0].lower() if items else "", self._settings.soc_prefix
        return first in self._by_case_name or bool(prefix and first.startswith(prefix))

    def _declared(self, directory: str, name: str) -> list[str]:
        names = []
        for arguments, commands in self._module_calls(directory):
            if "DEPENDENCIES" in arguments:
                listed = cmake.until(arguments[arguments.index("DEPENDENCIES") + 1 :], _MODULE_KEYWORDS)
                names += cmake.list_items(listed, commands)
        for commands in self._build_files(directory):  # As ops-transformer declares them.
            names += map(_build_name, cmake.list_items(cmake.values_of(f"{name}_depends", commands), commands))
        return names

    def _module_calls(self, directory: str) -> list[tuple[Sequence[str], list[cmake.Command]]]:
        files = self._build_files(directory)
        return [(arguments, commands) for commands in files for name, arguments in commands if name in _MODULE_MACROS]

    def _build_files(self, directory: str) -> list[list[cmake.Command]]:
        return [self._index.commands(folder) for folder in (directory, f"{directory}/op_host") if self._listing(folder)]


def _build_name(directory: str) -> str:
    """Each category may have a `common`, which the build calls `<category>.common`."""
    parent, _, name = directory.rpartition("/")
    return f"{posixpath.basename(parent)}.common" if name == "common" else name
