"""What may come next on a command line, read off the real parsers."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence
from itertools import pairwise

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
    position = _Position(workspace)
    for word in before:
        position.advance(word)
    found = position.offers(current)
    return {word: about for word, about in found.items() if word.startswith(current) and word.isprintable()}


class _Position:
    """Where the words so far have led."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._commands = workspace.plugins.commands()
        self._parser: argparse.ArgumentParser = Parser(prog="tk")
        self._parser.add_argument("--version", action="store_true", help="show tk's version")
        self._positionals: list[argparse.Action] | None = None
        """Those that are still open; None before the command."""
        self._awaiting: argparse.Action | None = None
        """The flag whose value comes next."""

    def advance(self, word: str) -> None:
        if self._awaiting:
            self._awaiting = None
        elif word.startswith("-") and word != "-":
            flag = self._parser._option_string_actions.get(word)
            self._awaiting = flag if flag and flag.nargs != 0 else None
        elif self._positionals is None:
            if command := self._commands.get(word):
                self._enter(command_parser(self._workspace, command))
            elif word != "help":
                self._positionals = []
        elif self._positionals:
            first = self._positionals[0]
            if isinstance(first, argparse._SubParsersAction) and word in first.choices:
                self._enter(first.choices[word])
            elif first.nargs not in ("*", "+"):
                del self._positionals[0]

    def offers(self, current: str) -> Offers:
        flags = self._parser._option_string_actions
        name, equals, value = current.partition("=")
        if self._awaiting:
            return self._values(self._awaiting, current)
        if equals and name in flags:
            return {f"{name}={word}": about for word, about in self._values(flags[name], value).items()}
        if current.startswith("-"):
            return {name: flag.help or "" for name, flag in flags.items() if flag.help != argparse.SUPPRESS}
        if self._positionals is None:
            return {command.name: command.summary for command in self._commands.values()}
        return self._values(self._positionals[0], current) if self._positionals else {}

    def _enter(self, parser: argparse.ArgumentParser) -> None:
        self._parser = parser
        self._positionals = [action for action in parser._actions if not action.option_strings]

    def _values(self, action: argparse.Action, current: str) -> Offers:
        workspace = self._workspace
        if isinstance(action, argparse._SubParsersAction):
            return {choice.dest: choice.help or "" for choice in action._choices_actions}
        if action.choices:
            return dict.fromkeys(map(str, action.choices), "")
        if action.dest == "chip":
            listed = current[: current.rfind(",") + 1]
            return {listed + chip.name: chip.family for chip in workspace.chips}
        if action.dest == "disable_plugin":
            return {plugin.name: plugin.package for plugin in workspace.plugins.known if plugin.name != HOST}
        if action.metavar == "SPEC" and workspace.exists:
            ops = {op.id: "op" for op in workspace.ops.values() if op.directory}
            return {target.address: target.type_name for target in workspace.targets} | ops
        return {}
