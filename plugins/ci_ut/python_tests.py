"""Run Pants' `python_tests` targets: those of their files that a change affects, in one pytest for each target."""

from __future__ import annotations

import os
import posixpath
import re
import site
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from ci_ut.python_imports import PythonImports, folders_above
from ci_ut.settings import Settings
from toolkit import Pool, Report, Test, TestPlan, TkError

if TYPE_CHECKING:
    from toolkit import Result, Target, TestRequest

_CONFIG_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")
_REQUIREMENTS = ("python_requirement", "python_requirements", "poetry_requirements")
_XDIST = Pool("pytest-xdist")  # One such run already fills every core.
_DESCRIBE_PYTHON = """
import importlib.util, os, sys
print(*[name for name in ("pytest", "xdist") if importlib.util.find_spec(name)])
folders = [folder for folder in sys.path[1:] if os.path.isdir(folder)]
print(sys.version, sorted(name for folder in folders for name in os.listdir(folder) if name.endswith("-info")))
"""
_PYTEST_SUMMARY = re.compile(rb"^[= ]*(\d+ \w+(?:, \d+ \w+)*) in [\d.]+s", re.MULTILINE)


class Python(NamedTuple):
    program: str
    has_xdist: bool
    identity: str
    """A digest of its version and of the packages that it has."""


def python_plan(request: TestRequest) -> TestPlan:
    return _PythonTests(request).plan()


class _PythonTests:
    def __init__(self, request: TestRequest) -> None:
        self._request = request
        self._workspace = request.workspace
        self._graph = request.workspace.targets
        self._settings = request.workspace.settings(Settings)
        self._imports = PythonImports(request.workspace)
        self._changed = frozenset(request.changed or ())
        self._requirements = [f":{target.address}" for target in self._graph if target.type_name in _REQUIREMENTS]
        self._edges: dict[str, list[str]] = {}

    def plan(self) -> TestPlan:
        request, tests, notes = self._request, [], []
        for target in request.selection.targets if request.specs else self._graph:
            if target.type_name not in ("python_tests", "python_test"):
                continue
            reached = {file: self._reach(file) for file in self._files_of(target)}
            reasons = {file: reason for file in reached if (reason := self._reason(file, reached[file]))}
            if reasons and _fields(target).get("skip_tests"):
                notes.append(f"left out: {target.address} has skip_tests=True")
            elif reasons:
                nodes = {node for file in reasons for node in reached[file]}
                more = f" (and {len(reasons) - 1} more)" if len(reasons) > 1 and request.changed is not None else ""
                tests.append(self._test(target, list(reasons), nodes, next(iter(reasons.values())) + more))
            elif not reached and request.changed is None:
                notes.append(f"left out: the sources of {target.address} match no test file")
        return TestPlan(tests, notes, conclude=_counts)

    def _files_of(self, target: Target) -> list[str]:
        """All its files, unless the specs only name some."""
        workspace = self._workspace
        files = [path for path in self._graph.sources(target) if path.endswith(".py")]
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

    def _reason(self, file: str, reached: Mapping[str, str | None]) -> str | None:
        if self._request.changed is None:
            return "asked for"
        for node in reached:
            if chain := self._change_of(node):
                while needer := reached[node]:
                    chain, node = (*chain, needer.lstrip(":")), needer
                return " -> ".join(chain)
        return None

    def _change_of(self, node: str) -> tuple[str, ...]:
        if target := self._target(node):
            return self._request.chain(target, declaration_only=node.startswith("::"))
        return (node,) if node in self._changed else ()

    def _reach(self, file: str) -> dict[str, str | None]:
        """All that a test file needs, each with what needs it.

        A node is a path, which need not exist; `:address`, a whole target; or `::address`, only its declaration.
        """
        reached: dict[str, str | None] = {file: None}
        pending = [file]
        for folder in folders_above(file):
            for name in ("conftest.py", *_CONFIG_FILES):
                reached.setdefault(path := posixpath.join(folder, name), file)
                pending.append(path)
        reached |= dict.fromkeys(self._requirements, file)  # tk does not know which package an import is from.
        for node in pending:
            for other in self._needs(node):
                if other not in reached:
                    reached[other] = node
                    pending.append(other)
        return reached

    def _needs(self, node: str) -> list[str]:
        if node not in self._edges:
            self._edges[node] = list(self._find_needs(node))
        return self._edges[node]

    def _find_needs(self, node: str) -> Iterator[str]:
        graph = self._graph
        if target := self._target(node):
            yield from (f":{other.address}" for other in graph.dependencies(target))
            if not node.startswith("::") and target.type_name.startswith("python_"):
                yield from (path for path in graph.sources(target) if path.endswith(".py"))
        elif node.endswith(".py") and self._exists(node):
            yield from self._imports.of(node)
            yield from (f"::{owner.address}" for owner in graph.owners(node))

    def _target(self, node: str) -> Target | None:
        return self._graph.get(node.lstrip(":")) if node.startswith(":") else None

    def _exists(self, path: str) -> bool:
        folder, name = posixpath.split(path)
        return name in self._workspace.files.listing(folder).files or (
            name[0] == "." and self._workspace.files.exists(path)
        )

    def _test(self, target: Target, files: Sequence[str], nodes: set[str], reason: str) -> Test:
        request, python, fields = self._request, self._python, _fields(target)
        workers = min(request.jobs, _number(target, "xdist_concurrency", 10**9))
        parallel = python.has_xdist and workers > 1 and (len(files) > 1 or request.options.jobs is not None)
        needed = [other for node in sorted(nodes) if not node.startswith("::") and (other := self._target(node))]
        env = fields.get("extra_env_vars", ())
        if not isinstance(env, (list, tuple)) or not all(isinstance(entry, str) for entry in env):
            raise target.error(f"extra_env_vars must be a list of strings, not {env!r}")
        spread = (f"--numprocesses={int(workers)}",) if parallel else ()
        action = request.action(
            target,
            None,
            inferred=needed,
            argv=(python.program, "-m", "pytest", "-ra", *spread, *self._settings.pytest_args, *files),
            unkeyed_args=spread,
            cwd="",
            inputs=sorted(node for node in nodes if not node.startswith(":") and self._exists(node)),
            env={
                "PYTHONPATH": ":".join(root or "." for root in self._imports.source_roots),
                **self._workspace.variables(env),
            },
            unkeyed_env={"PYTHONUSERBASE": site.getuserbase()},  # For `pip install --user`: HOME is the sandbox's.
            toolchain={"python": python.identity},
            timeout=_number(target, "timeout", 0) * len(files) or self._workspace.host_settings.timeout,
            pool=_XDIST if parallel else None,
        )
        return Test(action, reason)

    @cached_property
    def _python(self) -> Python:
        import hashlib
        import subprocess
        import sys

        program = self._settings.python or sys.executable
        if "/" in program:
            program = os.path.join(self._workspace.root, os.path.expanduser(program))
        fix = "or name another Python in [tk.plugins.ci_ut] python"
        try:
            said = subprocess.run([program, "-E", "-c", _DESCRIBE_PYTHON], capture_output=True, check=True).stdout
        except (OSError, subprocess.CalledProcessError) as error:
            raise TkError(
                f"cannot run {program}: {getattr(error, 'strerror', 'it failed')}; install it, {fix}"
            ) from None
        modules = said.partition(b"\n")[0].split()
        if b"pytest" not in modules:
            raise TkError(f"python_tests need pytest, which {program} lacks; pip install pytest pytest-xdist, {fix}")
        return Python(program, b"xdist" in modules, hashlib.sha256(said).hexdigest()[:16])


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
