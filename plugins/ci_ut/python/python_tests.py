"""Choose among Pants' `python_tests` targets: those of their files that a change affects, in one pytest each."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING

from ci_ut.python.fields import fields_of, is_skipped
from ci_ut.python.pytest_runs import PytestRuns
from toolkit import Test, TestPlan, format_list

if TYPE_CHECKING:
    from toolkit import Target, TestRequest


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
            skipped = [file for file in files if is_skipped(target, file)]
            if not files:
                notes.append(f"left out: the sources of {target.address} match no test file")
            elif skipped:
                which = "" if skipped == wanted[target.address] else f" for {format_list(skipped)}"
                notes.append(f"left out: {target.address} has skip_tests=True{which}")
            notes += [f"left out: {target.address} names {path}, which does not exist" for path in self._lost(target)]
            actions = self._runs.actions(target, [file for file in files if file not in skipped])
            tests += [Test(action, reason, allow_empty=self._runs.allow_empty) for action in actions]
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
            beside = self._chain_beside(target)
            for file in files:
                own, *around = map(chain_of, starts[target.address, file])
                if other := next(filter(None, (*around, for_all, beside)), None):
                    chains[file] = [*other, file]
                if own:
                    chains[file] = own
            if all(is_skipped(target, file) for file in chains) and files == self._all_files(target):
                # What a skipped file depends on is in the sandbox of the others too.
                chains = dict.fromkeys(files if (whole := list(request.chain(target))) else (), whole) | chains
            if chains:
                more = f" (and {len(chains) - 1} more)" if len(chains) > 1 else ""
                reasons[target.address] = list(chains), " -> ".join(next(iter(chains.values()))) + more
        return reasons

    def _requirements_chain(self) -> list[str]:
        """tk does not know which package an import is from, so every test needs them all."""
        for target in self._workspace.targets:
            if target.type_name.endswith(("_requirement", "_requirements")):
                paths = (target.location.rpartition(":")[0], *self._changed_in.get(target.address, ()))
                if chain := next(filter(None, map(self._request.chain_to, paths)), None):
                    return list(chain)
        return []

    def _chain_beside(self, target: Target) -> list[str]:
        """The chain to a changed source that does not run: data, or a deleted or skipped file. Tests may read it."""
        changed = self._changed_in.get(target.address, ())
        run = {file for file in self._all_files(target) if not is_skipped(target, file)} if changed else ()
        return next((list(self._request.chain_to(path)) for path in changed if path not in run), [])

    @cached_property
    def _changed_in(self) -> dict[str, list[str]]:
        """By the address of their owner."""
        paths: dict[str, list[str]] = {}
        for path in self._request.changed or ():
            for owner in self._runs.graph.owners(path):
                paths.setdefault(owner.address, []).append(path)
        return paths

    def _lost(self, target: Target) -> list[str]:
        fields = fields_of(target)  # Only what the BUILD file names can be missing; a default cannot.
        written = target.sources if "sources" in fields or "source" in fields else ()
        named = (source for source in written if set(source).isdisjoint("!*?["))
        return [source for source in named if not self._workspace.files.glob([source], target.folder)]

    def _all_files(self, target: Target) -> list[str]:
        return [path for path in self._workspace.targets.sources(target) if path.endswith(".py")]

    def _files_of(self, target: Target) -> list[str]:
        """All its files, unless the specs only name some."""
        files = self._all_files(target)
        named: set[str] = set()
        for spec in self._request.specs:
            if own := self._request.files_at(spec, files):
                named.update(own)
            elif target.address in self._selected_by(spec):
                return files
        return [file for file in files if file in named or not self._request.specs]
