"""Tell from `stat` alone that a file is as it was. A no-op build imports this and little else."""

import os
import stat
import time
from operator import attrgetter

MISSING = 0
UNSETTLED = 1
"""Stands for a file changed so recently that a second change could leave the same times."""

EVERYTHING = "*"
"""Stands for the whole plan, in a list of what depends on a path."""

# No program can set ctime, so an edit that keeps size and mtime still shows.
identity = attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_ino", "st_mode")

_SECOND_NS = 1_000_000_000
_TICK_NS = 15_000_000  # Linux stamps files from a clock that may tick only every 10 ms.


def signature_of(status: os.stat_result) -> int:
    return hash(identity(status))


def is_settled(status: os.stat_result, read_at_ns: int | None = None) -> bool:
    """Whether any later change is sure to alter the signature. Ask before reading, or say when that was."""
    return (read_at_ns or time.time_ns()) - status.st_ctime_ns > _tick(status)


def _tick(status: os.stat_result) -> int:
    return _TICK_NS if status.st_ctime_ns % _SECOND_NS else 2 * _SECOND_NS


def names_in(folder: str) -> list[str]:
    """What a folder holds, for when its signature has changed. Folders end in `/`; links do not."""
    with os.scandir(folder) as entries:
        return [entry.name + "/" * entry.is_dir(follow_symlinks=False) for entry in entries]


def signature(path: str, *, follow: bool = False) -> int:
    try:
        return signature_of(os.stat(path, follow_symlinks=follow))
    except (OSError, ValueError):
        return MISSING


def settled_signature(path: str, read_at_ns: int | None = None) -> int:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return MISSING
    return signature_of(status) if is_settled(status, read_at_ns) else UNSETTLED


def file_signature(path: str) -> int:
    """A number that any later change to this file alters; 0 if it is no file. Ask before reading it.

    For a file that has only just changed, this waits until the file system's clock has moved on.
    """
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return MISSING
    if not stat.S_ISREG(status.st_mode):
        return MISSING
    if abs(time.time_ns() - status.st_ctime_ns) <= _tick(status):
        time.sleep(_tick(status) / _SECOND_NS)
    return signature_of(status)
