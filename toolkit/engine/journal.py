"""A dictionary on disk that is saved by appending what changed. Damage loses entries, never invents one."""

from __future__ import annotations

import marshal
import os
import sys
import zlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# marshal and hash() vary between Pythons, so each has its own files; raise the 1 when a layout changes.
FORMAT = f"v1-py{sys.version_info[0]}{sys.version_info[1]}"
_MOST_FRAMES = 50


class Journal:
    """Values are whatever marshal can write; a value of None deletes its key."""

    def __init__(self, folder: str, name: str) -> None:
        self.path = os.path.join(folder, f"{name}.{FORMAT}")
        self._changed: dict[str, Any] = {}
        self.entries: dict[str, Any] = {}
        self._rewrite = not self._load()

    def set(self, key: str, value: object) -> None:
        if self.entries.get(key) != value:
            self.entries[key] = self._changed[key] = value

    def save(self) -> None:
        """Write what changed. If the disk refuses, the next run only has more to check."""
        if not self._changed:
            return
        draft = f"{self.path}.{os.getpid()}"
        try:
            if self._rewrite or len(self._changed) * 4 > len(self.entries):
                live = {key: value for key, value in self.entries.items() if value is not None}
                _write_frame(draft, "wb", live)
                os.replace(draft, self.path)
            else:
                _write_frame(self.path, "ab", self._changed)
        except OSError:
            if os.path.exists(draft):
                os.unlink(draft)
            return
        self._changed, self._rewrite = {}, False

    def _load(self) -> bool:
        """Read all whole frames, and say whether the file is fit to append to."""
        try:
            with open(self.path, "rb") as stream:
                rest = memoryview(stream.read())
        except OSError:
            return False
        frames = 0
        while rest:
            size, checksum = int.from_bytes(rest[:4], "big"), int.from_bytes(rest[4:8], "big")
            frame, rest = rest[8 : 8 + size], rest[8 + size :]
            if not frame or zlib.crc32(frame) != checksum:
                return False
            if frames:
                self.entries.update(marshal.loads(frame))
            else:
                self.entries = marshal.loads(frame)
            frames += 1
        return frames < _MOST_FRAMES


def _write_frame(path: str, mode: str, entries: dict[str, Any]) -> None:
    frame = marshal.dumps(entries)
    with open(path, mode) as stream:
        stream.write(len(frame).to_bytes(4, "big") + zlib.crc32(frame).to_bytes(4, "big") + frame)
