"""Note which files a key was made from, and tell afterwards whether any has changed."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from toolkit import file_signature
from toolkit.sources import FileFacts, read_includes


def digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:32]


class KeyedFiles:
    def __init__(self, facts: FileFacts) -> None:
        self._facts = facts
        self.seen: dict[str, int] = {}
        """The signature of each file; 0 for one that was missing."""
        self.folders: dict[str, str] = {}
        """The real path of each folder in which a file was found."""
        self._digests: dict[str, str] = {}
        self._generated: dict[str, bytes] = {}

    @property
    def files(self) -> list[str]:
        return [*(path for path, signature in self.seen.items() if signature), *self._generated]

    def signature(self, path: str) -> int:
        if path not in self.seen:
            self.seen[path] = file_signature(path)
        return self.seen[path]

    def exists(self, path: str) -> bool:
        return bool(self.signature(path))

    def locate(self, path: str) -> str | None:
        """One spelling for a file, if it exists. Its own name stays, as its includes start from the link's folder."""
        folder, _, name = path.rpartition("/")
        return f"{self.real_folder(folder)}/{name}" if self.exists(path) else None

    def real_folder(self, folder: str) -> str:
        if folder not in self.folders:
            self.folders[folder] = os.path.realpath(folder)
        return self.folders[folder]

    def digest(self, path: str) -> str:
        """As it first was; empty for a missing file."""
        if path not in self._digests:
            self._digests[path] = self._facts.digest(path, self.seen[path]) if self.exists(path) else ""
        return self._digests[path]

    def includes(self, path: str) -> Sequence[tuple[str, str]]:
        return self._facts.read(read_includes, path, self.seen[path]) if self.exists(path) else ()

    def generated(self, path: str) -> bytes:
        """A file that the build may write again, with the same text, while kernels compile. vllm-ascend's does."""
        self._generated[path] = Path(path).read_bytes()
        return self._generated[path]

    def changed(self) -> str | None:
        """A file that is no longer as it was read."""
        edited = [path for path, old in self.seen.items() if file_signature(path) != old]
        edited += [path for path, old in self._generated.items() if not _holds(path, old)]
        return edited[0] if edited else None


def _holds(path: str, data: bytes) -> bool:
    return os.path.isfile(path) and Path(path).read_bytes() == data
