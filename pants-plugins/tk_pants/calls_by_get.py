"""Calls into the engine of Pants before 2.30. `calls_by_name` has the same functions."""

from __future__ import annotations

from pants.engine.fs import Digest, Snapshot
from pants.engine.process import FallibleProcessResult, Process
from pants.engine.rules import Get


async def run_process(process: Process) -> FallibleProcessResult:
    return await Get(FallibleProcessResult, Process, process)


async def snapshot_of(digest: Digest) -> Snapshot:
    return await Get(Snapshot, Digest, digest)
