"""Each failure is reported, and leaves a correct next build."""

import os
import shutil
import signal
import sys
from pathlib import Path

import pytest

from tests.engine.steps import in_namespace, is_running, step, wait_for


@pytest.fixture
def gate(repo, tmp_path):
    """A step that announces its pid, then waits until the returned folder holds `go`."""
    folder = repo.cache / "gate"  # Anywhere else, it would be an input that changes during the run.
    folder.mkdir(parents=True)
    repo.env["TMPDIR"] = str(tmp_path / "tmp")
    os.mkdir(repo.env["TMPDIR"])
    wait = f"(trap '' TERM INT; echo $BASHPID >> {folder}/pids; until [ -e {folder}/go ]; do sleep 0.02; done)"
    repo.write({"BUILD": step("t", f"{wait}; cat in > out"), "in": "old"})
    return folder


def started(gate):
    wait_for(lambda: (gate / "pids").exists() and (gate / "pids").read_text().endswith("\n"))
    return int((gate / "pids").read_text().split()[0])


def test_an_edit_during_the_build(repo, gate):
    build = repo.start("build")
    started(gate)
    repo.write({"in": "new"})
    (gate / "go").touch()
    build.communicate()
    assert repo.tk("build").built == ["//:t"]
    assert repo.read("dist/t/out") == "new"


def test_an_edit_between_hashing_and_copying_does_not_poison_the_cache(repo):
    editor = step("editor", f"sleep 0.3; printf new > '{repo.root}/in'; touch out", [])
    repo.write({"BUILD": editor + step("t"), "in": "old"})
    repo.tk("build", "-j", 1)
    repo.write({"in": "old"})
    repo.tk("build", "-j", 1)
    assert repo.read("dist/t/out") == "old"


def test_two_builds_at_once_run_the_action_once(repo, gate):
    first = repo.start("build")
    started(gate)
    second = repo.start("build")
    assert "waiting for another tk" in second.stderr.readline()
    (gate / "go").touch()
    assert "1 built" in first.communicate()[0]
    assert "1 up to date" in second.communicate()[0]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_process_and_no_sandbox(repo, gate, number):
    build = repo.start("build", "--json")
    child = started(gate)
    build.send_signal(number)
    assert '"error": "interrupted"' in build.communicate()[0]
    assert build.returncode == 130
    wait_for(lambda: not is_running(child))
    assert os.listdir(repo.env["TMPDIR"]) == []
    (gate / "go").touch()
    assert repo.tk("build").built == ["//:t"]


def test_after_sigkill_the_next_build_cleans_up(repo, gate):
    build = repo.start("build")
    orphan = started(gate)
    build.kill()
    build.communicate()
    repo.write({"BUILD": step("t")})
    assert repo.tk("build").built == ["//:t"]
    wait_for(lambda: not is_running(orphan))
    assert os.listdir(repo.env["TMPDIR"]) == []


@pytest.mark.parametrize("launcher", ["", "setsid"])
def test_a_background_process_neither_blocks_nor_survives(repo, launcher):
    repo.write({"BUILD": step("t", f"{launcher} sleep 600 & echo $! > out; sleep 0.1", [])})
    repo.tk("build")
    wait_for(lambda: not is_running(int(repo.read("dist/t/out"))))


def test_a_timeout(repo, gate):
    assert repo.tk("build", "--timeout", 0.2, status=1).json["actions"][0]["error"] == "timed out after 0.2 s"
    (gate / "go").touch()
    assert repo.tk("build").built == ["//:t"]


@pytest.mark.parametrize(
    ("command", "error"),
    [
        ("true", "output out is missing or empty"),
        ("mkdir -p out/deep", "output out is missing or empty"),
        ("touch out; exit 3", "exit status 3"),
        ("touch out; kill -SEGV $$", "killed by signal 11"),
        ("ln -s /etc/hostname out", "outside the outputs"),
        ("mkdir out; ln -s .. out/a; ln -s a/.. out/b", "outside the outputs"),
        ("mkfifo out", "pipe, socket or device"),
    ],
)
def test_a_bad_result_fails_removes_the_old_output_and_is_not_cached(repo, command, error):
    repo.write({"BUILD": step("t", sources=["*"]), "in": "good", "out": "left by a run in place"})
    repo.tk("build")
    repo.write({"BUILD": step("t", command, ["*"])})
    for _ in range(2):
        assert error in repo.tk("build", status=1).json["actions"][0]["error"]
    assert not (repo.root / "dist/t").exists()


