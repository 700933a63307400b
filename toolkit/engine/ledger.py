"""What was last built into one output folder of a workspace."""

from __future__ import annotations

import marshal
from typing import NamedTuple

from toolkit.engine.digests import Manifest
from toolkit.engine.journal import Journal
from toolkit.engine.recipe import Recipe


class Record(NamedTuple):
    key: str
    outputs: Manifest
    dest: str | None
    signatures: dict[str, int]
    """Of the paths in `dest`, as installed."""
    packed_recipe: bytes
    reasons: tuple[str, ...]
    """Why that build was needed."""

    @property
    def recipe(self) -> Recipe:
        return Recipe(*marshal.loads(self.packed_recipe))


class Ledger:
    def __init__(self, state_dir: str, name: str) -> None:
        self._journal = Journal(state_dir, name)

    def get(self, action: str) -> Record | None:
        packed = self._journal.entries.get(action)
        return Record(*marshal.loads(packed)) if packed else None

    def set(self, action: str, record: Record) -> None:
        self._journal.set(action, marshal.dumps(tuple(record)))

    def save(self) -> None:
        self._journal.save()
