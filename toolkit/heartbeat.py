"""Signs of life. CI systems end a job that stays silent."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

SECONDS = 30.0


@contextmanager
def repeating(work: Callable[[], object], seconds: float) -> Iterator[None]:
    """Call `work` on a thread of its own after each pause, for as long as the block lasts."""
    over = threading.Event()

    def repeat() -> None:
        with suppress(OSError, MemoryError):  # The main thread will meet the same, and report it.
            while not over.wait(seconds):
                work()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
