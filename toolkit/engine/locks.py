"""Advisory locks. The kernel drops them when their holder dies, so none is ever stale."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager

from toolkit import heartbeat
from toolkit.errors import TkError
from toolkit.logs import log


@contextmanager
def locked(path: str, *, shared: bool = False, waiting_for: str | None) -> Iterator[bool]:
    """Lock a file or a folder. If it is taken and `waiting_for` is None, give False rather than wait."""
    try:
        descriptor = os.open(path, os.O_RDONLY if os.path.isdir(path) else os.O_RDWR | os.O_CREAT, 0o666)
    except OSError as error:
        raise TkError(f"cannot open {path}: {error.strerror}; its folder must be writable") from None
    mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    try:
        held = try_lock(descriptor, mode)
        if not held and waiting_for is not None:
            log.info(f"waiting for {waiting_for}")
            with heartbeat.repeating(lambda: log.info(f"still waiting for {waiting_for}"), heartbeat.SECONDS):
                fcntl.flock(descriptor, mode)
            held = True
        yield held
    finally:
        os.close(descriptor)


def try_lock(descriptor: int, mode: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_locked(path: str) -> bool:
    """Whether a process holds `path` alone. One that we may not read counts as held."""
    try:
        with open(path, "rb", buffering=0) as stream:
            return not try_lock(stream.fileno(), fcntl.LOCK_SH)
    except OSError as error:
        return not isinstance(error, FileNotFoundError)
