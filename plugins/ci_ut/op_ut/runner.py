"""The process around one call of build.sh. It makes the tests really run, and keeps what they report.

It uses only the standard library, so that it starts quickly whatever the call's environment holds.
"""

from __future__ import annotations

import glob
import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

VARIABLE = "TK_UT_JOB"
CASES, COVERAGE = "cases", "coverage.info"
"""Its reports."""


class Job(NamedTuple):
    name: str
    test_programs: Sequence[str]
    coverage_files: Sequence[str]
    """The first that exists is kept. Empty if coverage is off."""
    workers: dict[str, object] | None
    """The fields of `Workers`; None to run in the checkout."""


def wrapped(command: Sequence[str]) -> tuple[str, ...]:
    """The command line that runs `command` under `main`. The job comes as JSON in `VARIABLE`."""
    source_root = os.path.abspath(f"{__file__}/../../..")
    start = f"import sys; sys.path.append(sys.argv[1]); from {__name__} import main; sys.exit(main(sys.argv[2:]))"
    return (sys.executable, "-IBSc", start, source_root, *command)


def main(command: list[str]) -> int:
    job, out = Job(**json.loads(os.environ.pop(VARIABLE))), os.environ["TK_OUT"]
    # With the final slash, each program and each run of it writes a file of its own.
    os.environ["GTEST_OUTPUT"] = f"xml:{out}/{CASES}/"
    try:
        if job.workers:
            from ci_ut.op_ut.workers import Workers

            command = Workers(**job.workers).enter(job.name, command)  # type: ignore[arg-type]
        _remove_stale_files(job)
        status = subprocess.call(command)
        if found := [path for path in job.coverage_files if os.path.isfile(path) and os.path.getsize(path)]:
            _keep_coverage(found[0], f"{out}/{COVERAGE}")
    except OSError as error:
        print(f"tk could not run this test: {error}", file=sys.stderr)
        return 1
    return status if status >= 0 else 128 - status


def _remove_stale_files(job: Job) -> None:
    """Tests run as a step of linking, so only if their program is missing. And gcov's counters add up across runs."""
    stale = [path for pattern in job.test_programs for path in glob.glob(pattern) if os.access(path, os.X_OK)]
    if job.coverage_files:
        stale += [*job.coverage_files, *map(str, Path("build").rglob("*.gcda"))]
    for path in filter(os.path.isfile, stale):
        os.unlink(path)


def _keep_coverage(source: str, dest: str) -> None:
    """With paths from the root, since the cache may hand it to another worker or checkout."""
    start = b"SF:" + os.fsencode(os.getcwd()) + b"/"
    with open(source, "rb") as lines, open(dest, "wb") as kept:
        kept.writelines(b"SF:" + line[len(start) :] if line.startswith(start) else line for line in lines)
