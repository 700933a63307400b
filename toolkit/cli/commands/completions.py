"""What may come next on a command line. argcomplete reads it off the real parsers."""

from __future__ import annotations

import os
import shlex
from argparse import Action
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from argcomplete import CompletionFinder
from argcomplete.completers import BaseCompleter

from toolkit.cli.dispatch import command_parser
from toolkit.cli.parser import Parser
from toolkit.workspace.plugins.manager import HOST
from toolkit.workspace.workspace import Workspace

Offers = dict[str, str]
"""Words, each with a description."""


def offers(workspace: Workspace, before: Sequence[str], current: str) -> Offers:
    """The words that begin with `current` and may follow `tk BEFORE...`. With none, the shell offers files."""
    if folders := [value for flag, value in pairwise(before) if flag == "-C"]:
        workspace = Workspace(os.path.expanduser(folders[-1]))
    parser = Parser(prog="tk")
    parser.add_argument("--version", action="store_true", help="show tk's version")
    commands, subparsers = workspace.plugins.commands(), parser.add_subparsers()
    words = [word for word in before if word != "help"]
    for name, command in commands.items():
        if name in words or name == command.name:  # Only the one in hand is imported.
            own = [command_parser(workspace, command)] if name in words else []
            subparsers.add_parser(name, help=command.summary, parents=own, conflict_handler="resolve")
    mistyped = set(words) if commands.keys().isdisjoint(words) else set()
    for word in mistyped:  # After one of these, there is nothing to offer.
        subparsers.add_parser(word)
    finder = _Finder(parser, always_complete_options=False, default_completer=_Values(workspace))
    finder.rl_complete(f"{shlex.join(words)} {current and shlex.quote(current)}", 0)
    found = {word: about for word, about in finder.get_display_completions().items() if word not in mistyped}
    return {word: about for word, about in found.items() if word.startswith(current) and word.isprintable()}


class _Finder(CompletionFinder):
    def quote_completions(self, completions: list[str], *_: object, **__: object) -> list[str]:
        return completions  # `tk completion` quotes them for the shell that asks.


@dataclass
class _Values(BaseCompleter):
    workspace: Workspace

    def __call__(self, *, prefix: str, action: Action, **_: object) -> Offers:
        workspace = self.workspace
        if action.dest == "chip":
            listed = prefix[: prefix.rfind(",") + 1]
            return {listed + chip.name: chip.family for chip in workspace.chips}
        if action.dest == "disable_plugin":
            return {plugin.name: plugin.package for plugin in workspace.plugins.known if plugin.name != HOST}
        if action.metavar == "SPEC" and workspace.exists:
            ops = {op.id: "op" for op in workspace.ops.values() if op.directory}
            return {target.address: target.type_name for target in workspace.targets} | ops
        return {}
