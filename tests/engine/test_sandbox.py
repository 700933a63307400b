"""A sandbox's path is short and does not vary, and no two builds ever have the same one."""

import os
import signal
import sys

import pytest

from tests.engine.steps import step, wait_for
from toolkit.engine.scratch import claim, remove_abandoned
from toolkit.testing import Repo


def checkout(repo, name, files, tmpdir=None):
    other = Repo(repo.root.parent / name / "repo", repo.root.parent / name / "cache")
    other.write({"pants.toml": "[tk]\n", **files})
    if tmpdir:
        other.env["TMPDIR"] = str(other.root.parent / tmpdir)
        os.mkdir(other.env["TMPDIR"])
    return other


def test_debug_objects_are_the_same_in_every_checkout(repo, tmp_path):
    files = {
        "k/a.cpp": "int f() { return 1; }\n",
        "k/BUILD": step("a", f"g++ -g -c a.cpp # {tmp_path}", ["a.cpp"], ["a.o"]),
    }
    first, second = checkout(repo, "first", files), checkout(repo, "second", files, "tmp")
    second.append("k/a.cpp", "// Only a comment.\n")
    for each in (first, second):
        assert each.tk("build").built == ["k:a"]
    made = (first.root / "dist/k/a/a.o").read_bytes()
    assert b"/work/k" in made and made == (second.root / "dist/k/a/a.o").read_bytes()


def test_a_socket_fits_under_a_long_tmpdir_which_still_holds_the_files(repo):
    manager = "import multiprocessing as m\nif __name__ == '__main__': m.get_context('spawn').Manager().shutdown()\n"
    command = f"{sys.executable} manager.py; realpath . $TMPDIR > out"
    long = checkout(repo, "long", {"manager.py": manager, "BUILD": step("t", command, ["manager.py"])}, "t" * 80)
    long.tk("build")
    assert [line.startswith(long.env["TMPDIR"]) for line in long.read("dist/t/out").splitlines()] == [True, True]
    assert os.listdir(long.env["TMPDIR"]) == []


@pytest.mark.parametrize("first_is_killed", [False, True])
def test_two_builds_of_one_action_at_once(repo, tmp_path, first_is_killed):
    def running():
        return (tmp_path / "running").read_text().split() if (tmp_path / "running").exists() else []

    wait = f"pwd >> {tmp_path}/running; until [ -e {tmp_path}/go ]; do sleep 0.02; done"
    files = {"BUILD": step("t", f"{wait}; cat $PWD/in >> $PWD/out")}
    first, second = (checkout(repo, name, {**files, "in": name}) for name in ("first", "second"))
    builds = [first.start("build")]
    try:
        wait_for(running)
        if first_is_killed:  # Its command goes on, and writes by the absolute path.
            builds[0].send_signal(signal.SIGKILL)
            builds[0].wait()
        builds.append(second.start("build"))
        wait_for(lambda: len(running()) == 2)
    finally:
        (tmp_path / "go").touch()
        for build in builds:
            build.communicate()
    first.tk("build")
    assert (first.read("dist/t/out"), second.read("dist/t/out")) == ("first", "second")
    assert len(set(running())) == 2 and not any(os.path.exists(os.path.dirname(path)) for path in running())


def test_an_abandoned_folder_is_emptied_and_used_again_and_no_other_is_touched(tmp_path):
    name = tmp_path / "tk-0123456789"
    (tmp_path / "elsewhere").mkdir()
    name.symlink_to("elsewhere")
    (tmp_path / f"{name}-2").mkdir()
    (tmp_path / f"{name}-2/mine").touch()
    first = claim(str(name))
    (tmp_path / f"{name}-3/old").touch()
    os.close(first.lock)
    second = claim(str(name))
    assert first.path == second.path == f"{name}-3" and os.listdir(second.path) == ["tk-lock"]
    remove_abandoned(str(tmp_path))
    assert os.path.exists(second.path)
    os.close(second.lock)
    remove_abandoned(str(tmp_path))
    assert {path.name for path in tmp_path.rglob("*")} == {"elsewhere", name.name, f"{name.name}-2", "mine"}


def test_a_tree_of_any_depth_is_removed(repo):
    deep, remove = "d/" * 1200, "import toolkit; toolkit.remove_tree('d')"
    repo.run("bash", "-e", "-c", f"mkdir -p {deep * 2}; ln -s '{repo.root}' {deep}up; chmod a-w {deep}")
    repo.run("bash", "-e", "-c", 'ulimit -Sn 256; "$@"', "-", sys.executable, "-c", remove)
    assert os.listdir(repo.root) == ["pants.toml"]
