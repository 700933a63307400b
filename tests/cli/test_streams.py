"""Lost output and exhausted memory give one line, and a status that is not 0."""

import sys

import pytest

from tests.engine.steps import step

PLUGIN = """
import sys
from toolkit import Command, Report, hookimpl

def shout(workspace, options):
    print("x" * 200_000)
    return Report("")

@hookimpl
def tk_commands():
    yield Command("long", "", lambda workspace, options: Report("line\\n" * 40_000))
    yield Command("shout", "", shout)
    yield Command("greedy", "", lambda workspace, options: Report(str(bytes(1 << 40))))
"""


@pytest.fixture
def shell(repo):
    repo.write({"pants.toml": '[tk]\nlocal_plugins = ["p.py"]\n', "p.py": PLUGIN, "BUILD": step("t"), "in": ""})
    define = 'tk() { "$0" -m toolkit "$@"; }'
    return lambda script, status: repo.run("bash", "-c", f"{define}; {script}", sys.executable, status=status)


@pytest.mark.parametrize(
    ("script", "status", "error"),
    [
        ("ulimit -f 64; tk long > ../cut", 1, "stdout: File too large"),
        ("ulimit -f 64; PYTHONUNBUFFERED=1 tk long > ../cut", 1, "stdout: File too large"),
        ("ulimit -f 64; PYTHONUNBUFFERED=1 tk shout > ../cut", 1, "stdout: File too large"),
        ("tk list --json > /dev/full", 1, "stdout: No space left on device"),
        ("PYTHONUNBUFFERED=1 tk build --help > /dev/full", 1, "stdout: No space left on device"),
        ("tk long 1< /dev/null", 1, "stdout: Bad file descriptor"),
        ("tk list >&-", 2, "stdout is closed"),
        ("tk test --changed-files - <&-", 2, "cannot read stdin"),
    ],
)
def test_a_stream_that_fails(repo, shell, script, status, error):
    repo.env["PYTHONUNBUFFERED"] = ""
    (line,) = shell(script, status).stderr.splitlines()
    assert line.startswith(f"error: {error}")


def test_without_stderr_the_result_and_the_status_remain(repo, shell):
    assert shell("tk build --json <&- 2>&-", 0).built == ["//:t"]
    assert "unknown command" in shell("tk nonsense --json 2> /dev/full", 2).json["error"]


def test_a_reader_that_leaves_early_is_no_error_to_print(shell):
    assert shell("set -o pipefail; tk long | head -1", 141).stderr == ""


def test_memory_that_runs_out_is_not_blamed_on_the_plugin(shell):
    (line,) = shell("ulimit -v 1000000; tk greedy", 1).stderr.splitlines()
    assert line.startswith("error: out of memory")


def test_more_jobs_than_there_is_memory_for_threads(repo, shell):
    repo.write({"BUILD": "".join(step(f"s{number}", "sleep 60") for number in range(20))})
    (line,) = shell("ulimit -s 262144 -v 1500000; tk build -j20", 1).stderr.splitlines()
    assert line.startswith("error: out of memory") and "-j" in line
