"""The cache: blobs by their hash, and the outputs of each action key.

Nothing is trusted on the way out, so nothing need be synced on the way in: damage is a miss.
"""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from typing import NamedTuple

from toolkit.engine.action import is_inside
from toolkit.engine.digests import EXECUTABLE, FILE, Entry, Manifest, digest_bytes, stream_file
from toolkit.engine.locks import locked
from toolkit.engine.trees import remove_tree
from toolkit.errors import TkError

VERSION = "v1"


class LostBlob(Exception):
    """The store lacks a blob, or held a damaged copy, which it has now dropped."""


class Usage(NamedTuple):
    results: int
    size: int


class Store:
    def __init__(self, cache_dir: str) -> None:
        self.folder = f"{cache_dir}/{VERSION}"
        self._added = 0

    def in_use(self, *, exclusively: bool = False, wait: bool = True) -> AbstractContextManager[bool]:
        """Builds share the store; pruning needs it alone."""
        try:
            for part in ("blobs", "results", "drafts"):
                if not os.path.isdir(f"{self.folder}/{part}"):
                    remove_tree(f"{self.folder}/{part}")
                    os.makedirs(f"{self.folder}/{part}", exist_ok=True)
        except OSError as error:
            raise TkError(f"cannot use the cache {self.folder}: {error.strerror}; set TK_CACHE_DIR") from None
        other = "another tk that is using the cache" if wait else None
        return locked(f"{self.folder}/lock", shared=not exclusively, waiting_for=other)

    def blob_path(self, digest: str) -> str:
        return f"{self.folder}/blobs/{digest}"

    def temp_path(self) -> str:
        """A fresh path on the store's file system."""
        return f"{self.folder}/drafts/{os.urandom(12).hex()}"

    def put_file(self, source: str) -> tuple[str, int]:
        """Copy a file in, and return its hash and size."""
        temp = self.temp_path()
        try:
            digest, size = stream_file(source, temp)
            self.adopt(temp, digest, size)
        except BaseException:
            remove_tree(temp)
            raise
        return digest, size

    def adopt(self, temp: str, digest: str, size: int) -> None:
        """Take over a temp whose hash the caller has checked."""
        _replace(temp, self.blob_path(digest))
        self._added += size

    def fetch(self, entry: Entry, to: str) -> None:
        """Copy a blob to the new file `to`. Never a link: a write to the copy would reach the store."""
        blob = self.blob_path(entry[1])
        if not (os.path.isfile(blob) and os.access(blob, os.R_OK)):
            raise LostBlob(entry[1])
        if stream_file(blob, to, entry[0]) != entry[1:]:
            os.unlink(to)
            remove_tree(blob)
            raise LostBlob(entry[1])

    def contains(self, outputs: Manifest) -> bool:
        """Whether every blob of `outputs` is here and whole."""
        try:
            return all(stream_file(self.blob_path(digest))[0] == digest for digest in _blobs(outputs))
        except OSError:
            return False

    def put(self, key: str, outputs: Manifest) -> None:
        body = json.dumps(outputs).encode()
        data = digest_bytes(key.encode() + body).encode() + body
        temp = self.temp_path()
        with open(temp, "xb", buffering=0) as stream:
            stream.write(data)
        _replace(temp, f"{self.folder}/results/{key}")
        self._added += len(data)

    def delete(self, key: str) -> None:
        remove_tree(f"{self.folder}/results/{key}")

    def get(self, key: str, *, touch: bool = True) -> Manifest | None:
        path = f"{self.folder}/results/{key}"
        try:
            with open(path, "rb", buffering=0) as stream:
                data = stream.readall()
            if data[:64] != digest_bytes(key.encode() + data[64:]).encode():
                return None
            if touch:
                os.utime(path)
        except OSError:
            return None
        outputs: Manifest = {name: tuple(entry) for name, entry in json.loads(data[64:]).items()}
        return outputs if all(map(is_inside, outputs)) else None

    def usage(self) -> Usage:
        results = self._files("results")
        sizes = (status.st_size for files in (results, self._files("blobs")) for status in files.values())
        return Usage(len(results), sum(sizes))

    def keep_within(self, limit: int) -> None:
        """After a build: prune if the running tally has passed `limit` and no other build is under way."""
        if not self._added:
            return
        with suppress(OSError):
            with open(f"{self.folder}/tally", "a+", errors="replace") as tally:
                tally.seek(0)
                lines = tally.read().split()
                tally.write(f"{self._added}\n")
            sound = 0 < len(lines) < 1000 and all(line.isdecimal() and len(line) < 20 for line in lines)
            if not sound or self._added + sum(map(int, lines)) > limit:
                with self.in_use(exclusively=True, wait=False) as alone:
                    if alone and (size := self.usage().size) > limit:
                        self.prune(limit * 9 // 10)  # Some room, or every build would prune.
                    elif alone:
                        self._set_tally(size)

    def prune(self, limit: int) -> None:
        """Drop the least recently used results until `limit` bytes remain. Hold the store exclusively."""
        results, blobs = self._files("results"), self._files("blobs")
        uses = {key: set(_blobs(self.get(key, touch=False) or {})) & blobs.keys() for key in results}
        users = Counter(digest for digests in uses.values() for digest in digests)
        size = sum(status.st_size for status in results.values()) + sum(blobs[d].st_size for d in users)
        for key in sorted(results, key=lambda key: results[key].st_mtime_ns):
            if size <= limit:
                break
            remove_tree(f"{self.folder}/results/{key}")
            users.subtract(uses[key])
            size -= results[key].st_size + sum(blobs[d].st_size for d in uses[key] if not users[d])
        for digest in blobs:
            if not users[digest]:
                remove_tree(self.blob_path(digest))
        for temp in self._files("drafts"):
            remove_tree(f"{self.folder}/drafts/{temp}")
        self._set_tally(size)

    def _set_tally(self, size: int) -> None:
        with suppress(OSError), open(f"{self.folder}/tally", "w") as tally:
            tally.write(f"{size}\n")

    def _files(self, part: str) -> dict[str, os.stat_result]:
        found = {}
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(f"{self.folder}/{part}") as entries:
            for entry in entries:
                with suppress(FileNotFoundError):
                    found[entry.name] = entry.stat(follow_symlinks=False)
        return found


def _blobs(outputs: Manifest) -> Iterator[str]:
    return (digest for kind, digest, _ in outputs.values() if kind in (FILE, EXECUTABLE))


def _replace(temp: str, final: str) -> None:
    try:
        os.replace(temp, final)
    except IsADirectoryError:
        remove_tree(final)
        os.replace(temp, final)
