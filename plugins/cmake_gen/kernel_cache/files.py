"""Read each file once, and tell afterwards whether any has changed."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

from toolkit import Include, cpp_includes, file_signature


def digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:32]


def digest_file(path: str) -> str:
    hasher = hashlib.sha256()
    with open(path, "rb") as stream:
        while chunk := stream.read(1 << 20):
            hasher.update(chunk)
    return hasher.hexdigest()[:32]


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
        self._generated: dict[str, bytes] = {}

    def exists(self, path: str) -> bool:
        if path not in self.seen:
            self.seen[path] = file_signature(path)
        return bool(self.seen[path])

    def generated(self, path: str) -> bytes:
        """A file that the build may write again, with the same text, while kernels compile. vllm-ascend's does."""
        self._generated[path] = Path(path).read_bytes()
        return self._generated[path]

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
            data = Path(path).read_bytes()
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
        edited = [path for path, old in self.seen.items() if file_signature(path) != old]
        edited += [path for path, old in self._generated.items() if not _holds(path, old)]
        return edited[0] if edited else None


def _holds(path: str, data: bytes) -> bool:
    return os.path.isfile(path) and Path(path).read_bytes() == data
