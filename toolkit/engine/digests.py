"""Name files by their content, as the Remote Execution API does: SHA-256 and size."""

from __future__ import annotations

import marshal
import os
import stat
from collections.abc import Callable
from functools import cached_property
from hashlib import sha256

from toolkit.engine.facts import FileFacts
from toolkit.engine.signatures import MISSING, UNSETTLED, is_settled, signature_of
from toolkit.errors import TkError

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


class DigestCache:
    """Entries of source files, hashed again only when their signature changes."""

    def __init__(self, root: str, state_dir: Callable[[], str]) -> None:
        """`state_dir` is called only once a file is looked at, since it makes the folder."""
        self.root = root
        self._state_dir = state_dir
        self._seen: dict[str, Entry | None] = {}
        self.signatures: dict[str, int] = {}
        """Of each path looked at in this run, as it was before it was read."""

    def entry(self, path: str) -> Entry | None:
        """What `path`, absolute or from the root, was when this run first looked; None if it is missing."""
        if path not in self._seen:
            self._seen[path] = self._look(path)
        return self._seen[path]

    def save(self) -> None:
        if self._seen:
            self._facts.save()

    @cached_property
    def _facts(self) -> FileFacts:
        return FileFacts(f"{self._state_dir()}/file-facts")

    def _look(self, path: str) -> Entry | None:
        absolute = path if path[0] == "/" else f"{self.root}/{path}"
        try:
            status = os.lstat(absolute)
            signature = self.signatures[path] = signature_of(status) if is_settled(status) else UNSETTLED
            packed = self._facts.packed(path, signature, lambda: self._read(path, absolute, status.st_mode))
        except (FileNotFoundError, NotADirectoryError):
            self.signatures[path] = MISSING
            self._facts.journal.set(path, None)
            return None
        except OSError as error:
            raise TkError(f"cannot read {path}: {error.strerror}; fix it, or leave it out of `sources`") from None
        entry: Entry = marshal.loads(packed)
        return entry

    @staticmethod
    def _read(path: str, absolute: str, mode: int) -> Entry:
        if stat.S_ISLNK(mode):
            return (LINK, os.readlink(absolute), 0)
        if stat.S_ISDIR(mode):
            return EMPTY_FOLDER
        if not stat.S_ISREG(mode):
            raise TkError(f"{path} is a pipe, socket or device; remove it, or leave it out of `sources`")
        return (kind_of(mode), *stream_file(absolute))
