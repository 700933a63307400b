"""Default jobs follow the limits of a container, as cgroups of either version show them."""

import os
import sys

import pytest

from toolkit import machine

GIB = 1 << 30
HOST = (128, 512 * GIB)
V1 = "4:cpuacct,cpu:/docker/abc\n3:memory:/docker/abc\n1:name=systemd:/docker/abc\n0::/\n"

CASES = {
    "no cgroups": (None, {}, HOST),
    "v2, no limits": ("0::/\n", {"cpu.max": "max 100000", "memory.max": "max"}, HOST),
    "v2 container": ("0::/\n", {"cpu.max": "400000 100000", "memory.max": 8 * GIB}, (4, 8 * GIB)),
    "part of a core": ("0::/\n", {"cpu.max": "50000 100000"}, (1, HOST[1])),
    "more than the host has": ("0::/\n", {"cpu.max": "99900000 100000", "memory.max": 999 * GIB}, HOST),
    "the tightest of the groups above": (
        "0::/ci.slice/job:1.scope\n",
        {
            "ci.slice/cpu.max": "250000 100000",
            "ci.slice/memory.max": 16 * GIB,
            "ci.slice/job:1.scope/cpu.max": "800000 100000",
            "ci.slice/job:1.scope/memory.high": 6 * GIB,
            "other.slice/cpu.max": "100000 100000",
        },
        (3, 6 * GIB),
    ),
    "v1 container, which sees its own group as the top": (
        V1,
        {"cpu/cpu.cfs_quota_us": 400000, "cpu/cpu.cfs_period_us": 100000, "memory/memory.limit_in_bytes": 2 * GIB},
        (4, 2 * GIB),
    ),
    "v1, no limits": (
        V1,
        {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000, "memory/memory.limit_in_bytes": 2**63 - 4096},
        HOST,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_limits(tmp_path, monkeypatch, name):
    groups, files, expected = CASES[name]
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(HOST[0])))
    monkeypatch.setattr(os, "sysconf", {"SC_PHYS_PAGES": HOST[1] // 4096, "SC_PAGE_SIZE": 4096}.get)
    texts = {f"sys/fs/cgroup/{path}": f"{value}\n" for path, value in files.items()}
    for path, text in (texts | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    assert machine.limits(tmp_path) == expected


@pytest.mark.parametrize(
    ("limits", "arguments", "jobs"),
    [((4, 64 * GIB), (), 4), ((128, 6 * GIB), (), 6), ((128, 6 * GIB), (4 * GIB,), 1), ((8, GIB // 2), (), 1)],
)
def test_jobs_fit_both_limits(monkeypatch, limits, arguments, jobs):
    monkeypatch.setattr(machine, "limits", lambda: limits)
    assert machine.default_jobs(*arguments) == jobs


@pytest.mark.parametrize(("memory", "status"), [(GIB, 0), (2 * GIB, 1)])
def test_the_engine_runs_no_more_at_once_than_the_memory_allows(repo, tmp_path, memory, status):
    alone = f"mkdir {tmp_path}/busy; sleep 0.5; rmdir {tmp_path}/busy; echo $0 > o"
    repo.write({"BUILD": f"for n in 'ab': build_step(name=n, command={alone!r} + n, outputs=['o' + n])"})
    tk = f"import toolkit.machine as m; m.limits = lambda: (64, {memory}); import toolkit.__main__"
    assert ("File exists" in repo.run(sys.executable, "-c", tk, "build", status=status).stderr) == bool(status)
