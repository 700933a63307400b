"""Advisory locks. The kernel drops them when their holder dies, so none is ever stale."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager

from toolkit.errors import TkError
from toolkit.logs import log


@contextmanager
def locked(path: str, *, shared: bool = False, waiting_for: str | None) -> Iterator[bool]:
    """Hold the lock `path`. If it is taken and `waiting_for` is None, give False rather than wait."""
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    except OSError as error:
        raise TkError(f"cannot open {path}: {error.strerror}; its folder must be writable") from None
    mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    try:
        held = True
        try:
            fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            if waiting_for is None:
                held = False
            else:
                log.info(f"waiting for {waiting_for}")
                fcntl.flock(descriptor, mode)
        yield held
    finally:
        os.close(descriptor)
