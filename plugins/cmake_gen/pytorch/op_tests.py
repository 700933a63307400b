"""Run the files of `ascend_tests` targets: those that a change affects, each in a pytest of its own."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING

from cmake_gen.pytorch.folder_libraries import FolderLibrary
from cmake_gen.pytorch.installed import Torch
from cmake_gen.pytorch.library import plan_folder_library
from cmake_gen.pytorch.op_test_changes import chain_to_test
from cmake_gen.pytorch.op_test_file import OpTestFile
from cmake_gen.pytorch.staging import CannotRun, device_chip, failing
from cmake_gen.run_sh.targets import AscendOp, AscendPackage, AscendTests
from toolkit import PythonModules, Report, Test, TestPlan, format_list, plural, pytest_fields

if TYPE_CHECKING:
    from toolkit import Action, Chip, Result, Target, TestRequest


class OpTestPlanner:
    def __init__(self, request: TestRequest) -> None:
        self._request = request
        self._workspace = request.workspace
        self._modules = PythonModules(request.workspace, request.changed or ())
        self._builds: dict[str, Action] = {}
        self._notes: list[str] = []
        self._file = cache(partial(OpTestFile, request.workspace, self._modules))
        self._chip: Chip | None = None
        self._why_no_chip = ""
        try:
            self._chip = device_chip(request, None)
        except CannotRun as reason:
            self._why_no_chip = str(reason)

    def plan(self, targets: Sequence[Target]) -> TestPlan:
        tests = [test for target in targets if isinstance(target, AscendTests) for test in self._tests(target)]
        return TestPlan(
            tests, list(dict.fromkeys(self._notes)), conclude=self._conclude, builds=[*self._builds.values()]
        )

    def _tests(self, target: AscendTests) -> list[Test]:
        """One a file. If none of them can run here, one failure is reported for them all."""
        chosen = list(self._chosen(target))
        obstacle = self._obstacle(target, [file for file, _ in chosen]) if chosen else ""
        # A helper may have a test's name, as test_comm_utils.py has in fbgemm-ascend.
        tests = [Test(self._action(target, file), reason, may_be_empty=True) for file, reason in chosen]
        if not obstacle:
            return tests
        if self._request.options.dry_run:
            self._notes.append(f"the op tests cannot run yet: {obstacle}")
            return tests
        action = replace(tests[0].action, name=f"test {target.address}", labels={"target": target.address})
        return [Test(failing(action, obstacle), f"{plural(len(tests), 'file')} to run")]

    def _obstacle(self, target: AscendTests, files: Sequence[OpTestFile]) -> str:
        torch = self._workspace.shared(Torch)
        has_package = any(isinstance(other, AscendPackage) for other in self._workspace.targets.closure([target]))
        has_adapter = has_package or any(file.libraries for file in files)
        return self._why_no_chip or (has_adapter and torch.missing()) or torch.missing(("pytest",))

    def _conclude(self, results: Sequence[Result]) -> Report:
        """The core does not cache a file in which no case passed. If that is every file, nothing was tested."""
        if self._request.allow_empty or not results or any(result.cacheable or not result.ok for result in results):
            return Report("")
        return Report(
            "no op test ran a case; is there a device, and is CANN sourced? --allow-empty accepts that", ok=False
        )

    def _chosen(self, target: AscendTests) -> Iterator[tuple[OpTestFile, str]]:
        """Each with the reason."""
        elsewhere = []
        for file in map(self._file, self._files_of(target)):
            if self._request.changed is None:
                names = [op.name for op in file.used.ops or ()]
                reason = f"uses {format_list(names)}" if names else "may use any op"
            elif chain := chain_to_test(self._request, self._chip, target, file):
                reason = " -> ".join(dict.fromkeys((*chain, file.path)))
            else:
                continue
            if self._chip and not file.is_for(self._chip):
                elsewhere.append(file.path)
            else:
                yield file, reason
        if elsewhere and self._chip:
            self._notes.append(f"left out, as they are not for {self._chip.name}: {format_list(elsewhere)}")

    def _files_of(self, target: AscendTests) -> list[str]:
        """All its files, unless the specs name only some: by path, by folder or by an op that they use."""
        workspace, request = self._workspace, self._request
        files = [path for path in workspace.targets.sources(target) if path.endswith(".py")]
        if not files:
            self._notes.append(f"left out: the sources of {target.address} match no test file")
        named: set[str] = set()
        for spec in request.specs:
            if own := request.files_at(spec, files):
                named.update(own)
            elif target in (selection := workspace.select([spec])).targets:
                return files
            elif ops := [op for op in selection.targets if isinstance(op, AscendOp)]:
                named.update(file for file in files if any(op in ops for op in self._file(file).ops))
        return [file for file in files if file in named or not request.specs]

    def _action(self, target: AscendTests, test: OpTestFile) -> Action:
        workspace, chip, file = self._workspace, self._chip, test.path
        torch = workspace.shared(Torch)
        env = workspace.variables(target.env)
        # These tests are written to be run from their own folder, and import what lies there by its bare name.
        path = (posixpath.dirname(file) or ".", env.get("PYTHONPATH", ""))
        fields = pytest_fields(
            workspace, torch.python, [file], arguments=target.args, pythonpath=path, env=env, may_skip_all=True
        )
        fields["name"] = f"test {file}" + (f" ({chip.name})" if chip else "")
        fields["labels"] = {"target": target.address, "file": file, **({"chip": chip.name} if chip else {})}
        if not chip:  # It cannot run, so nothing is built for it.
            return self._request.action(None, chip, **fields)
        ops = [op for op in test.ops if chip.name in op.chips]
        if problem := test.problem():
            return failing(self._request.action(None, chip, **fields), problem)
        libraries = [] if torch.missing() else test.libraries
        fields["needs"] = [(self._build(library, chip), posixpath.dirname(library.place)) for library in libraries]
        fields["inputs"] = inputs = list(filter(workspace.files.exists, test.reads))
        action = self._request.action(target, chip, inferred=ops, own_sources=False, **fields)
        return action if action.function else replace(action, inputs=(*inputs, *self._declared_inputs(target)))

    def _build(self, library: FolderLibrary, chip: Chip) -> str:
        """Plan the library, and give the name of the action that writes it."""
        actions = list(plan_folder_library(self._request, library, chip))
        self._builds |= {action.name: action for action in actions}
        return actions[-1].name

    def _declared_inputs(self, target: AscendTests) -> Iterator[str]:
        """Not the sources of ops and adapters: if what they build is the same, so is the verdict."""
        graph = self._workspace.targets
        for other in graph.closure([target])[:-1]:
            if isinstance(other, AscendPackage) or not other.type_name.startswith("ascend_"):
                yield from graph.inputs(other)
