"""Let a plugin start an action's command itself, and work around it in tk's own process."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from toolkit.engine.action_logs import CAUSE
from toolkit.engine.observe.watch import Watch
from toolkit.engine.process import Cancelled
from toolkit.errors import TkError


class _Ended(BaseException):
    """The command timed out or was cancelled. This is no Exception, so that no plugin is blamed for it."""


@dataclass(frozen=True)
class Launch:
    """What `Action.supervise` is given."""

    argv: Sequence[str]
    env: Mapping[str, str]
    cwd: Path
    out: Path
    """The folder that the outputs are taken from."""
    top: Path
    """The sandbox's top folder, or the workspace root."""
    watch: Watch
    """It observes what `run` starts. What the plugin itself reads is not observed."""
    batch: Sequence[str]
    """The names of the actions of its `Action.batch` that wait for it."""
    _log: int
    _run: Callable[[Sequence[str], Mapping[str, str], str, Watch], int | None]

    def run(
        self, argv: Sequence[str] | None = None, env: Mapping[str, str] | None = None, cwd: Path | None = None
    ) -> int:
        """Run the action's command, or a changed one, and give its exit status."""
        status = self._status(argv or self.argv, env or self.env, cwd or self.cwd, self.watch)
        if status is None:
            raise _Ended from None
        return status

    def attempt(self, argv: Sequence[str], env: Mapping[str, str], cwd: Path, watch: Watch) -> tuple[int | None, str]:
        """Run one of several commands under a watch of its own. Give its status (None if it timed out) and output."""
        start = os.fstat(self._log).st_size
        status = self._status(argv, env, cwd, watch)
        with open(self._log, "rb", closefd=False) as log:
            log.seek(start)
            return status, log.read().decode(errors="replace")

    def note(self, text: str) -> None:
        """Add a line to the action's log, from any thread."""
        os.write(self._log, f"{text}\n".encode(errors="replace"))

    def _status(self, argv: Sequence[str], env: Mapping[str, str], cwd: Path, watch: Watch) -> int | None:
        try:
            return self._run(argv, env, str(cwd), watch)
        except Cancelled as cancelled:
            raise _Ended from cancelled


def supervised(supervise: Callable[[Launch], int | None], launch: Launch) -> int | None:
    """The exit status; None on a timeout. An error's first line becomes the action's, and the rest ends its log."""
    try:
        return supervise(launch)
    except _Ended as ended:
        if ended.__cause__:
            raise ended.__cause__ from None
        return None
    except TkError as error:
        first, _, rest = str(error).partition("\n")
        if rest:
            launch.note(CAUSE + rest)
        raise TkError(first) from None
