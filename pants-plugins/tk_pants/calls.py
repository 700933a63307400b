"""All that differs between the plugin APIs of older and newer Pants."""

from __future__ import annotations

from typing import Any

from pants.core.goals.test import TestResult
from pants.engine.process import FallibleProcessResult
from pants.version import PANTS_SEMVER

if PANTS_SEMVER.release >= (2, 30):
    from tk_pants.calls_by_name import run_process, snapshot_of
else:
    from tk_pants.calls_by_get import run_process, snapshot_of

__all__ = ["make_test_result", "run_process", "snapshot_of"]


def make_test_result(result: FallibleProcessResult, **fields: Any) -> TestResult:
    attempts = (result,) if PANTS_SEMVER.release >= (2, 19) else result  # Pants retries tests from 2.19 on.
    return TestResult.from_fallible_process_result(attempts, **fields)
