"""Run an op's script over the kernel cache."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import replace
from typing import TYPE_CHECKING

from toolkit import TkError

if TYPE_CHECKING:
    from cmake_gen.kernel_cache.tally import Tally
    from toolkit import Build, Launch, Result


class OpJob:
    def __init__(self, build: Build) -> None:
        self._build = build
        self._tally: Tally | None = None

    def supervise(self, launch: Launch) -> int:
        from cmake_gen.kernel_cache.session import Session

        options = Namespace(**{"force": False, "verify_cache": False, **vars(self._build.options)})
        options.jobs = options.shard = None  # Here `-j` counts ops, and `tk test --shard` divides tests.
        with Session.open(self._build.workspace, options) as session:
            self._tally = tally = session.tally
            status = session.run(launch)
        if error := tally.error():  # The template's build.sh goes on to pack after a kernel has failed.
            raise TkError("\n".join([error, *tally.failure_log]))
        return status

    def inspect(self, result: Result) -> Result:
        if not (self._tally and self._tally.done):
            return result
        first, *rest = self._tally.summary()
        return replace(
            result, details={"kernels": self._tally.kernels}, notes=(f"{result.action.name}: {first}", *rest)
        )
