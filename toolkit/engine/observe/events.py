"""The log that the preload library writes. preload/log.c has its layout, and preload/preload.h its letters."""

from __future__ import annotations

import os
import struct
from collections import Counter
from collections.abc import Iterable

READ, TARGET, PROBED, ABSENT, LISTED, RESOLVED, WROTE, LIBRARIES = "RTPALKWD"
WALKED, SOUGHT, NATIVE = "ENM"
EXEC, FAILED_EXEC, STARTED = "XFS"

Event = tuple[str, str, str]
"""A letter, the program's name, and an absolute path."""

_HEADER = struct.Struct("=QQ")
_TEXT_START = 16 << 20
_TEXT_SIZE = 240 << 20


class EventLog:
    def __init__(self, path: str) -> None:
        self.path = path
        self._file = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            os.ftruncate(self._file, _TEXT_START + _TEXT_SIZE)
        except OSError:
            self.close()
            raise

    def size(self) -> int:
        return self._header()[0]

    def is_whole(self) -> bool:
        return not self._header()[1]

    def read(self) -> list[Event]:
        """In order of first occurrence."""
        text = os.fsdecode(os.pread(self._file, min(self.size(), _TEXT_SIZE), _TEXT_START))
        starts = ((entry, entry.find("/")) for entry in text.split("\0"))
        return [(entry[0], entry[1:start], entry[start:]) for entry, start in starts if start > 0 and entry[0] != "?"]

    def close(self) -> None:
        os.close(self._file)
        if os.path.lexists(self.path):
            os.unlink(self.path)

    def _header(self) -> tuple[int, int]:
        return _HEADER.unpack(os.pread(self._file, _HEADER.size, 0))


def unseen_programs(events: Iterable[Event], first: Iterable[str]) -> list[str]:
    """The names of the programs that ran without the library. `first` are those that tk itself started."""
    waiting = Counter(map(os.path.basename, first))
    for letter, _, path in events:
        if letter in (EXEC, FAILED_EXEC, STARTED):
            waiting[os.path.basename(path)] += 1 if letter == EXEC else -1
    return [name for name, count in waiting.items() if count > 0]
