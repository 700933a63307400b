"""Calls into the engine of Pants 2.30 and later, where rules are called by name."""

from __future__ import annotations

from pants.engine.fs import Digest, Snapshot
from pants.engine.intrinsics import digest_to_snapshot, execute_process
from pants.engine.process import FallibleProcessResult, Process
from pants.engine.rules import implicitly


async def run_process(process: Process) -> FallibleProcessResult:
    return await execute_process(process, **implicitly())


async def snapshot_of(digest: Digest) -> Snapshot:
    return await digest_to_snapshot(digest)
