"""Work out the lists that a CMake file sets, without running it."""

from __future__ import annotations

import posixpath
import re
from dataclasses import dataclass, field

from toolkit import TkError, cmake_calls, located

MAX_CHARACTERS = 1 << 20
"""In one variable, once expanded."""

_OPENERS = ("if", "foreach", "while", "function", "macro")
_READ_ONLY = ("LENGTH", "GET", "FIND", "JOIN", "SUBLIST")
_REFERENCE = re.compile(r"\$\{([^${}]*)\}")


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
