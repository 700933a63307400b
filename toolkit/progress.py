"""Show a run as it goes: live on a terminal, and as plain lines anywhere else."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from toolkit.logs import log

if TYPE_CHECKING:
    from rich.live import Live
    from rich.text import Text

    from toolkit.engine.action import Action, Result

_TAIL_LINES = 20
_MOST_ROWS = 12


@contextmanager
def progress_display(total: int, *, quiet: bool = False) -> Iterator[Lines]:
    live = sys.stderr.isatty() and os.environ.get("TERM") != "dumb" and not log.structured
    display = (Terminal if live else Lines)(total, quiet)
    try:
        yield display
    finally:
        display.close()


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
            return "\n".join(stream.read().decode(errors="replace").splitlines()[-lines:])
    except OSError:
        return ""


class Lines:
    """A line for each action that ran, and the end of the log of each that failed."""

    def __init__(self, total: int, quiet: bool) -> None:
        self._total = total
        self._done = 0
        self._quiet = quiet

    def started(self, action: Action) -> None:
        log.debug("started", action=action.name, argv=list(action.argv))

    def finished(self, result: Result) -> None:
        if not result.action.listed and result.status != "failed":
            return
        self._done += 1
        name, count = result.action.name, f"[{self._done}/{self._total}]"
        fields = {"action": name, "status": result.status}
        if result.status == "failed":
            lines = [f"{name} failed: {result.error}"]
            if result.log:
                lines += [f"  | {line}" for line in log_tail(result.log).splitlines()]
                lines.append(f"  full log: {shown(result.log)}")
            if result.kept_sandbox:
                lines.append(f"  sandbox: {result.kept_sandbox} (tk-rerun.sh there repeats the command)")
            log.error("\n".join(lines), **fields)
        elif result.status == "built" and not self._quiet:
            verb = "built" if result.action.outputs else "passed"
            log.info(f"{count} {verb} {name} in {result.seconds:.1f} s: {brief(result.reasons)}", **fields)
        else:
            log.debug(result.source or result.error, **fields)

    def close(self) -> None:
        pass


class Terminal(Lines):
    """The same lines, above a table of what is running now."""

    def __init__(self, total: int, quiet: bool) -> None:
        super().__init__(total, quiet)
        self._running: dict[str, float] = {}
        self._live: Live | None = None
        self._opened = time.monotonic()

    def started(self, action: Action) -> None:
        self._running[action.name] = time.monotonic()
        if self._live is None:
            from rich.console import Console
            from rich.live import Live

            console = Console(stderr=True, soft_wrap=True, highlight=False)
            self._live = Live(console=console, get_renderable=self._render, transient=True, redirect_stdout=False)
            self._live.start()

    def finished(self, result: Result) -> None:
        self._running.pop(result.action.name, None)
        super().finished(result)

    def close(self) -> None:
        if self._live:
            self._live.stop()

    def _render(self) -> Text:
        from rich.text import Text

        now, running = time.monotonic(), list(self._running.items())
        filled = 30 * self._done // max(self._total, 1)
        text = Text.assemble(("━" * filled, "green"), ("─" * (30 - filled), "dim"), no_wrap=True, overflow="ellipsis")
        text.append(f" {self._done}/{self._total}  {len(running)} running  {now - self._opened:.0f} s")
        for name, since in running[:_MOST_ROWS]:
            text.append(f"\n{now - since:6.1f} s  ", "dim").append(name)
        return text
