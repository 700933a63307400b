"""Run the user's command as a shell would: with the terminal, its signals and its exit status."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

from toolkit import TkError

_STOP = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT}
_SENT_BY_TERMINAL = 0x80  # SI_KERNEL


@contextmanager
def holding_signals() -> Iterator[Callable[[], object]]:
    """Enter it before the first thread starts, as threads inherit the mask. Its value lets the signals go early."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {*_STOP, signal.SIGCHLD})
    release = partial(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
    try:
        yield release
    finally:
        release()


def run_in_foreground(argv: Sequence[str], env: Mapping[str, str]) -> int:
    """Within `holding_signals`."""
    try:
        restored = (signal.SIGPIPE, signal.SIGXFSZ)  # Python ignores these.
        # Through env, which looks the command up on the new PATH and runs a script that has no #! line.
        child = os.posix_spawnp("env", ["env", "--", *argv], env, setsigmask=(), setsigdef=restored)
    except (OSError, ValueError) as error:
        raise TkError(f"cannot start {argv[0]}: {error}") from None
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        received = signal.sigtimedwait({*_STOP, signal.SIGCHLD}, 1)
        if received and received.si_signo in _STOP and received.si_code != _SENT_BY_TERMINAL:
            os.kill(child, received.si_signo)  # The terminal has told the command itself.
    while signal.sigtimedwait(_STOP, 0):
        pass
    status = os.waitstatus_to_exitcode(ended[1])
    return status if status >= 0 else 128 - status
