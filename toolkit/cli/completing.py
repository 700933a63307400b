"""What may come next on a command line. argcomplete reads it off the real parsers."""

from __future__ import annotations

import os
from argparse import Action
from dataclasses import dataclass
from itertools import pairwise

from argcomplete import autocomplete, split_line
from argcomplete.completers import BaseCompleter, FilesCompleter

from toolkit.cli.dispatch import command_parser
from toolkit.cli.parser import Parser
from toolkit.workspace.plugins.manager import CORE
from toolkit.workspace.workspace import Workspace


def complete() -> None:
    """Answer the shell, in the way of argcomplete, and exit."""
    before = split_line(os.environ["COMP_LINE"], int(os.environ["COMP_POINT"]))[3][1:]
    folders = [value for flag, value in pairwise(before) if flag == "-C"]
    workspace = Workspace(os.path.expanduser(folders[-1]) if folders else ".")
    parser = Parser(prog="tk")
    parser.add_argument("--version", action="store_true", help="show tk's version")
    commands, subparsers = workspace.plugins.commands(), parser.add_subparsers()
    for name, command in commands.items():
        if name in before or name == command.name:  # Only the one in hand is imported.
            own = [command_parser(workspace, command)] if name in before else []
            subparsers.add_parser(name, help=command.summary, parents=own, conflict_handler="resolve")
    autocomplete(parser, always_complete_options=False, default_completer=_Values(workspace))


@dataclass
class _Values(BaseCompleter):
    workspace: Workspace

    def __call__(self, *, prefix: str, action: Action, **_: object) -> dict[str, str]:
        """Words, each with a description."""
        workspace = self.workspace
        if action.dest == "chip":
            listed = prefix[: prefix.rfind(",") + 1]
            return {listed + chip.name: chip.family for chip in workspace.chips}
        if action.dest == "disable_plugin":
            return {plugin.name: plugin.package for plugin in workspace.plugins.known if plugin.name != CORE}
        if action.metavar == "SPEC" and workspace.exists:
            ops = {op.id: "op" for op in workspace.ops.values() if op.directory}
            return {target.address: target.type_name for target in workspace.targets} | ops
        return dict.fromkeys(FilesCompleter()(prefix), "") if action.option_strings or prefix else {}
