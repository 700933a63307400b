"""Signs of life. CI systems end a job that stays silent."""

from __future__ import annotations

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

from toolkit.logs import log

SECONDS = 30.0


@contextmanager
def repeating(work: Callable[[], object], seconds: float) -> Iterator[None]:
    """Call `work` on a thread of its own after each pause, for as long as the block lasts."""
    over = threading.Event()

    def repeat() -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())  # The main thread may be waiting for one.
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


def breaking_silence(command: str) -> AbstractContextManager[None]:
    """For all the rest of a command, such as planning and hooks: speak when nothing else has for too long."""
    started = time.monotonic()

    def speak() -> None:
        if (now := time.monotonic()) - log.last_written > 1.25 * SECONDS:  # So a line about an action comes first.
            log.status(f"{command} is still working after {now - started:.0f} s")

    return nullcontext() if sys.stderr.isatty() else repeating(speak, SECONDS / 4)
