"""Run an op's script over the kernel cache."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cmake_gen.kernel_cache.tally import Tally
    from toolkit import Build, Launch, Result


class OpJob:
    def __init__(self, build: Build) -> None:
        self._build = build
        self._tally: Tally | None = None

    def supervise(self, launch: Launch) -> int:
        from cmake_gen.kernel_cache.session import Session

        # The build's `-j` is not passed on: here it counts ops, not kernels.
        with Session.open(self._build.workspace, self._build.options) as session:
            self._tally = session.tally
            status = session.run(launch)
        session.tally.check()
        return status

    def inspect(self, result: Result) -> Result:
        if not (self._tally and self._tally.done):
            return result
        first, *rest = self._tally.summary()
        return replace(
            result, details={"kernels": self._tally.kernels}, notes=(f"{result.action.name}: {first}", *rest)
        )
