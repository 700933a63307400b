"""`tk completion SHELL`. The script asks tk at each Tab, so it knows the plugins and targets of every workspace."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from argcomplete.shell_integration import shellcode

from toolkit.commands import Report
from toolkit.workspace.workspace import Workspace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("shell", type=str.lower, choices=("bash", "zsh", "fish"))


def run(workspace: Workspace, options: Namespace) -> Report:
    script = shellcode(["tk"], shell=options.shell)
    return Report(script, {"script": script})
