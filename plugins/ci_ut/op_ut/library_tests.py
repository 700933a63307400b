"""The tests of ops-blas and its siblings, which link all their ops into one library: `build.sh --ops=... --run`."""

from __future__ import annotations

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from posixpath import basename, dirname
from typing import TYPE_CHECKING, NamedTuple

from ci_ut.op_ut.device import lacking, named_chips
from ci_ut.op_ut.gtest_cases import as_xml, read_gtest_cases
from ci_ut.op_ut.runner import CASES, Finished, Runner, write_cases
from ci_ut.op_ut.sharing import Member, Share, SharedCalls, Split
from ci_ut.settings import TestingSettings
from toolkit import Devices, Report, Test, TestPlan
from toolkit.repo import IncludeGraph, Program, Staging
from toolkit.sources import HEADER_SUFFIXES, SOURCE_SUFFIXES

if TYPE_CHECKING:
    from toolkit import Chip, Launch, Result, TestRequest
    from toolkit.repo import OpFolder, Repository

_TESTS = "test"
_TEST_FILE = re.compile(r"(?:(arch\d+)/)?(\w+?)_test(?:_\w+)?\.cpp").fullmatch


class _Program(NamedTuple):
    name: str
    """As `--ops` takes it."""
    folder: str
    arches: frozenset[str]
    """Its `arch*` folders; an empty name stands for any."""
    ops: Sequence[OpFolder]
    """Those whose functions it calls. Empty if tk sees none, and then it may call any."""


def find_programs(repository: Repository) -> list[_Program]:
    index, programs = repository.index, list[_Program]()
    for cmake_file in (*index.glob(f"{_TESTS}/*/CMakeLists.txt"), *index.glob(f"{_TESTS}/*/*/CMakeLists.txt")):
        folder, arches = dirname(cmake_file), dict[str, set[str]]()
        files = sorted(index.files_below(folder))
        for found in filter(None, (_TEST_FILE(path[len(folder) + 1 :]) for path in files)):
            if basename(folder) in (found[2], found[2][1:]):  # The folder may lack the letter of the type.
                arches.setdefault(found[2], set()).add(found[1] or "")
        ops = repository.called_by(files) if arches else []
        ops = ops if any(not op.is_library for op in ops) else []
        programs += (_Program(name, folder, frozenset(arches[name]), ops) for name in arches)
    return sorted(programs, key=lambda program: program.folder)


