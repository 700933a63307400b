"""What was last built into one output folder of a workspace."""

from __future__ import annotations

import marshal
from typing import NamedTuple

from toolkit.engine.digests import Manifest
from toolkit.engine.journal import Journal


class LastBuild(NamedTuple):
    digest: str
    """Of the key; empty if the result may not be used again."""
    outputs: Manifest
    dest: str | None
    signatures: dict[str, int]
    """Of the paths in `dest`, as installed."""
    key: bytes
    """Packed."""
    reasons: tuple[str, ...]
    """Why that build was needed."""
    observed: tuple[str, ...] = ()
    """Names the record of what it read. It is empty if an older tk built it."""


class BuildLog:
    def __init__(self, state_dir: str, name: str) -> None:
        self._journal = Journal(state_dir, name)

    def get(self, action: str) -> LastBuild | None:
        packed = self._journal.entries.get(action)
        return LastBuild(*marshal.loads(packed)) if packed else None

    def records(self) -> list[LastBuild]:
        return list(filter(None, map(self.get, self._journal.entries)))

    def set(self, action: str, record: LastBuild) -> None:
        self._journal.set(action, marshal.dumps(tuple(record)))

    def save(self) -> None:
        self._journal.save()
