"""Answer from the stamp alone, before plugins or BUILD files load."""

from __future__ import annotations

import fcntl
import os

from toolkit.cli.fast_path.stamp import Invocation, Stamp
from toolkit.locations import BUSY_FLAG, LOCK_FILE, state_dir_of
from toolkit.logs import log


def try_fast_path(invocation: Invocation) -> int | None:
    """The exit status, if there was nothing to do. Otherwise None, and `invocation` knows what has changed."""
    if invocation.wants_help:
        stamp = Stamp.load(invocation, "")
        return _reply(invocation, stamp) if stamp and not stamp.changes() else None
    if (root := invocation.likely_root()) is None:
        return None
    state_dir, start = state_dir_of(root), os.getcwd()
    try:
        lock = os.open(f"{state_dir}/{LOCK_FILE}", os.O_RDWR)
    except OSError:
        return None
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return None
        stamp = Stamp.load(invocation, root)
        if stamp is None or os.path.exists(f"{state_dir}/{BUSY_FLAG}"):
            return None
        os.chdir(root)
        invocation.last, invocation.changed = stamp, stamp.changes(_import_the_build)
        return None if invocation.changed else _reply(invocation, stamp)
    finally:
        os.close(lock)
        os.chdir(start)


def _import_the_build() -> None:
    import toolkit.cli.commands.build
    import toolkit.cli.dispatch
    import toolkit.engine.run  # noqa: F401


def _reply(invocation: Invocation, stamp: Stamp) -> int:
    for level, message in stamp.messages:
        getattr(log, level)(message)
    print(f"{stamp.reply} ({invocation.seconds:.1f} s)" if stamp.timed else stamp.reply)
    return 0
