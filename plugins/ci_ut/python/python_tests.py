"""Run Pants' `python_tests` targets: those of their files that a change affects, in one pytest for each target."""

from __future__ import annotations

import os
import re
import site
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ci_ut.python.interpreter import Interpreter, find_interpreter
from ci_ut.python.python_graph import Need, PythonGraph
from ci_ut.python.python_imports import PythonImports
from ci_ut.settings import Settings
from toolkit import Pool, Report, Test, TestPlan

if TYPE_CHECKING:
    from toolkit import Action, Result, Target, TestRequest

_XDIST = Pool("pytest-xdist")  # One such run already fills every core.
_PYTEST_SUMMARY = re.compile(rb"^[= ]*(\d+ \w+(?:, \d+ \w+)*) in [\d.]+s", re.MULTILINE)


class PythonTests:
    def __init__(self, request: TestRequest) -> None:
        self._request = request
        self._workspace = request.workspace
        self._settings = request.workspace.settings(Settings)
        self._imports = PythonImports(request.workspace)
        self._graph = PythonGraph(request, self._imports)

    def plan(self, targets: Sequence[Target]) -> TestPlan:
        tests, notes = [], []
        for target in targets:
            needs = {file: self._graph.needs(file) for file in self._files_of(target)}
            files, reason = list(needs), "asked for"
            if self._request.changed is not None:
                chains = {file: chain for file in needs if (chain := self._graph.chain(needs[file]))}
                if not chains:
                    continue
                files = list(chains)
                reason = " -> ".join(chains[files[0]]) + (f" (and {len(files) - 1} more)" if files[1:] else "")
            if _fields(target).get("skip_tests"):
                notes.append(f"left out: {target.address} has skip_tests=True")
            elif not files:
                notes.append(f"left out: the sources of {target.address} match no test file")
            else:
                needed = list(dict.fromkeys(need for file in files for need in needs[file]))
                tests.append(Test(self._action(target, files, needed), reason))
        return TestPlan(tests, notes, conclude=_counts)

    def _files_of(self, target: Target) -> list[str]:
        """All its files, unless the specs only name some."""
        workspace = self._workspace
        files = [path for path in workspace.targets.sources(target) if path.endswith(".py")]
        named: set[str] = set()
        for spec in self._request.specs:
            paths = {
                os.path.relpath(base / spec.removeprefix("//"), workspace.root)
                for base in (workspace.cwd, workspace.root)
            }
            if not paths.isdisjoint(files):
                named |= paths
            elif target in workspace.select([spec]).targets:
                return files
        return [file for file in files if file in named or not self._request.specs]

    def _action(self, target: Target, files: Sequence[str], needs: Sequence[Need]) -> Action:
        request, python, fields = self._request, self._python, _fields(target)
        workers = min(request.jobs, _number(target, "xdist_concurrency", 10**9))
        parallel = python.has_xdist and workers > 1 and (len(files) > 1 or request.options.jobs is not None)
        env = fields.get("extra_env_vars", ())
        if not isinstance(env, (list, tuple)) or not all(isinstance(entry, str) for entry in env):
            raise target.error(f"extra_env_vars must be a list of strings, not {env!r}")
        spread = (f"--numprocesses={int(workers)}",) if parallel else ()
        return request.action(
            target,
            None,
            inferred=[need.target for need in needs if need.target and need.whole],
            argv=(python.program, "-m", "pytest", "-ra", *spread, *self._settings.pytest_args, *files),
            unkeyed_args=spread,
            cwd="",
            inputs=[need.name for need in needs if not need.target and self._graph.exists(need.name)],
            env={
                "PYTHONPATH": ":".join(root or "." for root in self._imports.source_roots),
                **self._workspace.variables(env),
            },
            unkeyed_env={"PYTHONUSERBASE": site.getuserbase()},  # For `pip install --user`: HOME is the sandbox's.
            toolchain={"python": python.identity},
            timeout=_number(target, "timeout", 0) * len(files) or self._workspace.host_settings.timeout,
            pool=_XDIST if parallel else None,
        )

    @cached_property
    def _python(self) -> Interpreter:
        return find_interpreter(self._settings.python, self._workspace.root)


def _fields(target: Target) -> Mapping[str, Any]:
    return getattr(target, "fields", {})


def _number(target: Target, field: str, default: float) -> float:
    value = _fields(target).get(field, default)
    if type(value) not in (int, float) or not 0 <= value <= 10**9:
        raise target.error(f"{field} must be a number from 0 up, not {value!r}")
    return float(value)


def _counts(results: Sequence[Result]) -> Report:
    """pytest's own tally of each run, so that no skip goes unseen."""
    lines = []
    for result in results:
        if result.log:
            with open(result.log, "rb") as log:
                log.seek(max(0, os.fstat(log.fileno()).st_size - 4096))
                lines += [
                    f"{result.action.name}: {tally.decode()}" for tally in _PYTEST_SUMMARY.findall(log.read())[-1:]
                ]
    return Report("\n".join(lines))
