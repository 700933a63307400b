"""Read the commands of a CMake file without running it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

Command = tuple[str, tuple[str, ...]]
"""Its name in lower case, and its arguments without their quotes."""

# Whatever is left open runs to the end of the file, so that nothing is scanned twice.
_TOKEN = re.compile(
    r"""
      \#\[(=*)\[.*?(?:\]\1\]|\Z) | (?:\#(?!\[=*\[)[^\n]*\s*)+
    | \[(=*)\[(?P<bracket>.*?)(?:\]\2\]|\Z)
    | "(?P<quoted>(?:[^"\\]+|\\.?)*)"?
    | (?P<word>(?:[^\s()"\#\\]+|\\.?)(?:[^\s()"\#\\]+|\\.?|"[^"\n()\#]*")*)
    | (?P<parenthesis>[()])
    """,
    re.VERBOSE | re.DOTALL,
)
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_MOST_VALUES = 1000


def parse_commands(text: str) -> list[Command]:
    """Every command, whatever condition surrounds it. A file that CMake would refuse gives what can be made out."""
    commands: list[Command] = []
    arguments: list[str] = []
    name, depth = "", 0
    for token in _TOKEN.finditer(text):
        kind = token.lastgroup
        if kind is None:
            continue
        if kind != "parenthesis":
            if depth:
                arguments.append(token[kind].replace("\\\n", ""))
            else:
                name = token[kind].lower()
        elif token[kind] == "(":
            depth += 1
        elif depth:
            depth -= 1
            if not depth:
                commands.append((name, tuple(arguments)))
                name, arguments = "", []
    return [*commands, (name, tuple(arguments))] if depth else commands


def list_items(arguments: Iterable[str], commands: Sequence[Command]) -> list[str]:
    """The items of `;` lists. `${NAME}` stands for every value that `commands` give it; if none, it stays."""
    items: dict[str, None] = {}
    expanded: set[str] = set()
    pending = list(arguments)[::-1]
    while pending and len(expanded) < _MOST_VALUES:
        argument = pending.pop()
        if ";" in argument:
            pending += argument.split(";")[::-1]
        elif (variable := _VARIABLE.fullmatch(argument)) and (values := values_of(variable[1], commands)):
            if argument not in expanded:
                expanded.add(argument)
                pending += values[::-1]
        elif argument.strip():
            items[argument.strip()] = None
    return list(items)


def values_of(variable: str, commands: Sequence[Command]) -> list[str]:
    """What any `set` or `list(APPEND)` puts into `variable`."""
    values: list[str] = []
    for name, arguments in commands:
        if name == "set" and arguments[:1] == (variable,):
            values += until(arguments[1:], ("CACHE", "PARENT_SCOPE"))
        elif name == "list" and arguments[:2] == ("APPEND", variable):
            values += arguments[2:]
    return values


def until(arguments: Sequence[str], keywords: Sequence[str]) -> Sequence[str]:
    return arguments[: next((at for at, word in enumerate(arguments) if word in keywords), None)]
