"""Run commands so that none outlives its action, its timeout or an interrupt."""

from __future__ import annotations

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from toolkit.errors import TkError

RUN_MARK = "TK_RUN"
"""Set for every command to a value that names the workspace, so that its orphans can be found."""

_GRACE_SECONDS = 2.0


class Cancelled(Exception):
    """The run was interrupted."""


class Processes:
    """The commands of one run. Each leads its own process group."""

    def __init__(self) -> None:
        self.cancelled = threading.Event()
        self._running: set[subprocess.Popen[bytes]] = set()

    def run(
        self,
        argv: Sequence[str],
        cwd: str,
        env: Mapping[str, str],
        log: int,
        timeout: float | None,
        *,
        inherit: Sequence[int] = (),
    ) -> int | None:
        """The exit status, negative for a signal; None on a timeout. `log` and `inherit` are descriptors."""
        if self.cancelled.is_set():
            raise Cancelled
        try:
            process = subprocess.Popen(
                argv,
                cwd=cwd,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=inherit,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise TkError(f"cannot start {argv[0]}: {getattr(error, 'strerror', error)}") from None
        self._running.add(process)
        status = None
        try:
            if not self.cancelled.is_set():
                status = process.wait(timeout)
        except subprocess.TimeoutExpired:
            _signal_group(process, signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                process.wait(_GRACE_SECONDS)
        finally:
            _signal_group(process, signal.SIGKILL)  # Whatever it left in the background, too.
            process.wait()
            self._running.discard(process)
        if self.cancelled.is_set():
            raise Cancelled
        return status

    def cancel(self) -> None:
        self.cancelled.set()
        for process in self._running.copy():
            _signal_group(process, signal.SIGTERM)
        _wait_while(lambda: self._running)
        for process in self._running.copy():
            _signal_group(process, signal.SIGKILL)


def _signal_group(process: subprocess.Popen[bytes], number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)


def kill_orphans(mark: str) -> None:
    """Kill what this workspace's commands left behind: daemons, and the children of a killed tk."""
    killed: set[int] = set()

    def any_left() -> bool:  # One may start another just before it dies; and the dying still hold their locks.
        found = _marked(mark)
        for pid in found:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        killed.update(found)
        return bool(found) or any(map(_is_alive, killed))

    _wait_while(any_left)


def _marked(mark: str) -> list[int]:
    needle, found = os.fsencode(f"\0{RUN_MARK}={mark}\0"), []
    with suppress(FileNotFoundError):
        for pid in filter(str.isdecimal, os.listdir("/proc")):
            with suppress(OSError), open(f"/proc/{pid}/environ", "rb", buffering=0) as stream:
                if needle in b"\0" + stream.readall():
                    found.append(int(pid))
    return found


def _is_alive(pid: int) -> bool:
    with suppress(OSError), open(f"/proc/{pid}/stat", "rb") as stream:
        return not stream.read().rpartition(b") ")[2].startswith(b"Z")
    return False


def _wait_while(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + _GRACE_SECONDS
    while condition() and time.monotonic() < deadline:
        time.sleep(0.01)
