"""Try the shortcut."""

from __future__ import annotations

import fcntl
import os

from toolkit.cli.fast_path.stamp import Invocation, Stamp
from toolkit.locations import BUSY_FLAG, LOCK_FILE, state_dir_of


def try_fast_path(invocation: Invocation) -> int | None:
    """The exit status, if the command has been carried out; None if it must go the long way."""
    if invocation.wants_help:
        saved = Stamp.load(invocation)
        if saved is None or not saved.plan_holds():
            return None
        print(saved.reply, end="")
        return 0
    if not invocation.root:
        return None
    state_dir, start = state_dir_of(invocation.root), os.getcwd()
    try:
        lock = os.open(f"{state_dir}/{LOCK_FILE}", os.O_RDWR)
    except OSError:
        return None
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return None
        stamp = Stamp.load(invocation)
        if stamp is None or os.path.exists(f"{state_dir}/{BUSY_FLAG}"):
            return None
        os.chdir(invocation.root)
        return _follow(invocation, stamp) if stamp.plan_holds() else None
    finally:
        os.close(lock)
        os.chdir(start)


def _follow(invocation: Invocation, stamp: Stamp) -> int | None:
    if stamp.changed_paths():
        return None
    count = stamp.count
    print(stamp.reply or f"{count} action{'s' * (count != 1)}: {count} up to date ({invocation.seconds:.1f} s)")
    return 0
