"""Read the calls of a CMake file. Ascend repositories keep their op lists, categories and test cases there."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from toolkit.errors import TkError

_TOKEN = re.compile(
    r"""(?P<comment> \#\[(?P<outer>=*)\[.*?(?:\](?P=outer)\]|\Z) | \#[^\n]* )
      | \[(?P<fence>=*)\[\n?(?P<bracket>.*?)(?:\](?P=fence)\]|\Z)
      | "(?P<quoted>[^"\\]*(?:\\.[^"\\]*)*)"
      | (?P<word> (?:[^\s()\#"\\]|\\.)(?:[^\s()\#"\\]|\\.|"[^"\n()\#\\]*")* )
      | (?P<mark> [()"] )""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": "", ";": "\\;"}


class CMakeCall(NamedTuple):
    name: str
    """In lower case, as CMake ignores case here."""
    arguments: tuple[str, ...]
    """Without their quotes. Variables are not expanded."""
    line: int


def cmake_calls(text: str, source: str) -> Iterator[CMakeCall]:
    """The calls in `text`, whatever `if` or `function` they stand in. Errors name `source`."""
    name, arguments, depth = "", list[str](), 0
    line, counted = 1, 0
    for token in _TOKEN.finditer(text):
        kind, mark = token.lastgroup, token["mark"]
        if kind == "comment":
            continue
        if mark == '"':
            raise TkError(f"{source}:{text.count(chr(10), 0, token.start()) + 1}: a quote is never closed")
        if not depth:
            if kind == "word":
                line += text.count("\n", counted, token.start())
                name, counted = token[0].lower(), token.start()
            elif mark == "(":
                arguments, depth = [], 1
            continue
        depth += (mark == "(") - (mark == ")")
        if not depth:
            yield CMakeCall(name, tuple(arguments), line)
        elif kind in ("word", "quoted"):
            arguments.append(_ESCAPE.sub(lambda match: _ESCAPED.get(match[1], match[1]), token[kind]))
        else:
            arguments.append(mark or token["bracket"])
    if depth:
        raise TkError(f"{source}:{line}: {name[:40]}( is never closed; add the missing ')'")
