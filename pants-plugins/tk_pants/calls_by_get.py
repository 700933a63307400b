"""Calls into the engine of Pants before 2.30. `calls_by_name` has the same functions."""

from __future__ import annotations

from typing import Any

from pants.core.goals.test import TestResult
from pants.engine.fs import Digest, Snapshot
from pants.engine.process import FallibleProcessResult, Process
from pants.engine.rules import Get


async def run_process(process: Process) -> FallibleProcessResult:
    return await Get(FallibleProcessResult, Process, process)


async def snapshot_of(digest: Digest) -> Snapshot:
    return await Get(Snapshot, Digest, digest)


def make_test_result(result: FallibleProcessResult, **fields: Any) -> TestResult:
    return TestResult.from_fallible_process_result(result, **fields)
