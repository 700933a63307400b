"""Run the user's command as a shell would: with the terminal, its signals and its exit status."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

from cmake_gen.kernel_cache.launcher import HELD, RESTORED, wait
from toolkit import TkError


@contextmanager
def holding_signals() -> Iterator[Callable[[], object]]:
    """Enter it before the first thread starts, as threads inherit the mask. Its value lets the signals go early."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, HELD)
    release = partial(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
    try:
        yield release
    finally:
        release()


def run_in_foreground(argv: Sequence[str], env: Mapping[str, str]) -> int:
    """Within `holding_signals`."""
    try:
        # Through env, which looks the command up on the new PATH and runs a script that has no #! line.
        child = os.posix_spawnp("env", ["env", "--", *argv], env, setsigmask=(), setsigdef=RESTORED)
    except (OSError, ValueError) as error:
        raise TkError(f"cannot start {argv[0]}: {error}") from None
    return wait(child)[0]
