"""Describe one run of pytest."""

from __future__ import annotations

import os
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache, cached_property
from typing import TYPE_CHECKING

from ci_ut.python.chains import closure
from ci_ut.python.fields import env_entries, number
from ci_ut.python.graph import PythonGraph
from ci_ut.python.interpreter import find_interpreter, folder_in
from ci_ut.settings import TestingSettings
from toolkit import Pool, PythonModules, TkError, pants_list, pytest_fields

if TYPE_CHECKING:
    from toolkit import Action, Python, Target, TestRequest

_XDIST = Pool("pytest-xdist")  # One such run already fills every core.


class PytestRuns:
    def __init__(self, request: TestRequest) -> None:
        self._request = request
        self._workspace = request.workspace
        self._settings = request.workspace.settings(TestingSettings)
        self._for_all = pants_list(request.workspace.document, "extra_env_vars", section="test")
        self._interpreter = cache(lambda path: find_interpreter(self._workspace, self._settings.python, path))
        self._split = cache(self._split_pythonpath)

    @cached_property
    def graph(self) -> PythonGraph:
        return PythonGraph(self._workspace, self._modules, self._python.pytest_plugins)

    def actions(self, target: Target, files: Sequence[str]) -> Iterator[Action]:
        """One run; and one more for each other environment that `overrides` gives to some files."""
        by_env: dict[tuple[str, ...], list[str]] = {}
        for file in files:
            by_env.setdefault(env_entries(target, file), []).append(file)
        for entries, some in by_env.items():
            action = self._action(target, some, self._variables(entries))
            yield action if entries == env_entries(target) else replace(action, name=f"{action.name} {list(entries)}")

    def _action(self, target: Target, files: Sequence[str], env: dict[str, str]) -> Action:
        workspace, modules = self._workspace, self._modules
        own_roots, outside = self._split(env["PYTHONPATH"]) if "PYTHONPATH" in env else self._pythonpath
        python = self._interpreter(outside)
        needs = sorted(closure((node for file in files for node in self.graph.starts(target, file)), self.graph.edges))
        inferred = [other for node in needs if (other := workspace.targets.get(node))]
        inputs = list(filter(modules.exists, needs))
        # Only the roots that it uses, so that a new one elsewhere leaves its key alone.
        roots = [root or "." for root in (*modules.source_roots, *own_roots) if _holds_any(root, inputs)]
        timeouts = [number(target, file, "timeout") for file in files]
        timeout = sum(filter(None, timeouts)) if all(timeouts) else workspace.host_settings.timeout

        def described(*spread: str) -> Action:
            fields = pytest_fields(
                workspace,
                python,
                files,
                arguments=(*spread, *self._settings.pytest_args),
                pythonpath=(*roots, outside),
                env=env,
                may_skip_all=self.allow_empty,
            )
            fields |= {"inputs": inputs, "timeout": timeout, "unkeyed_args": spread, "pool": _XDIST if spread else None}
            return self._request.action(target, None, inferred=inferred, **fields)

        action = described()
        # A plugin that puts the run in a pool, as for a device, needs its cases one at a time.
        spread = () if action.pool else self._xdist_arguments(target, files, python)
        return described(*spread) if spread else action

    @cached_property
    def allow_empty(self) -> bool:
        return self._request.allow_empty or self._option("allow_empty_test_collection")

    @cached_property
    def _pythonpath(self) -> tuple[list[str], str]:
        """Every test gets PYTHONPATH, since that is the only way to find CANN's packages."""
        entries = ("PYTHONPATH", *self._workspace.host_settings.env)
        return self._split((self._workspace.variables(entries) | self._variables(())).get("PYTHONPATH", ""))

    @cached_property
    def _python(self) -> Python:
        return self._interpreter(self._pythonpath[1])

    @cached_property
    def _modules(self) -> PythonModules:
        editable = (folder_in(self._workspace.root, path) for path in self._python.editable_roots)
        installed = (*self._pythonpath[0], *(folder for folder in editable if folder is not None))
        return PythonModules(self._workspace, self._request.changed or (), whole=installed)

    def _split_pythonpath(self, value: str) -> tuple[list[str], str]:
        """Its folders in the workspace, which the sandbox has too, and the rest. An empty entry is left out."""
        root = self._workspace.root
        inside = {entry: folder_in(root, os.path.join(root, entry)) for entry in value.split(":") if entry}
        outside = (os.path.join(root, entry) for entry, folder in inside.items() if folder is None)
        return [folder for folder in inside.values() if folder is not None], ":".join(outside)

    def _variables(self, entries: Iterable[str]) -> dict[str, str]:
        """Those of `[test] extra_env_vars` and of `entries`, in which a name may be a glob."""
        written = []
        for entry in (*self._for_all, *entries):
            is_glob = "=" not in entry and re.search(r"[*?\[]", entry)
            written += sorted(name for name in os.environ if fnmatchcase(name, entry)) if is_glob else [entry]
        return self._workspace.variables(written)

    def _xdist_arguments(self, target: Target, files: Sequence[str], python: Python) -> tuple[str, ...]:
        """Only on request, as in Pants: not every suite passes under it."""
        limits = [limit for file in files if (limit := number(target, file, "xdist_concurrency")) is not None]
        if not limits and not (self._option("xdist_enabled") and (files[1:] or self._request.options.jobs)):
            return ()
        workers = int(min([self._request.jobs, *limits]))
        if workers > 1 and "xdist" not in python.modules:
            raise target.error(f"it asks for xdist, which {python.program} lacks; pip install pytest-xdist there")
        return (f"--numprocesses={workers}",) if workers > 1 else ()

    def _option(self, name: str) -> bool:
        table = self._workspace.document.get("pytest", {})
        value = table.get(name, False) if isinstance(table, dict) else table
        if not isinstance(value, bool):
            raise TkError(f"pants.toml: [pytest] {name} must be true or false, not {value!r}")
        return value


def _holds_any(folder: str, sorted_paths: Sequence[str]) -> bool:
    first, last = (bisect_left(sorted_paths, folder + mark) for mark in "/0")  # `0` follows `/`.
    return not folder or first < last
