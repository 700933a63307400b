"""Bound the compiles that run at once, over all of this user's builds on this machine."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from toolkit import locked

MEMORY_PER_COMPILE = 2 << 30


@contextmanager
def slot(folder: Path, slots: int) -> Iterator[None]:
    """Each slot is a locked file, which a killed holder frees."""
    for attempt in count(1):
        with locked(f"{folder}/slot-{os.uname().nodename}-{os.getuid()}-{attempt % slots}", waiting_for=None) as held:
            if held:
                yield
                return
        time.sleep(0.05 if attempt % slots == 0 else 0)
