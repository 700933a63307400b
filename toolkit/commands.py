"""What a command is, and what it hands back."""

from __future__ import annotations

from argparse import SUPPRESS, Action
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from inspect import signature
from typing import TYPE_CHECKING, NoReturn

from toolkit.errors import TkError

if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace

    from toolkit.workspace.workspace import Workspace


@dataclass(frozen=True)
class Report:
    """A command's result. The core prints `text`, or `data` under `--json`, and exits 1 unless `ok`."""

    text: str = ""
    data: Mapping[str, object] = field(default_factory=dict)
    ok: bool = True
    error: str = ""
    """Bad input that spoiled only part of the result. The core prints the rest, logs this, and exits 2."""
    status: int = 0
    """The exit status in place of 1, for a command that passes on another's."""


@dataclass(frozen=True)
class Command:
    """`tk NAME`. The core adds `--json`, `-v` and the other common flags; `example` ends its `--help`."""

    name: str
    summary: str
    run: Callable[[Workspace, Namespace], Report]
    add_arguments: Callable[..., object] | None = None
    """Takes the `ArgumentParser`; and the workspace too, if it has a parameter named `workspace`."""
    example: str = ""
    aliases: tuple[str, ...] = ()

    @staticmethod
    def from_module(
        name: str, summary: str, module: str, *, example: str = "", aliases: tuple[str, ...] = ()
    ) -> Command:
        """A command made of the `run` and `add_arguments` of a module, which is imported only if used."""
        return Command(
            name,
            summary,
            run=lambda workspace, options: import_module(module).run(workspace, options),
            add_arguments=lambda parser, workspace=None: add_arguments(
                import_module(module).add_arguments, parser, workspace
            ),
            example=example,
            aliases=aliases,
        )


def add_arguments(function: Callable[..., object], parser: ArgumentParser, workspace: Workspace | None) -> None:
    """Call the `add_arguments` of a command."""
    if "workspace" in signature(function).parameters:
        function(parser, workspace=workspace)
    else:
        function(parser)


def answer_script_flags(parser: ArgumentParser, answers: Mapping[str, str]) -> None:
    """Users type the flags of build.sh from habit. Each of these becomes an error that says what to do instead."""

    class Answer(Action):
        def __call__(self, parser: object, options: object, value: object, flag: str | None = None) -> NoReturn:
            raise TkError(f"{flag} is a flag of build.sh; {answers[flag or '']}")

    parser.add_argument(*answers, action=Answer, nargs="?", dest=SUPPRESS, help=SUPPRESS)
