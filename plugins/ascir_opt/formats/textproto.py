"""Protobuf's text syntax, read without a schema: Autofuse's has changed between releases, and is not ours to ship."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, TypeVar

from toolkit import TkError

MAX_DEPTH = 64

Fields = Mapping[str, object]
"""A message to write. A list repeats its key, and a mapping is a nested message."""

_T = TypeVar("_T")

_STRING = "|".join(rf"{quote}[^{quote}\\\n]*(?:\\.[^{quote}\\\n]*)*{quote}" for quote in "\"'")
_COMMENT = r"\#[^\n]*(?![^\n])"
_GAP = rf"\s*(?:{_COMMENT}\s*)*"
_STEP = re.compile(
    rf"""[\s,;]* (?:{_COMMENT}[\s,;]*)*
    (?: (?: ([A-Za-z_]\w*) {_GAP} (?: :{_GAP} | (?=[{{<]) ) )?      # a key, except in a list
        (?: ([\w.+-]+ | (?:(?:{_STRING}){_GAP})+) | ([{{<[]) )      # its value, or the bracket that opens it
      | (.|\Z) )                                                    # a closing bracket, or the end
    """,
    re.VERBOSE,
)
_INTEGER = re.compile(r"-?(?:(?P<hex>0[xX][0-9a-fA-F]{1,16})|(?P<octal>0[0-7]{0,22})|[1-9][0-9]{0,19})")
_ESCAPE = re.compile(
    rb"\\(?:([0-3][0-7]{2}|[0-7]{1,2})|x([\da-fA-F]{1,2})|(u[\da-fA-F]{4}|U00(?:0[\da-fA-F]|10)[\da-fA-F]{4})|(.))"
)
_LETTERS = {b"a": b"\a", b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t", b"v": b"\v"}
_CLOSERS = {"{": "}", "<": ">", "[": "]"}


class Word(str):
    """A value without quotes: a number, a truth value or an enumeration's name."""


class LineError(TkError):
    """Its text starts with the line, to follow a file's name and a colon."""

    def __init__(self, text: str, offset: int, problem: str) -> None:
        line = text.count("\n", 0, offset) + 1
        super().__init__(f"{line}: {problem}")


@dataclass(slots=True)
class Message:
    """Every field is a list. As in protobuf, one that is absent reads as zero or empty."""

    source: str = field(repr=False)
    offset: int
    fields: dict[str, list[Any]] = field(default_factory=dict)

    def has(self, key: str) -> bool:
        return bool(self.fields.get(key))

    def children(self, key: str) -> list[Message]:
        return self._values(key, Message, "a message in braces")

    def texts(self, key: str) -> list[str]:
        return self._values(key, str, "a plain value, not a message")

    def integers(self, key: str) -> list[int]:
        return [self._integer(key, word) for word in self.texts(key)]

    def child(self, key: str) -> Message:
        return (self.children(key) or [Message(self.source, self.offset)])[-1]

    def text(self, key: str) -> str:
        return str((self.texts(key) or [""])[-1])

    def integer(self, key: str) -> int:
        return (self.integers(key) or [0])[-1]

    def error(self, problem: str) -> LineError:
        return LineError(self.source, self.offset, problem)

    def _integer(self, key: str, word: str) -> int:
        if not (number := _INTEGER.fullmatch(word)):
            raise self.error(f"{key} must be a whole number, not {word!r:.80}")
        return int(word, 16 if number["hex"] else 8 if number["octal"] else 10)

    def _values(self, key: str, kind: type[_T], wanted: str) -> list[_T]:
        values = self.fields.get(key, [])
        for value in values:
            if not isinstance(value, kind):
                raise self.error(f"{key} must be {wanted}")
        return values


def parse(text: str) -> Message:
    message, closer, listed = Message(text, 0), "", ""  # `listed` is the key whose `[...]` is open.
    outer: list[tuple[Message, str, str]] = []
    for step in _STEP.finditer(text):
        key, scalar, opener, other = step.groups()
        if other == closer:
            if not outer:
                break
            message, closer, listed = outer.pop()
        elif other is not None or bool(key) == bool(listed):
            raise _surprise(text, step.start(1 if key else step.lastindex or 0), closer)
        elif scalar:
            message.fields.setdefault(key or listed, []).append(_scalar(scalar))
        else:
            outer.append((message, closer, listed))
            closer, listed, key = _CLOSERS[opener], "", key or listed
            if opener == "[":
                listed = key
            else:
                message = Message(text, step.start(3))
                outer[-1][0].fields.setdefault(key, []).append(message)
            if len(outer) > MAX_DEPTH:
                raise message.error(f"messages nest deeper than the limit of {MAX_DEPTH}")
    return message


def _surprise(text: str, offset: int, closer: str) -> LineError:
    wanted = "a value" if closer == "]" else "'name: value' or 'name {'"
    rest = text[offset : offset + 40].partition("\n")[0]
    found = repr(rest) if rest else "the end; is the file cut short?"
    return LineError(text, offset, f"expected {wanted}{f' or {closer!r}' if closer else ''}, found {found}")


@lru_cache(maxsize=1024)
def _scalar(text: str) -> str:
    if text[0] not in "\"'":
        return Word(text)
    quoted = "".join(piece[1:-1] for piece in re.findall(f"{_COMMENT}|({_STRING})", text))
    return _ESCAPE.sub(_unescape, quoted.encode(errors="replace")).decode(errors="replace")


def _unescape(escape: re.Match[bytes]) -> bytes:
    octal, hexadecimal, point, letter = escape.groups()
    if point:
        return chr(int(point[1:], 16)).encode(errors="replace")
    return _LETTERS.get(letter, letter) if letter else bytes([int(octal, 8) if octal else int(hexadecimal, 16)])


def format_message(fields: Fields) -> str:
    return "".join(f"{'  ' * depth}{text}\n" for depth, text in _lines(fields, 0))


def format_line(fields: Fields) -> str:
    return " ".join(text for _, text in _lines(fields, 0))


def _lines(fields: Fields, depth: int) -> Iterator[tuple[int, str]]:
    for key, values in fields.items():
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, Mapping):
                yield depth, f"{key} {{"
                yield from _lines(value, depth + 1)
                yield depth, "}"
            else:
                yield depth, f"{key}: {_literal(value)}"


def _literal(value: object) -> str:
    if isinstance(value, Word):
        return value
    if not isinstance(value, str):
        return str(value).lower()
    escaped = re.sub(rb"[^ -~]", lambda byte: b"\\%03o" % ord(byte[0]), re.sub(rb'["\\]', rb"\\\g<0>", value.encode()))
    return f'"{escaped.decode()}"'
