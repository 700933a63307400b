"""Find the UTs of one op as CMake would: a test counts only if a command that CMake reaches compiles it."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ci_ut.op_ut.layers import AICPU, API, GRAPH, HOST, KERNEL, UTEST, Layer
from toolkit.repo import MODULE_KEYWORDS, OpFolder
from toolkit.sources import CPP_SUFFIXES, SOURCE_SUFFIXES, cmake

if TYPE_CHECKING:
    from ci_ut.settings import TestingSettings
    from toolkit import Chip, ChipTable
    from toolkit.sources import Index

_KERNEL_TESTS = "tests/ut/op_kernel"
_SEPARATE_ARCH = "arch35"
_CASE_KEYWORDS = ("OP_NAME", "SOC_VERSION", "OTHER_COMPILE_OPTIONS", "TILING_SRC_FILES", "UT_SRC_FILES")
_CASE_MACROS = ("addoptestcase", "addopstestcase")
_MODULE_MACROS = ("add_modules_ut_sources", "add_modules_llt_sources")
_KNOWN_WAYS = frozenset({*_CASE_MACROS, *_MODULE_MACROS, "add_subdirectory"})
# What a module's variable is called, its layer, the setting with its file names, and its usual folders.
_MODULES = (
    ("TILING", HOST, "tiling_tests", ("tests/ut/op_host",)),
    ("INFERSHAPE", HOST, "infershape_tests", ("tests/ut/op_host",)),
    ("API", API, "api_tests", ("tests/ut/op_api", "tests/ut/op_host/op_api")),
    ("GRAPH", GRAPH, "graph_tests", ("tests/ut/op_graph", "tests/ut/graph_plugin")),
)


class Unit(NamedTuple):
    """The UT of one layer of one op."""

    folders: tuple[str, ...]
    """Where its tests are."""
    chips: tuple[str, ...] = ()
    """Those on which it can run."""
    usual_chips: tuple[str, ...] = ()
    """Those on which it runs unless others are asked for."""
    dormant: str = ""
    """Why it seems to run nowhere, if so. If it has chips all the same, it is tried, and may turn out empty."""
    sources: tuple[str, ...] = ()
    """The files and globs that CMake names for it, in any op."""
    include_dirs: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    """The ops whose kernels are staged for it."""


class UnitFinder:
    def __init__(
        self,
        index: Index,
        settings: TestingSettings,
        chips: ChipTable,
        host_chips: Sequence[str],
        supported: Callable[[OpFolder], Sequence[str]],
    ) -> None:
        """`supported` gives the chips of an op's definition."""
        self._supported = supported
        self._index = index
        self._settings = settings
        self._chips = {chip.name: chip for chip in chips if chip.family}
        self._host_chips = host_chips
        arch_dirs = (entry.split("=", 1) for entry in settings.arch_dirs)
        self._arch_dirs = {chip.family: folder for soc, folder in arch_dirs if (chip := chips.find(soc))}
        # ops-nn compares a case's SoC with these two names alone: Ascend910B3 matches neither.
        self._by_case_name = {name.lower(): c.name for c in chips for name in (c.family, c.default_soc) if name}

    def unit(self, op: OpFolder, layer: Layer) -> Unit | None:
        in_utest = self._settings.utest_include_dirs and any(
            name == "opstest_level2_addop" for name, _ in self._index.commands(f"{op.directory}/tests")
        )
        if in_utest or layer is UTEST:
            return self._utest(op) if in_utest and layer is UTEST else None
        if layer is AICPU:
            return self._aicpu(op)
        folders = self._reached(op.directory, layer)
        unit = self._kernel(op, folders) if layer is KERNEL else self._module(layer, op, folders)
        return unit and self._tried_anyway(unit, folders, op)

    def _tried_anyway(self, unit: Unit, folders: Sequence[str], op: OpFolder) -> Unit:
        """Some ops build their tests with CMake code of their own, and only a run shows whether that works."""
        folder = unit.folders[0]
        is_read = folder in folders and "CMakeLists.txt" in self._index.listing(folder)
        if unit.chips or not self._settings.try_custom_cmake or not is_read:
            return unit
        if not _KNOWN_WAYS.isdisjoint(self._index.read(cmake.read_called, f"{folder}/CMakeLists.txt")):
            return unit
        chip = self._one_chip(op)
        return self._with_named_paths(unit._replace(chips=chip, usual_chips=chip), [folder])

    def _reached(self, directory: str, layer: Layer) -> list[str]:
        """The folders whose CMakeLists.txt is read, of those that may hold this layer's tests."""
        kernel_tests = f"{directory}/{_KERNEL_TESTS}/"

        def matters(folder: str) -> bool:
            on_the_way, inside = kernel_tests.startswith(f"{folder}/"), f"{folder}/".startswith(kernel_tests)
            return on_the_way or inside if layer is KERNEL else folder.startswith(f"{directory}/test") and not inside

        starts = [
            *(f"{directory}/{name}" for name in self._index.folders(directory)),
            *self._added_folders(KERNEL, directory),
        ]
        folders = [directory, *filter(matters, starts)]
        seen = {self._index.locate(folder)[0] for folder in folders}  # A link may lead back.
        for folder in folders:
            added = [args[0] for name, args in self._index.commands(folder) if name == "add_subdirectory" and args]
            for path in map(cmake.here, added):
                names = self._index.folders(folder) if "$" in path else [path]
                for child in filter(matters, (posixpath.normpath(f"{folder}/{name}") for name in names)):
                    if (real := self._index.locate(child)[0]) not in seen:
                        seen.add(real)
                        folders.append(child)
        return folders

    def _added_folders(self, layer: Layer, directory: str) -> dict[str, Sequence[str]]:
        """The test folders that a macro in the op's root adds with no CMake file on the way, with its arguments."""
        calls = [arguments for name, arguments in self._index.commands(directory) if name == "add_all_modules_sources"]
        entries = (entry.partition("=") for entry in self._settings.adds_tests)
        return {f"{directory}/{folder}": calls[0] for name, _, folder in entries if calls and name == layer.name}

    def _calls(self, folders: Iterable[str], *names: str) -> Iterator[tuple[str, cmake.Command, list[Chip]]]:
        """Each call of these commands, with its folder and the chips for which CMake may reach it."""
        for folder in folders:
            commands = self._index.commands(folder)
            if calls := [command for command in commands if command[0] in names]:
                chips = list(self._chips.values())
                if any(cmake.SOC_VARIABLE in word for name, words in commands if "if" in name for word in words):
                    reached = [(chip, set(cmake.reached(commands, chip.family))) for chip in chips]
                    yield from ((folder, call, [chip for chip, live in reached if call in live]) for call in calls)
                else:
                    yield from ((folder, call, chips) for call in calls)

    def _kernel(self, op: OpFolder, folders: Sequence[str]) -> Unit | None:
        settings, tests = self._settings, [f"{op.directory}/{_KERNEL_TESTS}"]
        socs: list[str] = []
        needs: list[str] = []
        named: set[str | None] = set()
        holders: list[str] = []
        for folder, call, reaching in self._calls(folders, *_CASE_MACROS):
            holders.append(folder)
            commands = self._index.commands(folder)
            own, rest = self._case(call, commands)
            socs += own
            named |= self._case_chips(own, reaching, op, folder)
            tests += [posixpath.normpath(f"{folder}/{cmake.here(path)}") for path in _value("UT_SRC_DIR", rest)]
            needs += cmake.list_items(cmake.until(rest, ("UT_SRC_DIR",)), commands)
        if not (tests := [folder for folder in dict.fromkeys(tests) if self._index.is_folder(folder)]):
            return None
        chips = tuple(name for name in self._chips if name in named)
        if holders and KERNEL.name not in settings.soc_layers:
            chips = chips or self._one_chip(op)
        unit = Unit(tuple(tests), chips, chips if KERNEL.name in settings.soc_layers else chips[:1])
        if not chips:
            unit = unit._replace(dormant=self._why_no_case(op.directory, folders, socs))
        if settings.case_arguments == "ops":
            return unit._replace(needs=tuple(needs))
        return self._with_named_paths(unit, holders)

    def _case(self, call: cmake.Command, commands: Sequence[cmake.Command]) -> tuple[list[str], Sequence[str]]:
        """The SoCs of a test case, and the arguments that follow its compile options."""
        name, arguments = call
        if name == "addopstestcase":
            return cmake.list_items(cmake.after("SOC_VERSION", arguments, _CASE_KEYWORDS), commands), ()
        first, prefix = "".join(cmake.list_items(arguments[:1], commands)[:1]).lower(), self._settings.soc_prefix
        if first not in self._by_case_name and not (prefix and first.startswith(prefix)):
            arguments = arguments[1:]  # The op's name, which may be left out.
        return cmake.list_items(arguments[:1], commands), arguments[2:]

    def _case_chips(self, socs: Sequence[str], reaching: Sequence[Chip], op: OpFolder, folder: str) -> set[str | None]:
        if self._settings.arch_folders:
            return {*self._case_chips_by_folder(socs, reaching, op, folder)}
        possible = {chip.name for chip in reaching}
        if any("$" in soc for soc in socs):  # Any SoC, or a list that is set elsewhere.
            fallback = possible if len(possible) < len(self._chips) else self._host_chips[:1]
            return {*(possible.intersection(self._supported(op)) or fallback)}
        if self._settings.case_socs == "literal":
            return {chip.name for chip in reaching if chip.family in socs}
        return {self._by_case_name.get(soc.lower()) for soc in socs} & {*possible}

    def _case_chips_by_folder(
        self, socs: Sequence[str], reaching: Sequence[Chip], op: OpFolder, folder: str
    ) -> list[str]:
        """A case in arch35/ is built for that architecture, and any other for all the rest. One call runs it whole."""
        is_separate = posixpath.basename(folder) == _SEPARATE_ARCH
        able = [chip.name for chip in reaching if (self._arch_dirs.get(chip.family) == _SEPARATE_ARCH) == is_separate]
        named = (self._by_case_name.get(soc.lower(), "") for soc in socs)
        return [name for name in (*named, *self._one_chip(op), *self._host_chips, *able) if name in able][:1]

    def _why_no_case(self, directory: str, folders: Sequence[str], socs: Sequence[str]) -> str:
        if posixpath.basename(directory) in socs:
            return f"AddOpTestCase takes its name, which starts with {self._settings.soc_prefix!r}, for the SoC"
        if socs:
            return f"its AddOpTestCase is for {';'.join(socs)!r}, which is no SoC that the UT build knows"
        for parent, child in (("tests", "ut"), ("tests/ut", "op_kernel")):
            if f"{directory}/{_KERNEL_TESTS}" not in folders and f"{directory}/{parent}/{child}" not in folders:
                return f"no {directory}/{parent}/CMakeLists.txt adds the folder {child}"
        return f"no AddOpTestCase is live in {directory}/{_KERNEL_TESTS}/CMakeLists.txt"

    def _module(self, layer: Layer, op: OpFolder, folders: Sequence[str]) -> Unit | None:
        """A host, API or graph UT. Its files have set names, and some count only for one architecture."""
        compiled: dict[str, set[str]] = {name: set() for name in self._chips}
        places: dict[str, None] = {}
        for place, patterns, arch_dirs in self._searches(layer, op.directory, folders):
            found = {arch: self._tests_in(place, patterns, arch) for arch in set(arch_dirs.values())}
            for name, arch in arch_dirs.items():
                compiled[name] |= found[arch]
            places |= dict.fromkeys([place] if any(found.values()) else [])
        if not any(compiled.values()):
            return self._never_compiled(layer, op.directory)
        able = [name for name in self._supported(op) if compiled.get(name)]
        usual = [name for name in able if name in self._host_chips]
        for name in (*self._host_chips, *able, *compiled):  # Each test must be in some call.
            if compiled.get(name, set()).difference(*(compiled[other] for other in usual)):
                usual.append(name)
        chips_in_order = tuple(name for name in compiled if name in (*able, *usual))
        usual = [name for name in compiled if name in usual] if layer.name in self._settings.soc_layers else usual[:1]
        return Unit(tuple(places), chips_in_order, tuple(usual), sources=tuple(sorted(set().union(*compiled.values()))))

    def _searches(
        self, layer: Layer, directory: str, folders: Sequence[str]
    ) -> Iterator[tuple[str, Sequence[str], dict[str, str]]]:
        """Where CMake looks for tests, for which names, and for which chips, each with its `{arch}`."""
        modules = {f"_{word}_MODULE": getattr(self._settings, key) for word, of, key, _ in _MODULES if of is layer}
        for place, arguments in self._added_folders(layer, directory).items():
            commands = self._index.commands(directory)
            socs = cmake.list_values(cmake.after("COMPUTE_UNIT", arguments, MODULE_KEYWORDS), commands)
            arches = cmake.list_values(cmake.after("TILING_DIR", arguments, MODULE_KEYWORDS), commands)
            by_soc = self._arch_dirs or dict(zip(socs, arches, strict=False))
            by_chip = {name: by_soc.get(chip.family, "") for name, chip in self._chips.items()}
            yield from ((place, patterns, by_chip) for patterns in modules.values())
        for folder, (_, arguments), chips in self._calls(folders, *_MODULE_MACROS):
            name = "".join(word for key in self._settings.module_keywords for word in _value(key, arguments))
            for patterns in (patterns for word, patterns in modules.items() if word in name):
                commands = self._index.commands(folder)
                by_chip = {chip.name: self._arch_dir(chip, _value("TILING_DIR", arguments), commands) for chip in chips}
                for pattern in cmake.paths(_value("DIR", arguments), commands, folder):
                    yield from ((place, patterns, self._served(place, by_chip)) for place in self._index.glob(pattern))

    def _served(self, place: str, by_chip: dict[str, str]) -> dict[str, str]:
        name = posixpath.basename(place)
        if self._settings.arch_folders and name.startswith("arch"):
            return {chip: arch for chip, arch in by_chip.items() if arch == name}
        return by_chip

    def _arch_dir(self, chip: Chip, given: Sequence[str], commands: Sequence[cmake.Command]) -> str:
        if not given:
            return self._arch_dirs.get(chip.family, "")
        return "".join(cmake.list_items(given, list(cmake.reached(commands, chip.family)))[-1:])

    def _tests_in(self, folder: str, patterns: Sequence[str], arch: str) -> set[str]:
        globs = (posixpath.normpath(f"{folder}/{pattern.replace('{arch}', arch)}") for pattern in patterns)
        return {path for pattern in globs for path in self._index.glob(pattern)}

    def _never_compiled(self, layer: Layer, directory: str) -> Unit | None:
        for _, of, _, places in _MODULES:
            for folder in (f"{directory}/{place}" for place in places if of is layer):
                below = self._index.files_below(folder, layer.foreign)
                if any(path.endswith(SOURCE_SUFFIXES) and (layer is API or "aclnn" not in path) for path in below):
                    why = f"no add_modules_ut_sources that CMake reaches matches a file in {folder}"
                    return Unit((folder,), dormant=why)
        return None

    def _aicpu(self, op: OpFolder) -> Unit | None:
        folder = f"{op.directory}/tests/ut/op_kernel_aicpu"
        if not self._index.glob(f"{folder}/test_*.cpp"):
            return None
        if not self._index.glob(f"{folder}/test_{op.name}*.cpp"):
            return Unit((folder,), dormant=f"no file in {folder} is named test_{op.name}*.cpp")
        return Unit((folder,), self._any_chip(op), (self._host_chips[0],))

    def _utest(self, op: OpFolder) -> Unit:
        tests = f"{op.directory}/tests"
        folders = [f"{tests}/{name}" for name in self._index.folders(tests) if name.startswith(("utest", "comm"))]
        folders.reverse()  # The tests before their helpers in comm/.
        return self._with_named_paths(Unit(tuple(folders or [tests]), self._any_chip(op), self._one_chip(op)), [tests])

    def _any_chip(self, op: OpFolder) -> tuple[str, ...]:
        return tuple(name for name in self._chips if name in (*self._supported(op), self._host_chips[0]))

    def _one_chip(self, op: OpFolder) -> tuple[str, ...]:
        return (next((name for name in self._host_chips if name in self._supported(op)), self._host_chips[0]),)

    def _with_named_paths(self, unit: Unit, holders: Iterable[str]) -> Unit:
        """Add the C++ files and the other folders that the CMake files of `holders` name, in any command."""
        paths: dict[str, None] = {}
        for holder in holders:
            commands = self._index.commands(holder)
            words = (word for _, arguments in commands for word in arguments if "${" in word and "/" in word)
            paths |= dict.fromkeys(cmake.paths(words, commands, holder))
        return unit._replace(
            sources=tuple(path for path in paths if path.endswith(CPP_SUFFIXES)),
            include_dirs=tuple(path for path in paths if "*" not in path and self._index.is_folder(path)),
        )


def _value(keyword: str, arguments: Sequence[str]) -> Sequence[str]:
    """The one value of a keyword, or none."""
    return cmake.after(keyword, arguments, ())[:1]
