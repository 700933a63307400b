"""Name files by their content, as the Remote Execution API does: SHA-256 and size."""

from __future__ import annotations

import os
import stat
from hashlib import sha256

FILE, EXECUTABLE, LINK, FOLDER = "file", "executable", "link", "folder"

Entry = tuple[str, str, int]
"""A kind, then the hash and size; for a link its target and 0; for an empty folder `""` and 0."""
Manifest = dict[str, Entry]
"""A tree, flattened: the entry of each path. Only empty folders are listed."""

EMPTY_FOLDER: Entry = (FOLDER, "", 0)
_CHUNK = 1 << 18


def digest_bytes(data: bytes) -> str:
    return sha256(data).hexdigest()


def kind_of(mode: int) -> str:
    return EXECUTABLE if mode & stat.S_IXUSR else FILE


def stream_file(source: str, copy_to: str | None = None, kind: str = FILE) -> tuple[str, int]:
    """The hash and size of the bytes read from `source`, which also go to the new file `copy_to`, if given."""
    hasher, size = sha256(), 0
    reader, writer = os.open(source, os.O_RDONLY), None
    try:
        if copy_to is not None:
            writer = os.open(copy_to, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o777 if kind == EXECUTABLE else 0o666)
        while chunk := os.read(reader, _CHUNK if size else 1 << 15):
            hasher.update(chunk)
            size += len(chunk)
            while writer is not None and chunk:
                chunk = chunk[os.write(writer, chunk) :]
    finally:
        os.close(reader)
        if writer is not None:
            os.close(writer)
    return hasher.hexdigest(), size


def file_contains(path: str, needle: bytes) -> bool:
    with open(path, "rb") as stream:
        tail = b""
        while chunk := stream.read(_CHUNK):
            if needle in tail + chunk:
                return True
            tail = chunk[-len(needle) :]
    return False
