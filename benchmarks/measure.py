"""What a command costs."""

from __future__ import annotations

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

TK = str(Path(sys.executable).with_name("tk"))


class Cost(NamedTuple):
    wall: float
    cpu: float
    mib: float
    """The peak of the largest process."""


def measure(argv: Sequence[str], cwd: Path, env: Mapping[str, str], expected: str = "") -> Cost:
    """Run a command, which must succeed and print `expected`: a run that did other work is no measurement."""
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        with subprocess.Popen(argv, cwd=cwd, env=env, stdout=log, stderr=log) as process:
            _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        log.seek(0)
        output = log.read()
    if status or expected not in output:
        sys.exit(f"{' '.join(argv)} failed, or did not report {expected!r}:\n{output[-2000:]}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def median(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def cpu_seconds(pid: int) -> float:
    """Of a server that is still running, and of its finished children."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def peak_mib(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024
