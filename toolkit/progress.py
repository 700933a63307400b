"""Show a run as it goes: live on a terminal, and as plain lines anywhere else."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, NamedTuple

from toolkit import heartbeat
from toolkit.engine.action_logs import CAUSE, ActionLogs
from toolkit.log_follower import LogFollower
from toolkit.logs import log

if TYPE_CHECKING:
    from rich.live import Live
    from rich.text import Text

    from toolkit.engine.action import Action, Result
    from toolkit.engine.options import RunOptions

_TAIL_LINES = 20
_MOST_ROWS = 12
_STREAM_SECONDS = 0.1


@contextmanager
def progress_display(actions: Sequence[Action], options: RunOptions, *, stream: bool = False) -> Iterator[Lines]:
    live = sys.stderr.isatty() and os.environ.get("TERM") != "dumb" and not log.structured
    display = (Streams if stream else Terminal if live else Lines)(actions, options)
    with display.closing:
        display.closing.enter_context(heartbeat.repeating(display.show_running, heartbeat.SECONDS))
        yield display


def brief(reasons: Sequence[str]) -> str:
    return reasons[0] + (f", and {len(reasons) - 1} more" if len(reasons) > 1 else "") if reasons else ""


def shown(path: str) -> str:
    """A path as short as it can be for the user to paste."""
    relative = os.path.relpath(path)
    return path if relative.startswith("..") else relative


def log_tail(path: str, lines: int = _TAIL_LINES) -> str:
    try:
        with open(path, "rb") as stream:
            stream.seek(max(0, os.fstat(stream.fileno()).st_size - 400 * lines))
            return "\n".join(stream.read().decode(errors="replace").rpartition(CAUSE)[2].splitlines()[-lines:])
    except OSError:
        return ""


class _Running(NamedTuple):
    since: float
    log: LogFollower


class Lines:
    """A line for each action that ran, the end of the log of each that failed, and now and then what is running."""

    def __init__(self, actions: Sequence[Action], options: RunOptions) -> None:
        self._total = sum(action.listed for action in actions)
        self._done = 0
        self._quiet = options.dry_run
        self._logs = ActionLogs(options.state_dir)
        self._opened = time.monotonic()
        self._running: dict[str, _Running] = {}
        self._lock = threading.Lock()
        """For `_running` and its logs, which other threads read."""
        self.closing = ExitStack()

    def started(self, action: Action) -> None:
        log.debug("started", action=action.name, argv=list(action.argv))
        follower = LogFollower(self._logs.path(action.name), action.env, action.unkeyed_env)
        with self._lock:
            self._running[action.name] = _Running(time.monotonic(), follower)

    def finished(self, result: Result) -> None:
        with self._lock:
            self._running.pop(result.action.name, None)
        if not result.action.listed and result.status != "failed":
            return
        self._done += 1
        name = result.action.name
        fields = {"action": name, "status": result.status}
        if result.status == "failed":
            lines = [f"{name} failed: {result.error}"]
            if result.log:
                lines += [*self._tail(result.log), f"  full log: {shown(result.log)}"]
            if result.kept_sandbox:
                lines.append(f"  sandbox: {result.kept_sandbox} (tk-rerun.sh there repeats the command)")
            log.error("\n".join(lines), **fields)
        elif result.status == "built" and not self._quiet:
            verb = "built" if result.action.outputs else "passed"
            log.info(f"{self._count} {verb} {name} in {result.seconds:.1f} s: {brief(result.reasons)}", **fields)
        else:
            log.debug(result.source or result.error, **fields)

    def show_running(self) -> None:
        rows = self._rows()
        for name, seconds, status in rows:
            log.info(f"{self._count} running {name} for {seconds:.0f} s" + (status and f": {status}"), action=name)
        if not rows:
            log.info(f"{self._count} still working after {time.monotonic() - self._opened:.0f} s")
        elif len(rows) == _MOST_ROWS < len(self._running):
            log.info(f"{self._count} and {len(self._running) - _MOST_ROWS} more")

    @property
    def _count(self) -> str:
        return f"[{self._done}/{self._total}]"

    def _rows(self) -> list[tuple[str, float, str]]:
        """The name, seconds and status of those that have run longest."""
        with self._lock:
            now, oldest = time.monotonic(), list(self._running.items())[:_MOST_ROWS]
            return [(name, now - running.since, self._status(running.log)) for name, running in oldest]

    def _status(self, follower: LogFollower) -> str:
        for _ in follower.read():  # Nothing else reads it.
            pass
        return follower.status

    def _tail(self, path: str) -> list[str]:
        return [f"  | {line}" for line in log_tail(path).splitlines()]


class Streams(Lines):
    """The same lines, among the output of the actions as it comes."""

    def __init__(self, actions: Sequence[Action], options: RunOptions) -> None:
        super().__init__(actions, options)
        pools = {action.pool for action in actions}
        in_turn = options.jobs == 1 or (len(pools) == 1 and all(pool and pool.size <= 1 for pool in pools))
        self._prefixed = len(actions) > 1 and (not in_turn or bool(options.remote and options.remote.execute))
        self.closing.callback(self._copy_all, to_the_end=True)  # What an interrupted action said last.
        self.closing.enter_context(heartbeat.repeating(self._copy_all, _STREAM_SECONDS))

    def started(self, action: Action) -> None:
        log.info(f"{self._count} starting {action.name}", action=action.name)
        super().started(action)

    def finished(self, result: Result) -> None:
        with self._lock:
            if running := self._running.get(result.action.name):
                self._copy(result.action.name, running.log, to_the_end=True)
        super().finished(result)

    def _status(self, follower: LogFollower) -> str:
        return follower.status

    def _tail(self, path: str) -> list[str]:
        return []

    def _copy_all(self, *, to_the_end: bool = False) -> None:
        with self._lock:
            for name, running in self._running.items():
                self._copy(name, running.log, to_the_end=to_the_end)

    def _copy(self, name: str, follower: LogFollower, *, to_the_end: bool) -> None:
        for lines in follower.read(to_the_end=to_the_end):
            log.output(lines, f"{name} | " if self._prefixed else "", action=name)


class Terminal(Lines):
    """The same lines, above a table of what is running now."""

    _live: Live | None = None

    def started(self, action: Action) -> None:
        super().started(action)
        if self._live is None:
            from rich.console import Console
            from rich.live import Live

            console = Console(stderr=True, soft_wrap=True, highlight=False)
            self._live = Live(console=console, get_renderable=self._render, transient=True, redirect_stdout=False)
            self.closing.callback(self._live.stop)
            self._live.start()

    def show_running(self) -> None:
        if self._live is None:
            super().show_running()

    def _render(self) -> Text:
        from rich.text import Text

        filled, seconds = 30 * self._done // max(self._total, 1), time.monotonic() - self._opened
        text = Text.assemble(("━" * filled, "green"), ("─" * (30 - filled), "dim"), no_wrap=True, overflow="ellipsis")
        text.append(f" {self._done}/{self._total}  {len(self._running)} running  {seconds:.0f} s")
        for name, seconds, status in self._rows():
            text.append(f"\n{seconds:6.1f} s  ", "dim").append(name).append(status and f"  {status}", "dim")
        return text
