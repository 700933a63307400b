"""Read the calls of a CMake file. Ascend repositories keep their op lists, categories and test cases there."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from toolkit.errors import TkError

_MAKE_VARIABLE = r"\$\([A-Za-z0-9_]*\)"
_PIECE = rf"""{_MAKE_VARIABLE}|[^ \t\r\n()"\#\\$]+|\$|\\.?"""  # To CMake, U+3000 and its like are no spaces.
# Whatever is left open runs to the end of the file, so that nothing is scanned twice.
_TOKEN = re.compile(
    rf"""
      \#\[(=*)\[.*?(?:\]\1\]|\Z) | (?:\#(?!\[=*\[)[^\n]*[ \t\r\n]*)+
    | \[(=*)\[\n?(?P<bracket>.*?)(?:\]\2\]|\Z)
    | "(?P<quoted>(?:[^"\\]+|\\.?)*)"?
    | (?P<word>(?:{_PIECE})(?:{_PIECE}|"(?:{_MAKE_VARIABLE}|[^"\n()\#])*")*)
    | (?P<parenthesis>[()])
    """,
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": "", ";": "\\;"}


class CMakeCall(NamedTuple):
    name: str
    """In lower case, as CMake ignores case here."""
    arguments: tuple[str, ...]
    """Without their quotes and escapes. Variables are not expanded."""
    line: int


def cmake_calls(text: str, source: str | None = None) -> Iterator[CMakeCall]:
    """Every call in `text`, whatever `if` or `function` it stands in.

    A call that is never closed is an error that names `source`; with no `source`, it ends with the text.
    """
    text = text.replace("\r\n", "\n")
    name, arguments, depth = "", list[str](), 0
    line, counted = 1, 0
    for token in _TOKEN.finditer(text):
        kind = token.lastgroup
        if kind is None:
            continue
        word = token[kind]
        if kind == "parenthesis":
            if word == "(":
                depth += 1
            elif depth and not (depth := depth - 1):
                yield CMakeCall(name, tuple(arguments), line)
                name, arguments = "", []
        elif not depth:
            line += text.count("\n", counted, token.start())
            name, counted = word.lower(), token.start()
        elif "\\" in word and kind != "bracket":
            arguments.append(_ESCAPE.sub(lambda match: _ESCAPED.get(match[1], match[1]), word))
        else:
            arguments.append(word)
    if depth and source is not None:
        raise TkError(f"{source}:{line}: {name[:40]}( is never closed; look for a missing ')' or quote")
    if depth:
        yield CMakeCall(name, tuple(arguments), line)
