"""Read an action's log while it is being written."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property

from toolkit.engine.signatures import signature
from toolkit.secret_values import masked, secrets_in

_STATUS_MARK = "[tk] "
_MOST_BYTES = 1 << 16
"""Of one read, and so of a line: a longer one is split."""
_MOST_STATUS_CHARACTERS = 200


class LogFollower:
    """Make it before the action starts. Until the file changes, it holds the log of the run before."""

    def __init__(self, path: str, *variables: Mapping[str, str]) -> None:
        """`variables` are the action's. Their secrets are masked, and so are those of tk's own environment."""
        self._path = path
        self._variables = (os.environ, *variables)
        self._old_signature = signature(path)
        self._offset = 0
        self.status = ""
        """Of the lines read so far, the last that starts with the mark, without it."""

    def read(self, *, to_the_end: bool = False) -> Iterator[list[str]]:
        """The whole lines that are new, some at a time. `to_the_end` includes a last one that has no end."""
        if signature(self._path) == self._old_signature:
            return
        with suppress(FileNotFoundError), open(self._path, "rb", buffering=0) as stream:
            size = os.fstat(stream.fileno()).st_size  # Stop here, however fast it grows.
            if size < self._offset:  # It was begun anew, after a worker failed.
                self._offset = 0
            while self._offset < size and (data := os.pread(stream.fileno(), _MOST_BYTES, self._offset)):
                end = data.rfind(b"\n") + 1 or (len(data) if to_the_end or len(data) == _MOST_BYTES else 0)
                if not end:
                    break
                self._offset += end
                lines = masked(data[:end], self._secrets).decode(errors="replace").removesuffix("\n").split("\n")
                if marked := next((line for line in reversed(lines) if line.startswith(_STATUS_MARK)), None):
                    text = marked.removeprefix(_STATUS_MARK)[:_MOST_STATUS_CHARACTERS]
                    self.status = "".join(c if c.isprintable() else " " for c in text).strip()
                yield lines

    @cached_property
    def _secrets(self) -> list[bytes]:
        return secrets_in(*self._variables)
