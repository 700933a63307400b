"""Signs of life, live output and `tk log`."""

import json
import os
import pty
import random
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.engine.steps import step, wait_for
from toolkit.log_follower import LogFollower

QUICK_HEARTBEAT = "import toolkit.heartbeat as h; h.SECONDS = 0.05; import toolkit.__main__"


@pytest.fixture
def wait(tmp_path):
    """A command that ends once `watch` has."""
    return f"until [ -e {tmp_path}/go ]; do sleep 0.02; done"


@pytest.fixture
def watch(repo, tmp_path):
    """Start tk, and give a function that returns its stderr so far."""

    @contextmanager
    def start(*arguments):
        path = tmp_path / f"stderr{len(list(tmp_path.glob('stderr*')))}"
        with open(path, "w") as stderr:
            argv = [sys.executable, "-c", QUICK_HEARTBEAT, *arguments]
            tk = subprocess.Popen(argv, cwd=repo.root, env=repo.env, stdout=subprocess.DEVNULL, stderr=stderr)
        try:
            yield lambda: path.read_text(errors="replace")
        finally:
            (tmp_path / "go").touch()
            tk.wait()

    return start


def test_a_long_action_and_a_build_that_waits_for_it_both_show_life(repo, watch, wait):
    command = f"echo '[tk] 1 of 2'; echo '[tk] 2 of 2: 算子'; echo noise; {wait}; touch out"
    repo.write({"BUILD": step("slow", command, [])})
    with watch("build") as first:
        wait_for(lambda: first().count(" s: 2 of 2: 算子\n") > 1)
        assert "[0/1] running //:slow for " in first() and "noise" not in first()
        assert "noise" in repo.tk("log", "slow", text=True).stdout
        with watch("build") as second:
            wait_for(lambda: "still waiting for another tk" in second())


def test_a_terminal_shows_the_status(repo, wait, tmp_path):
    repo.write({"BUILD": step("slow", f"echo '[tk] [bold]linking'; {wait}; touch out", [])})
    reader, writer = pty.openpty()
    argv, env, screen = [sys.executable, "-m", "toolkit", "build"], {**repo.env, "TERM": "xterm"}, bytearray()
    with subprocess.Popen(argv, cwd=repo.root, env=env, stdout=writer, stderr=writer):
        try:
            wait_for(lambda: screen.extend(os.read(reader, 1 << 16)) or b"[bold]linking" in screen)
        finally:
            (tmp_path / "go").touch()
    os.close(reader), os.close(writer)


def test_stream_shows_output_at_once_and_only_once(repo, watch, wait):
    repo.write({"BUILD": step("t", "echo of the run before; touch out", [])})
    repo.tk("build")
    repo.write({"BUILD": step("t", f"echo early; {wait}; printf late >&2; false", [])})
    with watch("build", "--stream") as said:
        wait_for(lambda: "\nearly\n" in said())
    lines = [line for line in said().splitlines() if not line.startswith("[0/1]") and "still working" not in line]
    assert lines[:3] == ["early", "late", "error: //:t failed: exit status 1"] and len(lines) == 4


@pytest.mark.parametrize(("jobs", "prefix"), [(1, ""), (2, "//:{} | ")])
def test_stream_says_whose_a_line_is_when_several_may_run(repo, jobs, prefix):
    repo.write({"BUILD": "".join(step(name, f"seq -f {name}%g 20000; touch out", []) for name in "ab")})
    outcome = repo.tk("build", "--stream", "-j", jobs)
    assert outcome.built == ["//:a", "//:b"]
    for name in "ab":
        start = prefix.format(name) + name
        lines = [line for line in outcome.stderr.splitlines() if line.startswith(start)]
        assert lines == [f"{start}{number}" for number in range(1, 20001)]


PLAN = """
from toolkit import Action, Pool, Test, TestPlan, hookimpl

@hookimpl
def tk_test(request):
    actions = (Action(name=name, argv=("/bin/echo", f"said {name}"), pool=Pool("one")) for name in "ab")
    return TestPlan(list(map(Test, actions)), stream=True)
"""


def test_a_plan_can_stream_and_an_exclusive_pool_needs_no_prefix(repo):
    repo.write({"pants.toml": '[tk]\nlocal_plugins = ["p.py"]\n', "p.py": PLAN})
    assert [line for line in repo.tk("test", "-j2").stderr.splitlines() if "said" in line] == ["said a", "said b"]


def test_stream_keeps_a_json_log_valid(repo):
    repo.write({"BUILD": step("t", r"printf 'a\xff\n'; touch out", [])})
    events = map(json.loads, repo.tk("build", "--stream", "--log-format", "json").stderr.splitlines())
    assert [(event["action"], event["event"]) for event in events if event.get("output")] == [("//:t", "a\ufffd")]


@pytest.mark.parametrize("seed", range(5))
def test_a_follower_gives_each_line_once_however_the_writes_fall(tmp_path, seed):
    dice, path, seen = random.Random(seed), tmp_path / "log", []
    lines = [dice.choice(["", "算子", "[tk] 算子 "]) + str(number) * dice.randrange(3) for number in range(200)]
    data, follower = "\n".join([*lines, "end"]).encode(), LogFollower(str(path))
    with open(path, "wb", buffering=0) as stream:
        while data:
            data = data[stream.write(data[: dice.randrange(1, 40)]) :]
            seen += [line for some in follower.read(to_the_end=not data) for line in some]
    assert seen == [*lines, "end"]
    assert follower.status == [line for line in lines if line.startswith("[tk] ")][-1][5:].strip()


def test_log_finds_an_action_by_any_of_its_names(repo):
    def logs(*arguments):
        return {entry["action"]: entry["text"] for entry in repo.tk("log", *arguments).json["logs"]}

    assert "no logs" in repo.tk("log", text=True).stdout
    steps = step("add", "printf $TK_CHIP; touch out", [], chips=["A2", "A3"]) + step("add_算子", "echo oops; false", [])
    repo.write({"ops/BUILD": steps})
    repo.tk("build", "--keep-going", status=1)
    both = {"ops:add (A2)": "A2", "ops:add (A3)": "A3"}
    assert logs("add") == logs("ops:add") == both
    assert logs("add", "--chip", "910_93") == logs("ops:add", "(A3)") == {"ops:add (A3)": "A3"}
    assert logs("D_算") == {"ops:add_算子": "oops\n"}
    assert repo.tk("log", "add", text=True).stdout == "==> ops:add (A2) <==\nA2\n==> ops:add (A3) <==\nA3\n"
    assert repo.tk("log", "ops:add (A2)", text=True).stdout == "A2"
    assert len(repo.tk("log").json["logs"]) == 3
    assert "did you mean 'add'" in repo.tk("log", "addd", status=2).stderr
    repo.tk("clean")
    assert "no log of 'add'" in repo.tk("log", "add", status=2).stderr


@pytest.mark.parametrize("hook", ["tk_build(target)", "tk_build_finished()"])
def test_a_slow_hook_shows_life_and_the_next_build_does_not_repeat_that(repo, watch, wait, hook):
    plugin = f"import os, toolkit\nTK_TRACKS_READS = True\n@toolkit.hookimpl\ndef {hook}: os.system({wait!r})"
    repo.write({"pants.toml": '[tk]\nlocal_plugins = ["p.py"]', "p.py": plugin, "BUILD": step("a", "> out", [])})
    with watch("build") as stderr:
        wait_for(lambda: stderr().count("tk build is still working after") > 3)
    assert "still working" not in repo.tk("build", text=True).stderr
