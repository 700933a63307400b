"""The cache on disk: its layout, its permissions, and what running builds have told each other through it.

blobs/HASH      a file's content
results/KEY     the outputs of an action, or the list of what its runs read, behind a checksum
runs/ID         locked while a run lasts; lists the blobs that it uses, which pruning must keep
drafts/ID...    a temp file of that run
tally           numbers whose sum is the cache's size, or a little more
prune-lock      held alone while pruning, and shared for a moment to write in runs/ or tally
"""

from __future__ import annotations

import errno
import json
import os
import re
import stat
from contextlib import AbstractContextManager, suppress

from toolkit.engine.action import is_inside
from toolkit.engine.digests import EXECUTABLE, FILE, Manifest, digest_bytes
from toolkit.engine.locks import locked
from toolkit.engine.trees import remove_tree

VERSION = "v1"
RUN_ID_DIGITS = 12
RECORDS_PREFIX = "00000000"
"""Starts the name of a list of records, to tell it from a result."""
_HEX_DIGITS = {"blobs": 64, "results": 64, "runs": RUN_ID_DIGITS, "drafts": 2 * RUN_ID_DIGITS}
"""Of the names that tk writes in each part. It never counts or deletes any other."""


class CacheFolder:
    def __init__(self, cache_dir: str) -> None:
        self.top = cache_dir
        self.path = f"{cache_dir}/{VERSION}"
        self.tally = f"{self.path}/tally"
        self._lock = f"{self.path}/prune-lock"
        self._shared_as: os.stat_result | None = None

    def blob(self, digest: str) -> str:
        return f"{self.path}/blobs/{digest}"

    def result(self, key: str) -> str:
        return f"{self.path}/results/{key}"

    def prepare(self) -> None:
        """Make it ready for writing, or raise OSError."""
        os.makedirs(self.top, exist_ok=True)
        status = os.stat(self.top)
        self._shared_as = status if status.st_mode & (stat.S_IWGRP | stat.S_IWOTH) else None
        for folder in (self.path, *(f"{self.path}/{part}" for part in _HEX_DIGITS)):
            os.makedirs(folder, exist_ok=True)
            if self._shared_as:
                with suppress(PermissionError):  # Another user made it, or we are not in the group.
                    os.chown(folder, -1, status.st_gid)
                with suppress(PermissionError):
                    os.chmod(folder, status.st_mode & 0o777 | stat.S_ISGID)
            if not os.access(folder, os.W_OK):
                raise PermissionError(errno.EACCES, "it is read-only")
        os.close(self.open(self._lock))

    def open(self, path: str) -> int:
        """A descriptor that reads and appends; the file is made if need be."""
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW, 0o666)
        self.share(descriptor)
        return descriptor

    def share(self, file: str | int) -> None:
        """All who may write in the cache's folder may use its files, whatever each one's umask."""
        if self._shared_as:
            with suppress(PermissionError):
                os.chmod(file, self._shared_as.st_mode & 0o666)

    def lock(self, *, to_prune: bool = False) -> AbstractContextManager[bool]:
        return locked(self._lock, shared=not to_prune, waiting_for="another tk that is pruning the cache")

    def move_in(self, temp: str, final: str) -> None:
        self.share(temp)
        try:
            os.replace(temp, final)
        except IsADirectoryError:
            remove_tree(final)
            os.replace(temp, final)

    def read_result(self, key: str) -> Manifest | None:
        """None if it is missing or damaged."""
        try:
            with open(self.result(key), "rb", buffering=0) as stream:
                data = stream.readall()
        except OSError:
            return None
        if data[:64] != _checksum(key, data[64:]):
            return None
        outputs: Manifest = {name: tuple(entry) for name, entry in json.loads(data[64:]).items()}
        return outputs if all(map(is_inside, outputs)) else None

    def files(self, part: str) -> dict[str, os.stat_result]:
        """What tk has written in one part, by name."""
        found, own_name = {}, re.compile(f"[0-9a-f]{{{_HEX_DIGITS[part]}}}")
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(f"{self.path}/{part}") as entries:
            for entry in entries:
                if own_name.fullmatch(entry.name) and entry.is_file(follow_symlinks=False):
                    with suppress(FileNotFoundError):
                        found[entry.name] = entry.stat(follow_symlinks=False)
        return found


def encode_result(key: str, outputs: Manifest) -> bytes:
    body = json.dumps(outputs).encode()
    return _checksum(key, body) + body


def blobs_of(outputs: Manifest) -> set[str]:
    return {digest for kind, digest, _ in outputs.values() if kind in (FILE, EXECUTABLE)}


def _checksum(key: str, body: bytes) -> bytes:
    return digest_bytes(key.encode() + body).encode()
