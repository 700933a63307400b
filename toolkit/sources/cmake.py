"""Work out a CMake file's variables without running it, in two ways.

`read_lists` says what a list *does* hold: it follows the file line by line, and sets aside what depends on a condition.
The other functions say what a list *may* hold: every branch counts, unless it surely rules out a SoC.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby

from toolkit.engine.facts import FileReader
from toolkit.errors import TkError, located
from toolkit.sources.cmake_calls import cmake_calls

Command = tuple[str, tuple[str, ...]]
"""Its name in lower case, and its arguments without their quotes."""

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_MOST_VALUES = 1000
_HERE = re.compile(r"\$\{CMAKE_CURRENT_(?:SOURCE|LIST)_DIR\}")
_ROOT = re.compile(r"\$\{(?:PROJECT_SOURCE|CMAKE_SOURCE|OPS_[A-Z]+)_DIR\}")

SOC_VARIABLE = "ASCEND_COMPUTE_UNIT"
MAX_CHARACTERS = 1 << 20
"""In one variable, once expanded."""

_OPENERS = ("if", "foreach", "while", "function", "macro")
_READ_ONLY = ("LENGTH", "GET", "FIND", "JOIN", "SUBLIST")
_REFERENCE = re.compile(r"\$\{([^${}]*)\}")


@FileReader
def read_commands(text: str) -> list[Command]:
    """Every command, whatever condition surrounds it. A file that CMake would refuse gives what can be made out."""
    return [(call.name, call.arguments) for call in cmake_calls(text)]


@FileReader
def read_called(text: str) -> list[str]:
    """The names of the commands, even of those in a comment."""
    return sorted({name.lower() for name in re.findall(r"\b(\w+)\s*\(", text)})


def list_items(arguments: Iterable[str], commands: Sequence[Command]) -> list[str]:
    """The items of `;` lists. `${NAME}` stands for every value that `commands` give it; if none, it stays."""
    items: dict[str, None] = {}
    expanded: set[str] = set()
    values_by_name = cache(lambda name: values_of(name, commands))
    pending = list(arguments)[::-1]
    while pending and len(expanded) < _MOST_VALUES:
        argument = pending.pop()
        if ";" in argument:
            pending += argument.split(";")[::-1]
        elif (variable := _VARIABLE.fullmatch(argument)) and (values := values_by_name(variable[1])):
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


def is_true(value: str) -> bool:
    return value.strip().upper() not in ("", "0", "OFF", "NO", "FALSE", "N", "IGNORE", "NOTFOUND")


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


@dataclass
class Lists:
    values: dict[str, list[str]] = field(default_factory=dict)
    conditional: dict[str, list[tuple[int, list[str]]]] = field(default_factory=dict)
    """Lines and arguments of changes made inside an `if`, a loop or a function. They are not applied."""


def read_lists(text: str, source: str) -> Lists:
    """Follow `set` and `list`. The source folder is `.`, and an unknown variable stays as `${name}`."""
    lists = Lists({f"{prefix}_DIR": ["."] for prefix in ("CMAKE_CURRENT_SOURCE", "CMAKE_SOURCE", "CMAKE_CURRENT_LIST")})
    depth = 0
    for call in cmake_calls(text, source):
        depth += (call.name in _OPENERS) - (call.name.removeprefix("end") in _OPENERS and call.name not in _OPENERS)
        if call.name not in ("set", "list"):
            continue
        with located(f"{source}:{call.line}"):
            words = [item for word in call.arguments for item in _expand(word, lists.values).split(";") if item]
        verb, *rest = ["SET", *words] if call.name == "set" else words or [""]
        if verb in _READ_ONLY:
            continue
        if rest and depth > 0:
            lists.conditional.setdefault(rest[0], []).append((call.line, rest[1:]))
        elif rest:
            _apply(lists, verb, rest[0], rest[1:], call.line)
            if sum(map(len, lists.values.get(rest[0], ()))) > MAX_CHARACTERS:
                raise TkError(f"{source}:{call.line}: {rest[0]} is longer than {MAX_CHARACTERS} characters")
    return lists


def _apply(lists: Lists, verb: str, name: str, items: list[str], line: int) -> None:
    old, given = lists.values.get(name, []), set(items)
    changed = {
        "SET": lambda: items[: items.index("CACHE")] if "CACHE" in items else items,
        "APPEND": lambda: old + items,
        "PREPEND": lambda: items + old,
        "REMOVE_ITEM": lambda: [item for item in old if item not in given],
        "REMOVE_DUPLICATES": lambda: list(dict.fromkeys(old)),
        "SORT": lambda: sorted(old),
    }
    if verb in changed:
        lists.values[name] = changed[verb]()
    else:
        lists.conditional.setdefault(name, []).append((line, items))


def _expand(word: str, values: dict[str, list[str]]) -> str:
    size = 0

    def value_of(match: re.Match[str]) -> str:
        nonlocal size
        value = ";".join(values[match[1]]) if match[1] in values else match[0]
        size += len(value)
        if size > MAX_CHARACTERS:
            raise TkError(f"an argument expands to more than {MAX_CHARACTERS} characters")
        return value

    return _REFERENCE.sub(value_of, word)


def from_root(item: str) -> str:
    """A path that starts with the source folder's variable, or is relative, as one from the workspace root."""
    path = posixpath.normpath(re.sub(r"^\$\{\w*SOURCE_DIR\}", ".", item))
    if "${" in path or f"{path}/".startswith(("/", "../")):
        raise TkError(f"cannot tell where {item!r} is; write it as a path from the root")
    return path