class LibraryTests:
    def __init__(self, repository: Repository, request: TestRequest) -> None:
        self._repository = repository
        self._request = request
        self._programs = find_programs(repository)
        self._settings = settings = repository.workspace.settings(TestingSettings, repository.kind.plugins.get("ci_ut"))
        self._shares = settings.batch is not False if request.options.batch is None else request.options.batch
        self._runner = Runner(request, repository, settings)
        self._shared_calls = cache(self._new_shared_calls)
        self._planned: dict[str, tuple[str, str]] = {}
        """The program and SoC of each test."""

    def plan(self) -> TestPlan:
        named, left_out, tests = named_chips(self._request), Counter[str](), list[Test]()
        for program, reason in self._affected():
            own = [chip for chip in self._repository.workspace.chips if self._runs_on(program, chip)]
            usual = self._one_for_each_arch(program, own)
            chips = [chip for chip in own if chip in named] if named else usual
            left_out["on other chips"] += len({chip.arch_dir for chip in usual} - {chip.arch_dir for chip in chips})
            tests += (self._test(program, chip, reason) for chip in chips)
        return TestPlan(tests, left_out=+left_out, commands=self._commands, conclude=partial(self._conclude, tests))

    @cached_property
    def _shared_files(self) -> list[str]:
        """Those in test/ that are of no one test."""
        own = tuple(f"{program.folder}/" for program in self._programs)
        return sorted(path for path in self._repository.index.files_below(_TESTS) if not path.startswith(own))

    def _affected(self) -> Iterator[tuple[_Program, str]]:
        request, programs = self._request, self._programs
        if request.specs:
            named = {op.id for op in request.selection.ops}
            programs = [program for program in programs if not program.ops or any(op.id in named for op in program.ops)]
        if request.changed is None:
            yield from ((program, "asked for") for program in programs)
            return
        graph = IncludeGraph(self._repository, Staging(), request.changed)
        paths, reach = graph.paths, self._repository.reached(request.changed)
        shared = [*reach.shared, *([path] for path in paths if self._is_harness(path))]
        of_tests = tuple(f"{program.folder}/" for program in self._programs)
        of_families = [path for path in paths if not path.startswith(of_tests) and not path.endswith(HEADER_SUFFIXES)]
        for program in programs:
            family = "/".join(program.folder.split("/")[:2])
            own = [[path] for path in paths if path.startswith(f"{program.folder}/")]
            own += ([path] for path in of_families if path.startswith(f"{family}/"))
            called = (reach.chains.get(op.id) for op in program.ops or self._repository.ops)
            chain = next(filter(None, (*own, *called, *shared)), None)
            if chain := chain or next(graph.chains(self._sources(program)), None):
                yield program, " -> ".join(chain if chain[-1].startswith(program.folder) else [*chain, program.folder])

    def _is_harness(self, path: str) -> bool:
        """A header counts by who includes it. A folder of tests that is gone holds no harness."""
        if not path.startswith(f"{_TESTS}/") or path.endswith(HEADER_SUFFIXES):
            return False
        return path.count("/") == 1 or path.split("/")[1] in self._harness_folders

    @cached_property
    def _harness_folders(self) -> set[str]:
        of_tests = {program.folder.split("/")[1] for program in self._programs}
        return {path.split("/")[1] for path in self._shared_files} - of_tests

    def _sources(self, program: _Program) -> Program:
        harness = [path for path in self._shared_files if path.endswith(SOURCE_SUFFIXES) and self._is_harness(path)]
        roots = tuple((root, "") for root in (f"{program.folder}/", *harness))
        folders = (program.folder, *sorted({dirname(path) for path in self._shared_files}))
        return Program("", roots, tuple((True, folder) for folder in folders), guesses=True)

    def _runs_on(self, program: _Program, chip: Chip) -> bool:
        limits = [chips for op in program.ops if (chips := self._repository.chips_of(op))]
        has_code = not limits or any(chip.name in chips for chips in limits)
        has_test = bool({"", chip.arch_dir} & program.arches)
        return has_code and has_test and bool(chip.family and self._repository.script.soc(chip))

    def _one_for_each_arch(self, program: _Program, chips: Sequence[Chip]) -> list[Chip]:
        """This machine's chip if it fits. Code that is the same for every architecture needs one run."""
        first = (self._repository.workspace.shared(Devices).chip, self._repository.default_chip[0])
        ranked = [*(chip for chip in first if chip and chip in chips), *chips]
        if program.arches == {""} and not any(op.socs for op in program.ops):
            return ranked[:1]
        return sorted({chip.arch_dir: chip for chip in reversed(ranked)}.values(), key=chips.index)

    def _test(self, program: _Program, chip: Chip, reason: str) -> Test:
        soc = self._repository.script.soc(chip) or chip.family
        name, why_not = f"{program.name} test ({soc})", lacking(self._request, chip)
        self._planned[name] = program.name, soc
        inputs = () if self._request.options.dry_run or why_not else self._inputs(program)
        member = Member(program.name, [program.folder, *(op.directory for op in program.ops)], inputs)
        action = self._runner.action(
            self._command(soc, [program.name]),
            name,
            {"op": program.name, "soc": soc},
            inputs=inputs,
            supervise=partial(self._run_alone, name),
            reports=(CASES,),
            pool=Devices.POOL,
        )
        action = self._shared_calls(soc).add(action, member) if self._shares else action
        return Test(action, reason, gtest=True, not_run=why_not)

    def _inputs(self, program: _Program) -> tuple[str, ...]:
        """Every call builds the whole library."""
        own = self._repository.index.files_below(program.folder, ("__pycache__",))
        return tuple(sorted({*self._library_files, *self._shared_files, *own}))

    @cached_property
    def _library_files(self) -> list[str]:
        return [path for path in self._repository.package_inputs(self._repository.ops) if not path.startswith("../")]

    def _command(self, soc: str, names: Sequence[str]) -> list[str]:
        arguments = (f"--ops={','.join(names)}", f"--soc={soc}", "--run", *self._settings.build_args)
        return ["bash", self._repository.script.path, *arguments]

    def _new_shared_calls(self, soc: str) -> SharedCalls:
        return SharedCalls(soc, self._repository, self._runner, partial(self._command, soc), _split, self._run_alone)

    def _run_alone(self, name: str, launch: Launch) -> int | None:
        done = self._runner.call(launch, launch.argv, name, launch.watch.scope)
        launch.watch.earlier = done.record
        if share := _share_of(self._planned[name][0], done.output):
            write_cases(launch, share.xml)
        return done.status

    def _commands(self, tests: Iterable[Test]) -> list[Sequence[str]]:
        calls: dict[tuple[str, str], list[str]] = {}
        for program, soc in (self._planned[test.action.name] for test in tests):
            calls.setdefault((soc, "" if self._shares else program), []).append(program)
        return [self._command(soc, names) for (soc, _), names in calls.items()]

    def _conclude(self, tests: Sequence[Test], results: Sequence[Result]) -> Report:
        names = {result.action.name for result in results if result.would_run}
        return Report("\n".join(map(shlex.join, self._commands(t for t in tests if t.action.name in names))), {})


def _split(done: Finished, members: Sequence[Member]) -> Split:
    return Split({member: share for member in members if (share := _share_of(member.op, done.output))})


def _share_of(name: str, output: str) -> Share | None:
    """The script announces each test, and then gives its verdict. Not every test is a googletest program."""
    program = f"{re.escape(name)}_test\\b"
    part = re.search(rf"=+ (?:Running|Skipping) {program}.*?(?:\[(PASS|FAIL|SKIP)\] {program}[^\n]*|\Z)", output, re.S)
    if not part:
        return None
    if not part[1]:
        return Share("crashed", part[0], b"<testsuites/>")
    cases = read_gtest_cases(part[0])
    if cases and part[1] == "PASS":
        return Share("passed", part[0], as_xml(cases))
    detail = {"PASS": "", "FAIL": "<failure/>", "SKIP": "<skipped/>"}[part[1]]
    xml = f'<testsuite><testcase name="{name}_test">{detail}</testcase></testsuite>'
    return Share("failed" if part[1] == "FAIL" else "passed", part[0], xml.encode())
