"""The local cache: its bound, what it may delete, and who may use it."""

import os
import random
import shutil
import sys
import tempfile
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.engine.steps import in_namespace, step, wait_for
from toolkit.engine import pruning
from toolkit.engine.cache_folder import CacheFolder
from toolkit.engine.digests import FILE, digest_bytes
from toolkit.engine.store import Store
from toolkit.testing import Repo


def second_checkout(repo, files):
    other = Repo(repo.root.parent / "other", repo.cache)
    other.env = dict(repo.env)
    other.write({"pants.toml": "[tk]\n", **files})
    return other


def test_pruning_deletes_only_names_that_tk_writes(repo):
    repo.write({"BUILD": step("t"), "in": "1"})
    repo.tk("build")
    names = ("paper.tex", "abc123", f"{'0' * 64}/notes.txt")
    mine = [f"../cache/v1/{part}/{name}" for part in ("drafts", "blobs", "results", "runs") for name in names]
    repo.write(dict.fromkeys(mine, "mine"))
    report = repo.tk("cache", "prune", "--max-size", "0").json
    assert (report["results"], report["bytes"]) == (0, 0) and report["freed"]
    assert {repo.read(path) for path in mine} == {"mine"}


def test_a_file_in_the_place_of_a_folder_is_named_and_kept(repo):
    repo.write({"BUILD": step("t"), "in": "1", "../cache/v1/blobs": "mine"})
    assert f"{repo.cache}/v1/blobs: File exists; set TK_CACHE_DIR" in repo.tk("build", status=2).stderr
    assert repo.read("../cache/v1/blobs") == "mine"


def test_the_bound_holds_beside_a_long_build_which_keeps_what_it_uses(repo, tmp_path):
    wait = f"touch {tmp_path}/waiting; until [ -e {tmp_path}/go ]; do sleep 0.02; done; touch gate"
    steps = step("first", "echo kept > out", []) + step("wait", wait, [], ["gate"], dependencies=[":first"])
    steps += step("last", "cp out end", [], ["end"], dependencies=[":first", ":wait"])
    repo.env["TK_CACHE_MAX_SIZE"] = "100k"
    slow = second_checkout(repo, {"BUILD": steps})
    repo.write({"BUILD": step("t", "head -c 40000 /dev/urandom > out")})
    build = slow.start("build")
    try:
        wait_for((tmp_path / "waiting").exists)
        for version in "1234":
            repo.write({"in": version})
            repo.tk("build")
        assert 40_000 < sum(path.stat().st_size for path in repo.cache.glob("v1/blobs/*")) < 100_000
        assert "running builds use the rest" in repo.tk("cache", "prune", "--max-size", "0", text=True).stdout
    finally:
        (tmp_path / "go").touch()
        build.communicate()
    assert slow.read("dist/last/end") == "kept\n"


KILLED_WHILE_WRITING = """
import os, sys
from toolkit.engine.store import Store
store = Store(sys.argv[1])
with store.in_use():
    with open(store.temp_path(), "wb") as temp:
        temp.write(bytes(500_000))
    os.kill(os.getpid(), 9)
"""


def test_what_a_killed_build_left_is_counted_and_then_removed(repo):
    repo.write({"BUILD": step("t"), "in": "1"})
    repo.tk("build")
    repo.run(sys.executable, "-c", KILLED_WHILE_WRITING, repo.cache, status=-9)
    assert repo.tk("cache").json["bytes"] > 500_000
    repo.write({"in": "2"})
    repo.tk("build")
    assert repo.tk("cache").json["bytes"] < 10_000


