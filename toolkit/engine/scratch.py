"""Temporary folders with names that do not vary, each used by one process at a time."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from toolkit.engine.locks import try_lock
from toolkit.engine.trees import remove_tree
from toolkit.errors import TkError

SHORT_FOLDER = os.path.realpath("/tmp")
NAME_DIGITS = 10
_OWN_NAME = re.compile(rf"tk-[0-9a-f]{{{NAME_DIGITS}}}(-[0-9]+)?")
_LOCK = "tk-lock"
_MOST_TRIES = 1000


def temporary_folder() -> str:
    # The vendor's scripts break on a path with spaces.
    chosen = os.path.realpath(os.environ.get("TMPDIR") or SHORT_FOLDER)
    return chosen if re.fullmatch(r"[\w/.+-]+", chosen, re.ASCII) and os.path.isdir(chosen) else SHORT_FOLDER


class Scratch:
    """A folder that is ours for as long as any process has the descriptor `lock` open."""

    def __init__(self, path: str, lock: int) -> None:
        self.path = path
        self.lock = lock

    def remove(self) -> bool:
        """False if an orphan is still writing in it. It is then left for `remove_abandoned`."""
        try:
            self.empty()
            os.unlink(f"{self.path}/{_LOCK}")
        except OSError:
            return False
        finally:
            os.close(self.lock)
        with suppress(OSError):  # Another build may have just taken it.
            os.rmdir(self.path)
        return True

    def empty(self) -> None:
        for name in os.listdir(self.path):
            if name != _LOCK:
                remove_tree(f"{self.path}/{name}")


def claim(path: str) -> Scratch:
    """The empty folder `path`; or, if that is in use or not ours, `path-2`, `path-3` and so on."""
    for number in range(1, _MOST_TRIES):
        candidate = f"{path}-{number}" if number > 1 else path
        try:
            os.mkdir(candidate, 0o700)
        except FileExistsError:
            if not _is_ours(candidate):
                continue
        if scratch := _lock(candidate):
            return scratch
    raise TkError(f"cannot lock a folder named like {path}; set TMPDIR to a folder on a local disk")


@contextmanager
def scratch_folder() -> Iterator[str]:
    """An empty, private folder whose path needs no quoting. Even after a kill, a later tk removes it."""
    remove_abandoned(parent := temporary_folder())
    scratch = claim(f"{parent}/tk-{os.urandom(NAME_DIGITS // 2).hex()}")
    try:
        os.mkdir(folder := f"{scratch.path}/own")
        yield folder
    finally:
        scratch.remove()


def remove_abandoned(parent: str) -> None:
    """Remove this user's folders in `parent` that no process holds."""
    with suppress(OSError):
        for name in filter(_OWN_NAME.fullmatch, os.listdir(parent)):
            if _is_ours(f"{parent}/{name}") and (scratch := _lock(f"{parent}/{name}")):
                scratch.remove()


def _is_ours(path: str) -> bool:
    try:
        status = os.lstat(path)
        if stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid():
            names = os.listdir(path)
            return not names or _LOCK in names
    except OSError:
        pass
    return False


def _lock(path: str) -> Scratch | None:
    try:
        scratch = Scratch(path, os.open(f"{path}/{_LOCK}", os.O_RDWR | os.O_CREAT, 0o600))
    except FileNotFoundError:
        return None
    with suppress(OSError):
        # Its last holder may have removed the file since we opened it.
        if try_lock(scratch.lock) and os.path.samestat(os.fstat(scratch.lock), os.stat(f"{path}/{_LOCK}")):
            scratch.empty()
            return scratch
    os.close(scratch.lock)
    return None
