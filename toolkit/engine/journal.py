"""A dictionary on disk that is saved by appending what changed. Damage loses entries, never invents one."""

from __future__ import annotations

import os
from typing import Any

from toolkit.state import append_state, read_frames, save_state


class Journal:
    """Values are whatever marshal can write; a value of None deletes its key."""

    def __init__(self, folder: str = "", name: str = "") -> None:
        """With no name, it is kept in memory only."""
        self._path = name and os.path.join(folder, name)
        frames, whole = read_frames(self._path) if name else ([], False)
        self.entries: dict[str, Any] = frames[0] if frames else {}
        for frame in frames[1:]:
            self.entries.update(frame)
        self._changed: dict[str, Any] = {}
        self._can_append = whole and bool(frames)

    def set(self, key: str, value: object) -> None:
        if self.entries.get(key) != value:
            self.entries[key] = self._changed[key] = value

    def restart(self, entries: dict[str, Any]) -> None:
        self.entries, self._changed, self._can_append = entries, dict(entries), False

    def save(self) -> None:
        """Write what changed. If the disk refuses, the next run only has more to check."""
        if not (self._changed and self._path):
            return
        if not (self._can_append and append_state(self._path, self._changed)):
            self._can_append = save_state(self._path, {k: v for k, v in self.entries.items() if v is not None})
        if self._can_append:
            self._changed = {}
