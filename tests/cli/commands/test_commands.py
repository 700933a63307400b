import json
import os
import pty
import subprocess
import sys

import pytest

from tests.engine.steps import step
from toolkit import Workspace


@pytest.fixture
def chain(repo):
    repo.write({"lib/BUILD": 'files(sources=["*.h"])', "lib/x.h": "", "a/in": "1", "b/in": "2"})
    repo.write({"a/BUILD": step("a", dependencies=["lib"]), "b/BUILD": step("b", "cp in out", dependencies=["a"])})
    return repo


def test_why_and_dry_run_explain_and_change_nothing(chain):
    chain.tk("build")
    chain.append("lib/x.h")
    assert "a:a will be built:\n  lib/x.h changed\n" in chain.tk("why", "b", text=True).stdout
    assert [action.get("would_run") for action in chain.tk("build", "--dry-run").json["actions"]] == [True, True]
    assert chain.read("dist/a/a/out") == "1"
    assert chain.tk("build").built == ["a:a", "b:b"]
    assert "up to date; the reason for its last build: lib/x.h changed" in chain.tk("why", "a", text=True).stdout
    assert chain.tk("build", "a", "--force").built == ["a:a"]


def test_why_counts_many_actions_that_are_up_to_date(chain):
    chain.write({f"many{number}/BUILD": step("m", "> out", []) for number in range(10)})
    chain.tk("build")
    chain.append("b/in")
    counted, *rest = chain.tk("why", text=True).stdout.splitlines()
    assert (counted.partition(";")[0], rest) == ("11 actions are up to date", ["b:b will be built:", "  b/in changed"])


def test_deps(chain):
    assert chain.tk("deps", "b").json["dependencies"] == ["a:a"]
    assert chain.tk("deps", "b", "--transitive").json["dependencies"] == ["a:a", "lib:lib"]
    assert chain.tk("deps", "lib/x.h", "--dependents", "--transitive").json["dependents"] == ["a:a", "b:b"]
    assert '"b:b" -> "a:a";' in chain.tk("deps", "lib", "--dependents", "--dot", text=True).stdout


def test_logs_go_to_stderr_as_json_if_asked(chain):
    outcome = chain.tk("-C", "b", "build", "-v", "--log-format", "json", text=True)
    events = [json.loads(line) for line in outcome.stderr.splitlines()]
    assert [event["action"] for event in events if event.get("status") == "built"] == ["a:a", "b:b"]
    assert "started" in {event["event"] for event in events}
    assert outcome.stdout.startswith("2 actions: 2 built")


@pytest.mark.parametrize("no_color", ["", "1"])
def test_progress_is_live_on_a_terminal_and_plain_elsewhere(repo, no_color):
    repo.write({"BUILD": step("slow", "sleep 0.6; > out", [])})
    assert "\x1b" not in repo.tk("build", text=True).stderr
    reader, writer = pty.openpty()
    env = {**repo.env, "TERM": "xterm-256color", "NO_COLOR": no_color}
    argv = [sys.executable, "-m", "toolkit", "build", "--force"]
    subprocess.run(argv, cwd=repo.root, env=env, stderr=writer, stdout=writer, check=True)
    screen = os.read(reader, 1 << 16).decode(errors="replace")
    os.close(reader), os.close(writer)
    assert "1 running" in screen and "built //:slow" in screen
    assert ("\x1b[32m" in screen) <= (not no_color)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["biuld"], "did you mean 'build'"),
        (["build", "--keep-goin"], "did you mean --keep-going"),
        (["codegen", "cmake", "--standalon"], "did you mean --standalone"),
        (["build", "-j", "0"], "not a whole number above 0"),
        (["-C", "nowhere", "list"], "No such file"),
        (["-C", "..", "build"], "run `tk init`"),
        (["build", "--dist", "."], "holds the workspace"),
    ],
)
def test_bad_usage_is_exit_2_with_one_json_object(repo, arguments, message):
    assert message in repo.tk(*arguments, status=2).json["error"]


def test_some_commands_need_no_workspace(repo):
    (repo.root / "pants.toml").unlink()
    assert repo.tk("chips", "910b3").json["chips"][0]["name"] == "A2"
    assert "cmake_gen" in [plugin["name"] for plugin in repo.tk("plugins").json["plugins"]]
    assert repo.tk("doctor").json["ok"]
    assert os.listdir(repo.root) == []


def test_every_command_has_an_example(repo):
    workspace = Workspace(repo.root)
    commands = workspace.plugins.collect("tk_commands")
    commands += [
        generator.command
        for generator in workspace.plugins.collect("tk_codegen", workspace=workspace)
        if generator.command
    ]
    assert [command.name for command in commands if "tk " not in command.example] == []
    assert "example:\n  tk build" in repo.tk("build", "--help", text=True).stdout


def test_a_closed_pipe_is_quiet(repo):
    repo.write({"BUILD": 'for n in range(9000): files(name=f"a-rather-long-name-{n}")'})
    assert repo.run("bash", "-c", '"$0" -m toolkit list | head -1', sys.executable).stderr == ""
