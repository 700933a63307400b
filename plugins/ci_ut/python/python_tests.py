"""Choose among Pants' `python_tests` targets: those of their files that a change affects, in one pytest each."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from ci_ut.python.fields import fields_of
from ci_ut.python.pytest_runs import PytestRuns
from toolkit import Test, TestPlan, format_list

if TYPE_CHECKING:
    from toolkit import Target, TestRequest

_REQUIREMENTS = ("python_requirement", "python_requirements", "poetry_requirements")


class PythonTests:
    def __init__(self, request: TestRequest) -> None:
        self._request = request
        self._workspace = request.workspace
        self._runs = PytestRuns(request)
        self._selected_by = cache(lambda spec: {target.address for target in request.workspace.select([spec]).targets})

    def plan(self, targets: Sequence[Target]) -> TestPlan:
        wanted = {target.address: self._files_of(target) for target in targets}
        reasons = None if self._request.changed is None else self._reasons(targets, wanted)
        tests, notes = [], []
        for target in targets:
            files, reason = wanted[target.address], "asked for"
            if reasons is not None:
                if target.address not in reasons:
                    continue
                files, reason = reasons[target.address]
            skipped = [file for file in files if fields_of(target, file).get("skip_tests")]
            if not files:
                notes.append(f"left out: the sources of {target.address} match no test file")
            elif skipped:
                which = "" if skipped == wanted[target.address] else f" for {format_list(skipped)}"
                notes.append(f"left out: {target.address} has skip_tests=True{which}")
            if kept := [file for file in files if file not in skipped]:
                tests.append(Test(self._runs.action(target, kept), reason, may_be_empty=self._runs.may_be_empty))
        return TestPlan(tests, notes)

    def _reasons(self, targets: Sequence[Target], wanted: dict[str, list[str]]) -> dict[str, tuple[list[str], str]]:
        """For each affected target, its affected files and why."""
        request, graph = self._request, self._runs.graph
        starts = {(t.address, file): graph.starts(t, file) for t in targets for file in wanted[t.address]}
        chain_of = graph.chains(request, {node for nodes in starts.values() for node in nodes})
        for_all = self._requirements_chain()
        reasons = {}
        for target in targets:
            files, chains = wanted[target.address], {}
            for file in files:
                own, *around = map(chain_of, starts[target.address, file])
                if other := next(filter(None, (*around, for_all)), None):
                    chains[file] = [*other, file]
                if own:
                    chains[file] = own
            if all(fields_of(target, file).get("skip_tests") for file in chains) and files == self._all_files(target):
                # A file that is deleted or skipped is not run, but the rest had it beside them.
                chains = dict.fromkeys(files if (whole := list(request.chain(target))) else (), whole) | chains
            if chains:
                more = f" (and {len(chains) - 1} more)" if len(chains) > 1 else ""
                reasons[target.address] = list(chains), " -> ".join(next(iter(chains.values()))) + more
        return reasons

    def _requirements_chain(self) -> list[str]:
        """tk does not know which package an import is from, so every test needs them all."""
        request, targets = self._request, self._workspace.targets
        for target in (target for target in targets if target.type_name in _REQUIREMENTS):
            own = (path for path in request.changed or () if target in targets.owners(path))
            declared_in = target.location.rpartition(":")[0]
            if chain := request.chain_to(declared_in) or (request.chain(target) and list(own)[:1]):
                return list(chain)
        return []

    def _all_files(self, target: Target) -> list[str]:
        return [path for path in self._workspace.targets.sources(target) if path.endswith(".py")]

    def _files_of(self, target: Target) -> list[str]:
        """All its files, unless the specs only name some."""
        workspace, files = self._workspace, self._all_files(target)
        named: set[str] = set()
        for spec in self._request.specs:
            paths = {
                os.path.relpath(base / spec.removeprefix("//"), workspace.root)
                for base in (workspace.cwd, workspace.root)
            }
            if not paths.isdisjoint(files):
                named |= paths
            elif target.address in self._selected_by(spec):
                return files
        return [file for file in files if file in named or not self._request.specs]
