"""Calls of the repository's build.sh, as actions."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from ci_ut.op_ut import runner
from ci_ut.op_ut.flags import Flags
from ci_ut.op_ut.layers import LAYERS
from ci_ut.op_ut.workers import THIRD_PARTY_OPTION, THIRD_PARTY_VARIABLE, Workers
from toolkit import Action, Pool, Test

if TYPE_CHECKING:
    from ci_ut.op_ut.inputs import CallInputs
    from ci_ut.op_ut.uts import Uts

_TOOLS = ("make", "ninja", "python3", "ccec", "bisheng")


class Call(NamedTuple):
    """One `build.sh -u`. With no layers it runs every UT of its ops."""

    ops: tuple[str, ...]
    chip: str
    layers: tuple[str, ...] = ()
    tree: str = ""
    cov: bool = False


class BuildScript:
    def __init__(self, uts: Uts, jobs: int, workers: int = 1) -> None:
        """`jobs` is for each call. With one worker, calls run in the checkout."""
        self._uts = uts
        self._workspace = uts.workspace
        self._settings = uts.settings
        self._jobs = f"-j{jobs}"
        self._workers = workers

    @cached_property
    def script(self) -> Flags:
        return self._workspace.shared(Flags)

    def test(self, call: Call, name: str, labels: dict[str, str], reason: str, inputs: CallInputs | None) -> Test:
        """With no `inputs`, a pass is not cached."""
        command = (*self.script.command, *self._arguments(call), self._jobs, *self._settings.build_args)
        argv = runner.wrapped(command)
        coverage_files = self._settings.coverage_files if call.cov else ()
        job = runner.Job(name, self._settings.test_programs, coverage_files, self._worker_fields)
        action = self.action(argv, name, {**labels, "soc": self._uts.soc(call.chip)})
        action = replace(
            action,
            unkeyed_args=(*argv[: -len(command)], self._jobs),
            env={name: value for name, value in action.env.items() if name != "GTEST_OUTPUT"},
            unkeyed_env={**action.unkeyed_env, runner.VARIABLE: json.dumps(job._asdict())},
            reports=(runner.CASES, runner.COVERAGE),
        )
        if inputs:
            action = replace(
                action, inputs=inputs.files, inspect=inputs.inspect, toolchain=self._toolchain, cacheable=True
            )
        return Test(action, reason, command=command, gtest=True)

    def action(self, argv: Sequence[str], name: str, labels: dict[str, str]) -> Action:
        """One that takes its turn, with the user's environment, and is never cached."""
        keyed, unkeyed = self._environment
        return Action(
            name=name,
            labels=labels,
            argv=tuple(argv),
            env=keyed,
            unkeyed_env=unkeyed,
            timeout=self._workspace.host_settings.timeout,
            pool=Pool("build.sh", self._workers),  # Calls in one tree share build/, and delete its CMake cache.
            sandboxed=False,
            cacheable=False,
        )

    def _arguments(self, call: Call) -> list[str]:
        script, third_party = self.script, os.environ.get(THIRD_PARTY_VARIABLE)
        return [
            "-u",
            *(script.flag(LAYERS[layer]) or LAYERS[layer].flag for layer in call.layers),
            f"--ops={','.join(call.ops)}",
            *(["--cov"] if call.cov else []),
            f"--soc={script.soc(call.chip) or self._uts.soc(call.chip)}",
            *([f"--{call.tree}"] if call.tree else []),
            # build.sh aborts on an empty path, and has a default.
            *([f"{THIRD_PARTY_OPTION}={third_party}"] if third_party and script.accepts(THIRD_PARTY_OPTION) else []),
        ]

    @cached_property
    def _worker_fields(self) -> dict[str, object] | None:
        if self._workers == 1:
            return None
        workspace = self._workspace
        own = (workspace.state_dir, workspace.dist_dir, workspace.cache_dir)
        not_copied = [*self._settings.not_copied, *(os.path.relpath(folder, workspace.root) for folder in own)]
        if third_party := os.environ.get(THIRD_PARTY_VARIABLE):
            not_copied.append(os.path.relpath(workspace.root / third_party, workspace.root))
        folder = str(workspace.state_dir / "work")
        return Workers(folder, self._workers, not_copied, self._uts.repository.kind.neighbours)._asdict()

    @cached_property
    def _environment(self) -> tuple[dict[str, str], dict[str, str]]:
        """CANN's set_env.sh and CI set more than can be listed, so build.sh gets it all. Only some is in the key."""
        declared, never_keyed = self._workspace.action_env
        patterns = self._settings.keyed_env
        keyed = {name: value for name, value in os.environ.items() if any(fnmatchcase(name, p) for p in patterns)}
        keyed |= {name: value for name, value in declared.items() if name != "LANG"}
        keyed = {name: value for name, value in keyed.items() if name not in never_keyed}
        return keyed, {name: value for name, value in {**os.environ, **never_keyed}.items() if name not in keyed}

    @cached_property
    def _toolchain(self) -> dict[str, str]:
        toolchain = self._workspace.toolchain
        return {**toolchain.describe(_TOOLS), **toolchain.cann().identity}
