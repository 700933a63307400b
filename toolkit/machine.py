"""How much of this machine tk may use."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path


def default_jobs(memory_per_job: int = 1 << 30) -> int:
    """How many jobs fit at once, within the CPUs and memory that this process's cgroups allow. At least 1."""
    cores, memory = limits()
    return max(1, min(cores, memory // memory_per_job) if memory_per_job else cores)


@cache
def limits(root: Path = Path("/")) -> tuple[int, int]:
    """The usable cores, and bytes of memory."""
    cores = [len(os.sched_getaffinity(0))]
    memory = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for folder in _cgroups(root):
        match _numbers(folder, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:
                cores.append(math.ceil(quota / period))
        memory += _numbers(folder, "memory.max", "memory.high", "memory.limit_in_bytes")
    return min(cores), min(memory)


def _cgroups(root: Path) -> Iterator[Path]:
    """This process's cgroups, of version 1 or 2, and those above them. A container may see only the top one."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            group = Path(path.lstrip("/"))
            for controller in controllers.split(","):  # `cpuacct,cpu` is mounted as `cpu,cpuacct`, and linked as each.
                yield from (root / "sys/fs/cgroup" / controller / folder for folder in (group, *group.parents))


def _numbers(folder: Path, *names: str) -> list[int]:
    """No limit is written `max` or `-1`, and is left out."""
    words: list[str] = []
    for name in names:
        with suppress(OSError):
            words += (folder / name).read_text().split()
    return [int(word) for word in words if word.isdecimal() and int(word)]
