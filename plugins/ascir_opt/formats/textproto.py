"""Protobuf's text syntax, read without a schema: Autofuse's has changed between releases, and is not ours to ship."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from toolkit import TkError

MAX_DEPTH = 64

Fields = Mapping[str, object]
"""A message to write. A list repeats its key, and a mapping is a nested message."""

_TOKEN = re.compile(r"""#.*|"[^"\\]*(?:\\.[^"\\]*)*"|'[^'\\]*(?:\\.[^'\\]*)*'|[\w.+-]+|\S""")
_WORD = re.compile(r"[\w.+-]+")
_ESCAPE = re.compile(rb"\\(?:([0-3][0-7]{2}|[0-7]{1,2})|x([0-9a-fA-F]{1,2})|u([0-9a-fA-F]{4})|(.))")
_LETTERS = {b"a": b"\a", b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t", b"v": b"\v"}
_CLOSERS = {"{": "}", "<": ">"}


class Word(str):
    """A value without quotes: a number, a truth value or an enumeration's name."""


class LineError(TkError):
    """Its text starts with the line, to follow a file's name and a colon."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"{line}: {problem}")


@dataclass(slots=True)
class Message:
    """Every field is a list. As in protobuf, one that is absent reads as zero or empty."""

    line: int
    fields: dict[str, list[str | Message]] = field(default_factory=dict)

    def has(self, key: str) -> bool:
        return bool(self.fields.get(key))

    def children(self, key: str) -> list[Message]:
        found = [value for value in self.fields.get(key, ()) if isinstance(value, Message)]
        if len(found) != len(self.fields.get(key, ())):
            raise self.error(f"{key} must be a message in braces")
        return found

    def texts(self, key: str) -> list[str]:
        found = [value for value in self.fields.get(key, ()) if isinstance(value, str)]
        if len(found) != len(self.fields.get(key, ())):
            raise self.error(f"{key} must be a plain value, not a message")
        return found

    def integers(self, key: str) -> list[int]:
        for word in self.texts(key):
            if not re.fullmatch(r"-?[0-9]{1,20}", word):
                raise self.error(f"{key} must be a whole number, not {word!r:.80}")
        return [int(word) for word in self.texts(key)]

    def child(self, key: str) -> Message:
        return (self.children(key) or [Message(self.line)])[-1]

    def text(self, key: str) -> str:
        return str((self.texts(key) or [""])[-1])

    def integer(self, key: str) -> int:
        return (self.integers(key) or [0])[-1]

    def error(self, problem: str) -> LineError:
        return LineError(self.line, problem)


def parse(text: str) -> Message:
    return _Parser(text).message("", 0, 1)


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens: Iterator[tuple[int, str]] = (
            (number, token)
            for number, line in enumerate(text.split("\n"), 1)
            for token in _TOKEN.findall(line)
            if token[0] != "#"
        )
        self._line, self._next = 1, ""
        self._take()

    def message(self, closer: str, depth: int, line: int) -> Message:
        message = Message(line)
        if depth > MAX_DEPTH:
            raise message.error(f"messages nest deeper than the limit of {MAX_DEPTH}")
        while self._next != closer:
            if not self._next.isidentifier():
                raise self._surprise(f"a field's name or {closer!r}" if closer else "a field's name")
            key = self._take()
            if self._next == ":":
                self._take()
            elif self._next not in _CLOSERS:
                raise self._surprise(f"':' or '{{' after {key!r:.40}")
            if values := self._list(depth) if self._next == "[" else [self._value(depth)]:
                message.fields.setdefault(key, []).extend(values)
            if self._next in (",", ";"):
                self._take()
        self._take()
        return message

    def _list(self, depth: int) -> list[str | Message]:
        values = []
        self._take()
        while self._next != "]":
            values.append(self._value(depth))
            if self._next == ",":
                self._take()
        self._take()
        return values

    def _value(self, depth: int) -> str | Message:
        if self._next in _CLOSERS:
            line = self._line
            return self.message(_CLOSERS[self._take()], depth + 1, line)
        if _WORD.match(self._next):
            return Word(self._take())
        pieces = []
        while len(self._next) > 1 and self._next[0] in "\"'":
            pieces.append(_ESCAPE.sub(_unescape, self._take()[1:-1].encode(errors="replace")))
        if not pieces:
            raise self._surprise("a value, or a string that ends on its line")
        return b"".join(pieces).decode(errors="replace")

    def _take(self) -> str:
        taken = self._next
        self._line, self._next = next(self._tokens, (self._line, ""))
        return taken

    def _surprise(self, wanted: str) -> LineError:
        found = f"{self._next!r:.40}" if self._next else "the end; is the file cut short?"
        return LineError(self._line, f"expected {wanted}, found {found}")


def _unescape(escape: re.Match[bytes]) -> bytes:
    octal, hexadecimal, point, letter = escape.groups()
    if point:
        return chr(int(point, 16)).encode(errors="replace")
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
