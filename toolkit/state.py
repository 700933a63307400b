"""State files: plain values that tk can always work out again. Damage, or another Python, makes one a miss."""

from __future__ import annotations

import marshal
import os
import sys
import zlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# marshal and hash() vary between Pythons, so each has its own files.
FORMAT = f"v1-py{sys.version_info[0]}{sys.version_info[1]}"
_MOST_GROWTH = 1.25


def load_state(path: str | os.PathLike[str]) -> Any:
    """What `save_state` wrote under this name; None if that is missing or damaged."""
    values, whole = read_frames(path)
    return values[0] if values and whole else None


def save_state(path: str | os.PathLike[str], value: object) -> bool:
    """Replace a state file atomically, and say whether the disk allowed it.

    `value` is made of what marshal can write. The file is private, since it may hold values from the environment.
    """
    final = f"{path}.{FORMAT}"
    temp = f"{final}.{os.urandom(6).hex()}"
    try:
        os.makedirs(os.path.dirname(final), exist_ok=True)
        _write(temp, os.O_CREAT | os.O_EXCL, _frame(value))
        os.replace(temp, final)
    except OSError:
        return False
    finally:
        if os.path.lexists(temp):
            os.unlink(temp)
    return True


def append_state(path: str, value: object) -> bool:
    """Add a value to a file that `save_state` began. It refuses when the file would better be written anew."""
    frame = _frame(value)
    try:
        with open(f"{path}.{FORMAT}", "rb") as stream:
            first = int.from_bytes(stream.read(4), "big")
            if stream.seek(0, os.SEEK_END) + len(frame) > first * _MOST_GROWTH:
                return False
        _write(f"{path}.{FORMAT}", os.O_APPEND, frame)
    except OSError:
        return False
    return True


def read_frames(path: str | os.PathLike[str]) -> tuple[list[Any], bool]:
    """The values up to the first damage, and whether there was none."""
    try:
        with open(f"{path}.{FORMAT}", "rb") as stream:
            rest = memoryview(stream.read())
    except OSError:
        return [], False
    values: list[Any] = []
    while rest:
        size, checksum = int.from_bytes(rest[:4], "big"), int.from_bytes(rest[4:8], "big")
        frame, rest = rest[8 : 8 + size], rest[8 + size :]
        if not frame or zlib.crc32(frame) != checksum:
            return values, False
        values.append(marshal.loads(frame))
    return values, True


def _frame(value: Any) -> bytes:
    body = marshal.dumps(value)
    return len(body).to_bytes(4, "big") + zlib.crc32(body).to_bytes(4, "big") + body


def _write(path: str, flags: int, frame: bytes) -> None:
    with open(os.open(path, os.O_WRONLY | flags, 0o600), "wb") as stream:
        stream.write(frame)
