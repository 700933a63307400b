"""Read each file once, and tell afterwards whether any has changed."""

from __future__ import annotations

import hashlib
import os
import stat
import time
from typing import NamedTuple

from toolkit import Include, cpp_includes

_SECOND_NS = 10**9
_TICK_NS = 15_000_000
MISSING = 0


def digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:32]


def digest_file(path: str) -> str:
    hasher = hashlib.sha256()
    with open(path, "rb") as stream:
        while chunk := stream.read(1 << 20):
            hasher.update(chunk)
    return hasher.hexdigest()[:32]


def signature(path: str) -> int:
    """A number that any later change to the file alters. A folder counts as missing."""
    try:
        status = os.stat(path)
        # A second edit within one tick of the file system's clock would leave the same times.
        tick = _TICK_NS if status.st_ctime_ns % _SECOND_NS else 2 * _SECOND_NS
        if abs(time.time_ns() - status.st_ctime_ns) < tick:
            time.sleep(tick / _SECOND_NS)
    except (OSError, ValueError):
        return MISSING
    if not stat.S_ISREG(status.st_mode):
        return MISSING
    return hash((status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino))


class Source(NamedTuple):
    signature: int
    digest: str
    includes: tuple[Include, ...]


class FileCache:
    """Shared by all calls of a build."""

    def __init__(self) -> None:
        self.sources: dict[str, Source] = {}
        self.digests: dict[str, tuple[int, str]] = {}
        self.real_folders: dict[str, str] = {}


class Reads:
    """What one key was made from, missing files included."""

    def __init__(self, cache: FileCache) -> None:
        self._cache = cache
        self.seen: dict[str, int] = {}

    def exists(self, path: str) -> bool:
        if path not in self.seen:
            self.seen[path] = signature(path)
        return self.seen[path] != MISSING

    def data(self, path: str) -> bytes:
        self.exists(path)
        with open(path, "rb") as stream:
            return stream.read()

    def digest(self, path: str) -> str:
        """Empty for a missing file."""
        if not self.exists(path):
            return ""
        known = self._cache.digests.get(path)
        if not known or known[0] != self.seen[path]:
            known = self._cache.digests[path] = (self.seen[path], digest_file(path))
        return known[1]

    def source(self, path: str) -> Source:
        self.exists(path)
        known = self._cache.sources.get(path)
        if not known or known.signature != self.seen[path]:
            data = self.data(path)
            includes = tuple(cpp_includes(os.fsdecode(data).replace("\r\n", "\n")))
            known = self._cache.sources[path] = Source(self.seen[path], hashlib.sha256(data).hexdigest()[:32], includes)
        return known

    def canonical(self, path: str) -> str:
        """One spelling for a file that exists. Its own name stays, as its includes start from the link's folder."""
        folder, _, name = path.rpartition("/")
        if folder not in self._cache.real_folders:
            self._cache.real_folders[folder] = os.path.realpath(folder)
        return f"{self._cache.real_folders[folder]}/{name}"

    def changed(self) -> str | None:
        """A file that is no longer as it was read."""
        return next((path for path, old in self.seen.items() if signature(path) != old), None)
