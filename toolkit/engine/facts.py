"""The one store of facts about files: their digests, and what readers make of their text.

A fact is valid while its file has the same signature or, failing that, the same content. So the facts of one
checkout also serve a fresh one.
"""

from __future__ import annotations

import marshal
import os
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from toolkit.engine.digests import stream_file
from toolkit.engine.journal import Journal
from toolkit.engine.signatures import UNSETTLED, settled_signature
from toolkit.errors import TkError
from toolkit.text import MAX_TEXT_BYTES, format_size

T = TypeVar("T")


class FileReader(Generic[T]):
    """Decorates a function from a file's text to plain values, such as tuples of strings, so that tk can store them."""

    known: ClassVar[dict[str, FileReader[Any]]] = {}

    def __init__(self, parse: Callable[[str], T]) -> None:
        self.parse = parse
        self.name = f"{parse.__name__}.{code_digest(parse.__code__.co_filename)[:6]}"
        self.known[self.name] = self


class FileFacts:
    """Paths are absolute, and a missing file is empty. Threads may share it.

    Every call checks the file. If you have taken its signature already, pass that.
    """

    def __init__(self, state_file: str | os.PathLike[str] | None = None) -> None:
        self.journal = Journal(*os.path.split(state_file or ""))

    def read(self, reader: FileReader[T], path: str, signature: int | None = None) -> T:
        signature = settled_signature(path) if signature is None else signature
        value: T = marshal.loads(self.of_text(f"{reader.name} {path}", signature, reader, path, path))
        return value

    def digest(self, path: str, signature: int | None = None) -> str:
        """The SHA-256 of its content; empty if it is missing."""
        signature = settled_signature(path) if signature is None else signature
        value: str = marshal.loads(self.packed(f"digest {path}", signature, lambda: _digest(path)))
        return value

    def save(self) -> None:
        self.journal.save()

    def packed(self, key: str, signature: int, find: Callable[[], object]) -> bytes:
        """What `find` gave when the file last had this signature. It stays packed, as most facts are only compared."""
        known: tuple[int, bytes, bytes] | None = self.journal.entries.get(key)
        if not (known and known[0] == signature != UNSETTLED):
            self.journal.set(key, known := (signature, b"", pack(find())))
        return known[2]

    def of_text(self, key: str, signature: int, reader: FileReader[Any], path: str, shown: str) -> bytes:
        """As `packed`; but a file with a new signature and the old content is not parsed again."""
        known: tuple[int, bytes, bytes] | None = self.journal.entries.get(key)
        if not (known and known[0] == signature != UNSETTLED):
            data = _content(path, shown)
            digest = sha256(data).digest()[:16]
            packed = known[2] if known and known[1] == digest else pack(reader.parse(_decoded(data)))
            self.journal.set(key, known := (signature, digest, packed))
        return known[2]


def pack(value: Any) -> bytes:
    """From version 3 on, marshal may write equal values as different bytes."""
    return marshal.dumps(value, 2)


def code_digest(file: str) -> str:
    """Of the Python files in the folder of `file`. What other code has worked out is a miss."""
    return _folder_digest(os.path.dirname(file))


@cache
def _folder_digest(folder: str) -> str:
    return sha256(b"".join(file.read_bytes() for file in sorted(Path(folder).glob("*.py")))).hexdigest()


def _decoded(data: bytes) -> str:
    text = data.decode("utf-8-sig", "surrogateescape")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _digest(path: str) -> str:
    return stream_file(path)[0] if os.path.isfile(path) else ""


def _content(path: str, shown: str) -> bytes:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # Opening a pipe must not wait.
        try:
            if (size := os.fstat(descriptor).st_size) > MAX_TEXT_BYTES:
                raise TkError(f"{shown} is larger than the limit of {format_size(MAX_TEXT_BYTES)}; split it")
            return os.read(descriptor, size)
        finally:
            os.close(descriptor)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return b""
    except OSError as error:
        raise TkError(f"cannot read {shown}: {error.strerror}; tk cannot tell what depends on it") from None
