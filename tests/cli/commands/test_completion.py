"""Completion, by pressing Tab in real shells."""

import os
import pty
import select
import shutil
import subprocess

import pytest

PLUGIN = """
    from toolkit import Command, Report, hookimpl

    def add_arguments(parser):
        parser.add_argument("--flavour", choices=["sweet", "sour"])
        parser.add_subparsers().add_parser("deeper", help="a subcommand").add_argument("--bottom")

    @hookimpl
    def tk_commands():
        yield Command("zest", "from a plugin", lambda workspace, options: Report(), add_arguments)
"""
FILES = {
    "pants.toml": '[tk]\nlocal_plugins = ["zest.py"]',
    "zest.py": PLUGIN,
    "ops/add/BUILD": 'files(name="kernel")\nfiles(name="with $(touch x) space")',
    "timeline.json": "",
}
TYPED = {
    "ze": "zest",
    "zest --fl": "zest --flavour",
    "zest --flavour=sw": "zest --flavour=sweet",
    "build --chip A2,310": "build --chip A2,310P",
    "build ops/add:k": "build ops/add:kernel",
    "build ops/add:w": "build ops/add:with $(touch x) space",
    "build --trace timel": "build --trace timeline.json",
}

SHELLS = {
    "bash": (["bash", "--norc", "-i"], "source <(tk completion bash)"),
    "zsh": (["zsh", "-f", "-i"], "autoload compinit; compinit -u -D; source <(tk completion zsh)"),
    "fish": (["fish", "--no-config", "--private", "-i"], "tk completion fish | source"),
}
# Stands in for `tk` when the finished line is run.
RECORDER = """\
    #!/bin/sh
    if [ "$1" = completion ] || [ -n "$_ARGCOMPLETE" ]; then exec {tk} "$@"; fi
    echo "$*" >> called.txt
    echo recorded-$((6 * 7))
"""


def type_line(terminal, keys, until):
    os.write(terminal, keys.encode())
    seen = b""
    while until.encode() not in seen:
        assert select.select([terminal], [], [], 60)[0], seen
        seen += os.read(terminal, 4096)


@pytest.mark.slow
@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes(repo, shell):
    if shell != "bash" and not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    argv, load = SHELLS[shell]
    repo.write({**FILES, "bin/tk": RECORDER.format(tk=shutil.which("tk", path=repo.env["PATH"]))})
    env = {**repo.env, "PATH": f"{repo.root}/bin:{repo.env['PATH']}", "HOME": str(repo.cache), "TERM": "dumb"}
    repo.cache.mkdir()
    terminal, device = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), device)
    with subprocess.Popen(["setsid", "--ctty", *argv], cwd=repo.root, env=env, **streams) as process:
        try:
            type_line(terminal, f"{load}; tk ready\n", "recorded-42")
            for typed in TYPED:
                type_line(terminal, f"tk {typed}\t\n", "recorded-42")
        finally:
            process.kill()
            os.close(device)
            os.close(terminal)
    assert repo.read("called.txt").splitlines() == ["ready", *TYPED.values()]
    assert not (repo.root / "x").exists()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("--json ze", ["zest"]),
        ("zest --flavour s", ["sweet", "sour"]),
        ("zest --flavour sour ", ["deeper"]),
        ("zest deeper --b", ["--bottom"]),
        ("cache ", ["size", "prune"]),
        ("cache prune ", []),
        ("list --disable-plugin z", ["zest"]),
        ("list 'ops/add:with $", ["ops/add:with $(touch x) space"]),
        ("build --chip A2 --chi", ["--chip"]),
    ],
)
def test_offers(repo, line, expected):
    repo.write(FILES)
    assert offers(repo, line) == expected


def test_offers_follow_the_directory_flag(repo):
    repo.write(FILES)
    assert offers(repo, f"-C {repo.root} ze", cwd="..") == ["zest"]


def offers(repo, line, cwd=""):
    answer = repo.root.with_name("offers")
    repo.env |= {"COMP_LINE": f"tk {line}", "COMP_POINT": str(len(line) + 3), "_ARGCOMPLETE": "1"}
    repo.env |= {"_ARGCOMPLETE_SHELL": "fish", "_ARGCOMPLETE_STDOUT_FILENAME": str(answer)}
    repo.tk(text=True, cwd=cwd)
    return [word.rstrip() for word in answer.read_text().split("\v") if word]
