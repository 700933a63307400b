"""Sharing out the `stat` calls misses no change, even if a child cannot start or dies."""

import os
import signal

import pytest

from toolkit.cli.fast_path import scan
from toolkit.cli.fast_path.stamp import Stamp
from toolkit.engine.signatures import signature


def refuse():
    raise BlockingIOError


def fork_and_die(fork=os.fork):
    return fork() or os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
@pytest.mark.parametrize("fork", [os.fork, refuse, fork_and_die])
def test_a_change_is_found_in_every_share(tmp_path, monkeypatch, fork):
    monkeypatch.setattr(scan, "_LEAST_SHARE", 2)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(3))
    monkeypatch.setattr(os, "fork", fork)
    files = [tmp_path / f"文件{number}" for number in range(9)]
    for file in files:
        file.touch()
    signatures = {str(file): signature(str(file)) for file in files}
    assert scan.differing(signatures, follow=False) == []
    for count, file in enumerate(files, 1):
        file.unlink() if count % 2 else file.write_text("edit")
        assert scan.differing(signatures, follow=False) == list(signatures)[:count]


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_an_edit_of_the_same_file_starts_the_build_early_and_hides_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr(scan, "_LEAST_SHARE", 1)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(2))
    monkeypatch.chdir(tmp_path)
    stamp, started = Stamp(""), []
    for name in "abc":
        (tmp_path / name).touch()
    stamp.files, stamp.edited = {name: signature(name) for name in "abc"}, ["b", "gone"]
    for name, changed, starts in (("c", "c", 0), ("b", "bc", 1)):
        (tmp_path / name).write_text("edit")
        assert stamp.changes(lambda: started.append(1)) == set(changed)
        assert len(started) == starts
