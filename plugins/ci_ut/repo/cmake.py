"""What a CMake file may put into its lists, and which of its commands may run for a SoC."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby

from toolkit import cmake_calls

Command = tuple[str, tuple[str, ...]]
"""Its name in lower case, and its arguments without their quotes."""

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_MOST_VALUES = 1000
_HERE = re.compile(r"\$\{CMAKE_CURRENT_(?:SOURCE|LIST)_DIR\}")
_ROOT = re.compile(r"\$\{(?:PROJECT_SOURCE|CMAKE_SOURCE|OPS_[A-Z]+)_DIR\}")

SOC_VARIABLE = "ASCEND_COMPUTE_UNIT"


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


def list_values(arguments: Iterable[str], commands: Sequence[Command]) -> list[str]:
    """As `list_items`, one level deep and with repeats, for lists that are paired by position."""
    variables = ((argument, _VARIABLE.fullmatch(argument)) for argument in arguments)
    values = (value for argument, name in variables for value in (values_of(name[1], commands) if name else [argument]))
    return [item for value in values for item in value.split(";")]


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


def after(keyword: str, arguments: Sequence[str], keywords: Sequence[str]) -> Sequence[str]:
    """The values of one keyword of a call."""
    return until(arguments[arguments.index(keyword) + 1 :], keywords) if keyword in arguments else ()


def here(path: str) -> str:
    """A path that starts at the CMake file's own folder, as a relative one."""
    return _HERE.sub(".", path)


def paths(arguments: Iterable[str], commands: Sequence[Command], folder: str) -> list[str]:
    """The paths and globs in the checkout that a file in `folder` spells from a variable such as its own folder's."""
    found: dict[str, None] = {}
    pending = [part for item in list_items(arguments, commands) for part in item.replace(",", " ").split()]
    for item in pending:
        item = item.removeprefix("-I")
        if start := _HERE.match(item) or _ROOT.match(item):
            path = posixpath.normpath(f"{folder if start.re is _HERE else '.'}/{item[start.end() :]}")
            if not path.startswith(("../", "/")):
                found[_VARIABLE.sub("*", path)] = None
        elif (start := _VARIABLE.match(item)) and len(pending) < _MOST_VALUES:
            pending += [value + item[start.end() :] for value in values_of(start[1], commands)]
    return list(found)


def reached(commands: Sequence[Command], soc: str) -> Iterator[Command]:
    """The commands, less those under an `if` that surely rules out `soc`."""
    items_of = cache(lambda variable: list_items([f"${{{variable}}}"], commands))
    branches = [(True, False)]  # Whether this branch may run, and whether an earlier one surely does.
    for name, arguments in commands:
        if name == "if" or (name in ("elseif", "else") and len(branches) > 1):
            taken = branches.pop()[1] if name != "if" else False
            holds = True if name == "else" else _holds(arguments, items_of, soc)
            branches.append((branches[-1][0] and not taken and holds is not False, taken or holds is True))
        elif name == "endif" and len(branches) > 1:
            branches.pop()
        elif branches[-1][0]:
            yield name, arguments


def _holds(condition: Sequence[str], items_of: Callable[[str], list[str]], soc: str) -> bool | None:
    """None if the SoC does not decide it. Parentheses are lost in parsing, so a mix of operators is not judged."""
    operators = {"AND", "OR"}.intersection(condition)
    if not operators:
        return _compares(condition, items_of, soc)
    if "NOT" in condition or len(operators) > 1:
        return None
    terms = (list(words) for is_operator, words in groupby(condition, operators.__contains__) if not is_operator)
    answers, deciding = {_compares(term, items_of, soc) for term in terms}, "OR" in operators
    return deciding if deciding in answers else None if None in answers else not deciding


def _compares(condition: Sequence[str], items_of: Callable[[str], list[str]], soc: str) -> bool | None:
    negated = bool(condition) and condition[0] == "NOT"
    words = [soc if word.strip("${}") == SOC_VARIABLE else word for word in condition[negated:]]
    if len(words) != 3 or words == list(condition[negated:]) or any("$" in word for word in words):
        return None
    left, operator, right = words
    if operator == "IN_LIST" and right != soc:
        items = items_of(right)
        return None if any("$" in item for item in items) else (left in items) != negated
    if operator == "MATCHES" and right.isalnum():
        return (right in left) != negated
    return (left == right) != negated if operator in ("STREQUAL", "IN_LIST") else None
