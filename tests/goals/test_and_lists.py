"""A failure on the left of `&&` fails a step, and all else runs as it does in bash."""

import random
import subprocess

import pytest

from tests.engine.steps import step
from toolkit import shell_fields

COMMANDS = [
    "echo 'a && b; c'",
    'echo "$(echo "x && y"; true && echo z); w" done fi',
    "echo ${HOME:+a;b} `true && echo b; echo c` \\; $'\\'&&;' a#b",
    "cat <<'END' | cat\na && b; it's\nEND\ntrue",
    "cat <<< 'a && b' 2>&1 &> /dev/null",
    "cat <(true && echo a; echo b)",
    "x=(1 2); echo $((1 && 2)) ${x[1]} {1,2}",
    "[[ a && (b || c) ]]",
    "(( 1 << 2 && 1 ))",
    "true # it's && a; comment\ntrue",
    "echo a \\\n b",
    "! false",
]
NESTINGS = [
    "{0} && {1}",
    "{0} &&\n{1} && {0}",
    "{0}; {1}",
    "{0}\n{1}",
    "{{ {0}; }} && {1}",
    "( {0} ); {1}",
    "{{ [ -n '' ] && echo never; {0}; }}",
    "false && echo never || {{ {0}; }}",
    "if false && true; then echo never; else {0}; fi",
    "if {0}; then {1}; fi",
    "for i in 1 2; do {0}; done && {1}",
    "while false && true; do :; done; {0}",
    "case a in b | c) ;; a) {0};; (d) ;; esac",
    "f() {{ {0}\n}}; f && {1}",
    "function g {{ {0}; }}; g",
    "{{ false && true; echo $?; }}; {0}",
    "{{ false && true & wait; }}; {0}",
]


def run(argv):
    done = subprocess.run(argv, capture_output=True, text=True)
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize("seed", range(2))
def test_a_script_in_which_nothing_fails_runs_as_it_is_written(seed):
    rng = random.Random(seed)

    def script(depth):
        return rng.choice(NESTINGS).format(script(depth - 1), script(depth - 1)) if depth else rng.choice(COMMANDS)

    for _ in range(20):
        text = f"{script(3)}\necho end"
        expected = run(["bash", "-e", "-o", "pipefail", "-c", text])
        assert run(shell_fields(text)["argv"]) == expected and expected[1].endswith("end\n"), text
        assert run(shell_fields(f"{text}\nfalse && true\necho hidden")["argv"]) == (1, *expected[1:]), text


@pytest.mark.parametrize(
    "command",
    [
        "cat missing && echo",
        "cat missing && cat <<END\ntext\nEND",
        "for i in 1; do cat missing && echo; done",
        "[ -d . ] && cat missing | sort && for i in 1; do echo; done",
        "if true; then cat missing && echo # why\nfi",
        "case a in a) cat missing && echo;; esac",
        "cat missing && echo\ntrue || exit $?",
        "cat missing && echo; true; echo $? > /dev/null",
    ],
)
def test_a_failure_on_the_left_is_not_hidden(command):
    assert run(shell_fields(f"{command}\necho hidden")["argv"])[:2] == (1, "")


def test_a_step_and_a_test_fail(repo):
    command = "cat missing && echo ok; touch out"
    repo.write({"BUILD": step("t", command, []) + f"test_step(name='check', command={command!r})"})
    assert repo.tk("build", status=1).actions("failed") == ["//:t"]
    assert repo.tk("test", status=1).json["tests"][0]["verdict"] == "failed"