@pytest.mark.parametrize("output", ["../out", "/tmp/out", "a/../../out", "."])
def test_an_output_path_that_leaves_its_folder(repo, output):
    repo.write({"a/BUILD": "\n" + "# first\n" + step("t", "true", [], [output])})
    assert "a/BUILD:2: a:t: the output" in repo.tk("build", status=2).json["error"]


def test_a_dependency_cycle(repo):
    repo.write({"BUILD": step("a", dependencies=[":b"]) + step("b", dependencies=[":a"]), "in": ""})
    assert "dependency cycle: //:a -> //:b -> //:a" in repo.tk("build", status=2).json["error"]


def test_a_failure_stops_the_build_unless_it_is_to_keep_going(repo):
    steps = step("bad", "echo oops; false") + step("after", dependencies=[":bad"]) + step("other")
    repo.write({"BUILD": steps, "in": ""})
    assert repo.tk("build", "-j", 1, status=1).actions("skipped") == ["//:after", "//:other"]
    outcome = repo.tk("build", "-j", 1, "--keep-going", "--keep-sandbox", status=1)
    assert (outcome.built, outcome.actions("skipped")) == (["//:other"], ["//:after"])
    failed = outcome.json["actions"][0]
    assert Path(failed["log"]).read_text() == "oops\n"
    assert repo.run(f"{failed['sandbox']}/tk-rerun.sh", status=1).stdout == "oops\n"
    shutil.rmtree(Path(failed["sandbox"]).parent)


@pytest.mark.parametrize("full", ["cache", "repo/dist", "repo/.tk", "tmp"])
def test_a_full_disk(repo, tmp_path, full):
    repo.write({"BUILD": step("t", "echo log; cat in > out"), "in": "x" * 300_000})
    repo.env["TMPDIR"] = str(tmp_path / "tmp")
    for folder in ("tmp", full):
        (tmp_path / folder).mkdir(exist_ok=True)
    script = """
        mount -t tmpfs -o size=64k none "$1"
        cat /dev/zero > "$1/filler" 2> /dev/null
        "$0" -m toolkit build; echo "status $?"
        rm "$1/filler"; mount -o remount,size=8m "$1"
        "$0" -m toolkit build && cmp in dist/t/out
    """
    outcome = repo.run(*in_namespace("--map-root-user"), "bash", "-c", script, sys.executable, tmp_path / full)
    assert "status 1" in outcome.stdout or "status 2" in outcome.stdout
    assert any(
        "No space left on device" in line and str(tmp_path / full) in line for line in outcome.stderr.split("\n")
    )
    assert "Traceback" not in outcome.stderr


def test_read_only_folders_as_an_ordinary_user(repo, tmp_path):
    repo.env["TMPDIR"] = str(tmp_path / "tmp")
    os.mkdir(repo.env["TMPDIR"])
    repo.write({"BUILD": step("t", "mkdir -p out/a; cp in out/a; chmod 0 out/a/in; chmod 550 out/a out"), "in": "1"})
    as_user = () if os.getuid() else in_namespace("--map-user=1000", "--map-group=1000")
    tk = (*as_user, sys.executable, "-m", "toolkit")
    repo.run(*tk, "build")
    repo.run("chmod", "-R", "a-w", "dist")
    repo.run(*as_user, "touch", "dist/t/proof", status=1)
    repo.write({"in": "2"})
    repo.run(*tk, "build")
    assert repo.read("dist/t/out/a/in") == "2"
    assert os.listdir(repo.env["TMPDIR"]) == []
    repo.run("chmod", "-R", "a-w", "dist")
    repo.run(*tk, "clean")
    assert not (repo.root / "dist/t").exists()
