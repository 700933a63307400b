"""When to try a call again."""

from __future__ import annotations

import math
import random
import threading

from toolkit.engine.process import Cancelled
from toolkit.engine.remote.errors import RpcError
from toolkit.logs import log

MOST_TRIES = 5
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 10.0
_PROGRESS_BYTES = 16 << 10


class Backoff:
    """The pauses between the tries of one piece of work. Each is twice the last, or what the server asks for."""

    def __init__(self, closed: threading.Event, longest_asked: float) -> None:
        self._closed = closed
        self._longest_asked = longest_asked
        self._seconds = _FIRST_PAUSE
        self._failures = self._furthest = 0

    def retry(self, error: RpcError, *, reached: int = 0, anyway: bool = False) -> None:
        """Pause before another try, or raise `error` if it is not retryable or the tries are used up.

        They count anew once a transfer has `reached` further than before. `anyway` makes any error retryable.
        """
        if reached >= self._furthest + _PROGRESS_BYTES:
            self._furthest, self._failures, self._seconds = reached, 0, _FIRST_PAUSE
        self._failures += 1
        asks_too_much = (error.retry_after or 0) > self._longest_asked
        if not (error.retryable or anyway) or asks_too_much or self._failures >= MOST_TRIES:
            raise error
        self.pause(error, math.inf)

    def pause(self, error: RpcError, most: float) -> None:
        # Random, so that the clients of a busy server do not all come back at once.
        seconds = min(max(self._seconds, error.retry_after or 0) * random.uniform(1, 1.25), most)
        self._seconds = min(2 * self._seconds, _LONGEST_PAUSE)
        log.debug("a call to the server failed", code=error.code.name, pause=round(seconds, 2))
        if self._closed.wait(seconds):
            raise Cancelled
