"""Bound the compiles that run at once, over all of this user's builds on this machine."""

from __future__ import annotations

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

MEMORY_PER_COMPILE = 2 << 30


@contextmanager
def slot(folder: Path, slots: int) -> Iterator[None]:
    """Each slot is a locked file, which a killed holder frees."""
    for attempt in count(1):
        with (folder / f"slot-{os.uname().nodename}-{os.getuid()}-{attempt % slots}").open("w") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(0.05 if attempt % slots == 0 else 0)
                continue
            yield
            return
