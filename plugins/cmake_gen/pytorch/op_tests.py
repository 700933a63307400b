"""Run the files of `ascend_tests` targets: those that a change affects, each in a pytest of its own."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from cmake_gen.pytorch.installed import Torch
from cmake_gen.pytorch.staging import CannotRun, device_chip, failing
from cmake_gen.pytorch.usage import Usage
from cmake_gen.run_sh.op_action import outside_globs
from cmake_gen.run_sh.op_files import OpFiles
from cmake_gen.run_sh.project import Project
from cmake_gen.run_sh.targets import AscendOp, AscendPackage, AscendTests
from toolkit import PythonModules, Report, Test, TestPlan, format_list, plural, pytest_fields

if TYPE_CHECKING:
    from toolkit import Action, Chip, Result, Target, TestRequest


class OpTests:
    def __init__(self, request: TestRequest) -> None:
        self._request = request
        self._workspace = request.workspace
        self._usage = request.workspace.shared(Usage)
        self._modules = PythonModules(request.workspace, request.changed or ())
        self._notes: list[str] = []
        self._chip: Chip | None = None
        self._why_no_chip = ""
        try:
            self._chip = device_chip(request, None)
        except CannotRun as reason:
            self._why_no_chip = str(reason)

    def plan(self, targets: Sequence[Target]) -> TestPlan:
        tests = [test for target in targets if isinstance(target, AscendTests) for test in self._tests(target)]
        return TestPlan(tests, list(dict.fromkeys(self._notes)), conclude=self._conclude)

    def _tests(self, target: AscendTests) -> list[Test]:
        """One a file. If none of them can run here, one failure speaks for them all."""
        tests = list(self._file_tests(target))
        if not tests or not (obstacle := self._obstacle(target)):
            return tests
        if self._request.options.dry_run:
            self._notes.append(f"the op tests cannot run yet: {obstacle}")
            return tests
        action = replace(tests[0].action, name=f"test {target.address}", labels={"target": target.address})
        return [Test(failing(action, obstacle), f"{plural(len(tests), 'file')} to run")]

    def _obstacle(self, target: AscendTests) -> str:
        torch = self._workspace.shared(Torch)
        has_package = any(isinstance(other, AscendPackage) for other in self._workspace.targets.closure([target]))
        return self._why_no_chip or (has_package and torch.missing()) or torch.missing(("pytest",))

    def _conclude(self, results: Sequence[Result]) -> Report:
        """The host does not cache a file in which no case passed. If that is every file, nothing was tested."""
        if self._request.allow_empty or not results or any(result.cacheable or not result.ok for result in results):
            return Report("")
        return Report(
            "no op test ran a case; is there a device, and is CANN sourced? --allow-empty accepts that", ok=False
        )

    def _file_tests(self, target: AscendTests) -> Iterator[Test]:
        elsewhere = []
        for file in self._files_of(target):
            reads = self._reads(file)
            present = [path for path in reads if self._workspace.files.exists(path)]
            used = self._usage.ops_of(file, [path for path in present[1:] if path.endswith(".py")])
            ops = used or self._usage.all_ops
            if self._request.changed is None:
                reason = f"uses {format_list([op.name for op in used])}" if used else "may use any op"
            elif chain := self._chain(target, reads, ops):
                reason = " -> ".join(dict.fromkeys((*chain, file)))
            else:
                continue
            if self._chip and not (ops := [op for op in ops if self._chip.name in op.chips]):
                elsewhere.append(file)
            else:
                # A helper may have a test's name, as test_comm_utils.py has in fbgemm-ascend.
                yield Test(self._action(target, present, ops), reason, may_be_empty=True)
        if elsewhere and self._chip:
            self._notes.append(f"left out, as their ops are not built for {self._chip.name}: {format_list(elsewhere)}")

    def _reads(self, test: str) -> list[str]:
        """The test, the modules that it imports, pytest's settings, and their data. Some may be deleted."""
        modules = self._modules
        code = modules.closure([test, *modules.around(test)])
        data = modules.in_package(posixpath.dirname(test))
        for helper in (path for path in code[1:] if path.endswith(".py") and "/" in path):
            folder = posixpath.dirname(helper)
            named = {part for string in modules.source(helper).strings for part in string.split("/")}
            data += [path for path in modules.in_package(folder) if path[len(folder) + 1 :].split("/")[0] in named]
        return list(dict.fromkeys([*code, *(path for path in data if not path.endswith((".py", ".md", "/BUILD")))]))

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
                named.update(file for file in files if any(op in ops for op in self._usage.ops_of(file, ()) or ops))
        return [file for file in files if file in named or not request.specs]

    def _chain(self, target: AscendTests, reads: Sequence[str], ops: Sequence[AscendOp]) -> Sequence[str]:
        """From a changed file towards the test; empty if there is no way."""
        request, changed = self._request, self._request.changed or ()
        # Nothing says any more which op a deleted BUILD file declared.
        gone = (
            path for path in changed if posixpath.basename(path) == "BUILD" and not self._workspace.files.exists(path)
        )
        chains = (
            *map(request.chain_to, reads),
            request.chain(target, declaration_only=True),
            *map(request.chain, (*ops, *self._workspace.targets.dependencies(target))),
            list(gone)[:1],
            [f"{glob} (git does not show tk its changes)" for op in ops for glob in self._outside(op)][:1],
        )
        return next(filter(None, chains), ())

    def _outside(self, op: AscendOp) -> Iterator[str]:
        project, files = self._workspace.shared(Project), self._workspace.shared(OpFiles)
        for chip in self._workspace.chips.select(op.chips):
            if chip == (self._chip or chip) and (work := files.work_folder(op, chip)):
                yield from outside_globs(project, op, work)

    def _action(self, target: AscendTests, reads: Sequence[str], ops: Sequence[AscendOp]) -> Action:
        workspace, chip, file = self._workspace, self._chip, reads[0]
        torch = workspace.shared(Torch)
        env = workspace.variables(target.env)
        # These tests are written to be run from their own folder, and import what lies there by its bare name.
        path = (posixpath.dirname(file) or ".", env.get("PYTHONPATH", ""))
        fields = pytest_fields(
            workspace, torch.python, [file], arguments=target.args, pythonpath=path, env=env, may_skip_all=True
        )
        fields["name"] = f"test {file}" + (f" ({chip.name})" if chip else "")
        fields["labels"] = {"target": target.address, "file": file, **({"chip": chip.name} if chip else {})}
        subject = target if chip else None  # With no chip it cannot run, so nothing is built for it.
        action = self._request.action(subject, chip, inferred=ops, own_sources=False, **fields)
        return action if action.function else replace(action, inputs=(*reads, *self._declared_inputs(target)))

    def _declared_inputs(self, target: AscendTests) -> Iterator[str]:
        """Not the sources of ops and adapters: if what they build is the same, so is the verdict."""
        graph = self._workspace.targets
        for other in graph.closure([target])[:-1]:
            if isinstance(other, AscendPackage) or not other.type_name.startswith("ascend_"):
                yield from graph.inputs(other)
