"""Calls of `build.sh -u`, as tests."""

from __future__ import annotations

import os
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from ci_ut.op_ut.flags import THIRD_PARTY_OPTION, THIRD_PARTY_VARIABLE, Flags
from ci_ut.op_ut.layers import LAYERS
from ci_ut.op_ut.runner import CASES, COVERAGE, Runner
from toolkit import Test

if TYPE_CHECKING:
    from ci_ut.op_ut.inputs import CallInputs
    from ci_ut.op_ut.uts import Uts
    from toolkit import TestRequest


class Call(NamedTuple):
    """One `build.sh -u`. With no layers it runs every UT of its ops."""

    ops: tuple[str, ...]
    chip: str
    layers: tuple[str, ...] = ()
    tree: str = ""
    cov: bool = False


class BuildScript:
    def __init__(self, uts: Uts, request: TestRequest, jobs: int, workers: int = 1) -> None:
        """`jobs` is for each call. If `workers` is 1, calls run in the checkout, and otherwise in work copies."""
        self._uts = uts
        self._jobs = f"-j{jobs}"
        self.runner = Runner(request, uts.repository, uts.settings, workers if workers > 1 else 0)

    @cached_property
    def flags(self) -> Flags:
        return self._uts.workspace.shared(Flags)

    def test(self, call: Call, name: str, labels: dict[str, str], reason: str, inputs: CallInputs | None) -> Test:
        """With no `inputs`, a pass is not cached."""
        action = self.runner.action(
            self.command(call),
            name,
            {**labels, "soc": self._uts.soc(call.chip)},
            unkeyed_args=(self._jobs,),
            supervise=partial(self.runner.run_alone, name),
            reports=(CASES, COVERAGE),
            **({"inputs": inputs.files, "inspect": inputs.inspect} if inputs else {}),
        )
        return Test(action, reason, gtest=True)

    def command(self, call: Call) -> list[str]:
        flags, third_party = self.flags, os.environ.get(THIRD_PARTY_VARIABLE)
        return [
            *flags.command,
            "-u",
            *(flags.flag(LAYERS[layer]) or LAYERS[layer].flag for layer in call.layers),
            f"--ops={self._uts.repository.kind.op_separator.join(call.ops)}",
            *(["--cov"] if call.cov else []),
            f"--soc={flags.soc(call.chip) or self._uts.soc(call.chip)}",
            *([f"--{call.tree}"] if call.tree else []),
            # build.sh aborts on an empty path, and has a default.
            *([f"{THIRD_PARTY_OPTION}={third_party}"] if third_party and flags.accepts(THIRD_PARTY_OPTION) else []),
            self._jobs,
            *self._uts.settings.build_args,
        ]
