"""What a CMake file may put into its lists, under any condition."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from toolkit import cmake_calls

Command = tuple[str, tuple[str, ...]]
"""Its name in lower case, and its arguments without their quotes."""

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_MOST_VALUES = 1000


def parse_commands(text: str) -> list[Command]:
    """Every command, whatever condition surrounds it. A file that CMake would refuse gives what can be made out."""
    return [(call.name, call.arguments) for call in cmake_calls(text)]  # Plain tuples, which the index can store.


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
