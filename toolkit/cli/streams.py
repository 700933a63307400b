"""Standard streams on which lost output is an error. A no-op build imports this, so it imports nothing heavy."""

from __future__ import annotations

import io
import os
import sys

from toolkit.errors import TkError
from toolkit.machine_errors import STDOUT, writing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TextIO

    from _typeshed import ReadableBuffer

_ERRORS = "backslashreplace"  # A name that the terminal cannot show must not end the run.


class _Stdout(io.FileIO):
    def write(self, data: ReadableBuffer, /) -> int:
        with writing(STDOUT):
            return super().write(data)


def prepare_streams() -> None:
    # The next file to be opened would take a closed stream's descriptor. This stdin fails when it is read.
    sys.stdin = sys.stdin or os.fdopen(os.open(os.devnull, os.O_WRONLY))
    closed, sys.stdout = sys.stdout is None, sys.stdout or _nowhere()
    sys.stderr = sys.stderr or _nowhere()
    if closed:
        raise TkError("stdout is closed; to drop the result, send it to /dev/null")
    if (old := sys.__stdout__) and sys.stdout is old:
        # Always with a buffer: under PYTHONUNBUFFERED, Python drops the rest of a write that a full disk cuts short.
        old.flush()
        raw, by_line = _Stdout(old.fileno(), "w", closefd=False), old.line_buffering or old.write_through
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(raw), old.encoding, _ERRORS, line_buffering=by_line)


def flush_or_drop(stream: TextIO) -> None:
    """Python flushes once more as it exits, and a failure there is a traceback and a status of 120."""
    try:
        stream.flush()
    except OSError:
        os.dup2(_nowhere().fileno(), stream.fileno())


def _nowhere() -> TextIO:
    return open(os.open(os.devnull, os.O_WRONLY), "w", errors=_ERRORS, closefd=False)