@pytest.mark.parametrize("seed", range(3))
def test_no_run_loses_a_blob_to_pruning(tmp_path, seed):
    cache, over, lost = CacheFolder(str(tmp_path)), threading.Event(), []
    cache.prepare()

    def build(dice):
        for _ in range(15):
            store, held = Store(str(tmp_path)), {}
            with store.in_use():
                for data in (b"%d" % number for number in dice.sample(range(8), 4)):
                    entry = (FILE, digest_bytes(data), len(data))
                    if not store.contains({"out": entry}):
                        store.put_chunks([data], *entry[1:])
                    held[data] = entry
                lost.extend([] if store.contains(held) else [held])

    def prune():
        while not over.wait(0.0005):
            pruning.prune(cache, 0)

    pruner = threading.Thread(target=prune)
    pruner.start()
    with ThreadPoolExecutor(3) as builds:
        try:
            list(builds.map(build, (random.Random(3 * seed + number) for number in range(3))))
        finally:
            over.set()
            pruner.join()
    pruning.prune(cache, 0)
    assert not lost and pruning.usage(cache) == (0, 0)


def test_a_read_only_cache_gives_hits_and_takes_nothing(repo, tmp_path):
    def build(*flags, status=0):
        outcome = other.run(*as_user, sys.executable, "-m", "toolkit", "--json", "build", *flags, status=status)
        return [action["source"] for action in outcome.json["actions"]], outcome.stderr

    as_user = () if os.getuid() else in_namespace("--map-user=1000", "--map-group=1000")
    old = step("old", f"test ! -e {tmp_path}/broken; cat in > out")
    repo.write({"BUILD": old, "in": "1"})
    repo.tk("build")
    repo.run("chmod", "-R", "a-w", repo.cache)
    before = sorted(repo.cache.rglob("*"))
    other = second_checkout(repo, {"BUILD": old + step("z", "cat out out > two", [], ["two"], dependencies=[":old"])})
    other.write({"in": "1"})
    sources, said = build()
    assert (sources, other.read("dist/z/two")) == (["local-cache", "local"], "11")
    assert f"the cache {repo.cache} is read-only" in said

    (tmp_path / "broken").touch()
    build("//:old", "--force", status=1)
    assert build("//:old", status=1)[0] == ["local"]  # The pass in the cache does not come back.
    assert "cannot prune" in other.run(*as_user, sys.executable, "-m", "toolkit", "cache", "prune", status=2).stderr
    checks = other.run(*as_user, sys.executable, "-m", "toolkit", "--json", "doctor", status=None).json["checks"]
    assert [check["ok"] for check in checks if "is read-only" in check["detail"]] == [True]
    assert sorted(repo.cache.rglob("*")) == before


def as_another_user(uid, work):
    """Whether `work` succeeds in a child with that user's id, the group 5000 among others, and a private umask."""
    if not (child := os.fork()):
        status = 1
        try:
            os.setgroups([5000])
            os.setgid(uid)
            os.setuid(uid)
            os.umask(0o077)
            work()
            status = 0
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(status)
    return os.waitpid(child, 0)[1] == 0


@pytest.mark.skipif(os.getuid() != 0, reason="only root can act as two users")
@pytest.mark.parametrize("mode", [0o770, 0o2775, 0o1777])
def test_two_users_share_a_folder_that_both_may_write(mode):
    folder = Path(tempfile.mkdtemp(dir="/tmp"))  # They may not enter pytest's own.
    os.chown(folder, 0, 5000)
    folder.chmod(mode)

    def build(finds, adds):
        store = Store(str(folder))
        with store.in_use():
            assert all(store.contains(store.get(digest_bytes(data))) for data in finds)
            store.put_chunks([adds], digest_bytes(adds), len(adds))
            store.put(digest_bytes(adds), {"out": (FILE, digest_bytes(adds), len(adds))})
        store.keep_within(1 << 20)

    try:
        assert as_another_user(5001, lambda: build([], b"a"))
        assert as_another_user(5002, lambda: build([b"a"], b"b"))
        assert as_another_user(5001, lambda: build([b"a", b"b"], b"b"))
        assert as_another_user(5002, lambda: pruning.prune(CacheFolder(str(folder)), 0))
        assert pruning.usage(CacheFolder(str(folder))) == (0, 0)
    finally:
        shutil.rmtree(folder)
