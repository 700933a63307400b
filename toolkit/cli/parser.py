"""Argument parsing that is alike in every command."""

from __future__ import annotations

import argparse
import re
from typing import Any, NoReturn

from toolkit.errors import TkError, nearest


class Parser(argparse.ArgumentParser):
    """Takes the common flags, at any depth of subcommand, and raises TkError on bad usage."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs.setdefault("formatter_class", argparse.RawDescriptionHelpFormatter)
        super().__init__(*args, **{**kwargs, "allow_abbrev": False})
        common = self.add_argument_group("common options")

        def add(*flags: str, **options: Any) -> None:
            common.add_argument(*flags, default=argparse.SUPPRESS, **options)

        add("-C", dest="directory", metavar="DIR", help="run as if started in DIR")
        add("--json", action="store_true", help="print the result as one JSON object")
        add("-v", "--verbose", action="store_true", help="log more, and show tracebacks of plugins")
        add("--log-format", choices=("text", "json"), help="of the log on stderr")
        add("--disable-plugin", action="append", metavar="NAME", help="leave a plugin out; may be repeated")

    def error(self, message: str) -> NoReturn:
        if unknown := re.match(r"unrecognized arguments: (--[^\s=]+)", message):
            close = nearest(unknown[1], self._flags())
            if close == unknown[1]:
                message += f" ({close} belongs to another subcommand)"
            elif close:
                message += f" (did you mean {close}?)"
        raise TkError(f"{message}; see `{self.prog} --help`")

    def _flags(self) -> list[str]:
        """With those of subcommands, as argparse reports their unknown flags from the top."""
        groups = (action for action in self._actions if isinstance(action, argparse._SubParsersAction))
        below = (flag for group in groups for parser in group.choices.values() for flag in parser._flags())
        return [*self._option_string_actions, *below]


def positive(kind: type[int] | type[float]) -> Any:
    """An argparse type for numbers above zero."""

    def convert(text: str) -> float:
        try:
            if 0 < kind(text) < 1e9:
                return kind(text)
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"{text!r} is not a {'whole ' if kind is int else ''}number above 0")

    return convert


def epilog(example: str) -> str | None:
    return "example:\n" + "\n".join(f"  {line}" for line in example.splitlines()) if example else None
