"""The last output of each action, in a file of its own, with an index that says whose each file is."""

from __future__ import annotations

import json
import os
import re
import threading
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from toolkit.engine.digests import digest_bytes

if TYPE_CHECKING:
    from toolkit.engine.action import Action

CAUSE = "[tk] the cause:\n"
"""What follows this line in a log is all that a report needs to quote."""


class ActionLog(NamedTuple):
    name: str
    labels: dict[str, str]
    path: str


def file_name(action_name: str) -> str:
    readable = re.sub(r"[^\w.+-]+", "_", action_name).strip("_.")[-60:]
    return f"{readable}-{digest_bytes(os.fsencode(action_name))[:6]}"


class ActionLogs:
    def __init__(self, state_dir: str) -> None:
        self._folder = f"{state_dir}/logs"
        self._index = f"{self._folder}/index"
        self._indexed: set[str] | None = None
        self._lock = threading.Lock()

    def path(self, action_name: str) -> str:
        return f"{self._folder}/{file_name(action_name)}.log"

    def add(self, action: Action) -> str:
        """The path for its log. It is indexed at once, so that the log of a running or killed action is found too."""
        line = json.dumps([action.name, dict(action.labels)], default=str)
        with self._lock:
            if self._indexed is None:
                self._indexed = set(self._read_index())
            if line not in self._indexed:
                self._indexed.add(line)
                with suppress(OSError), open(self._index, "a") as stream:
                    stream.write(f"\n{line}")  # A line that a full disk cut short must not swallow this one.
        return self.path(action.name)

    def all(self) -> list[ActionLog]:
        """Sorted by name."""
        labels_of = {}
        for line in self._read_index():
            with suppress(ValueError, TypeError):
                name, labels = json.loads(line)
                labels_of[str(name)] = dict(labels)
        logs = (ActionLog(name, labels, self.path(name)) for name, labels in sorted(labels_of.items()))
        return [log for log in logs if os.path.isfile(log.path)]

    def _read_index(self) -> list[str]:
        with suppress(OSError), open(self._index, errors="replace") as stream:
            return stream.read().splitlines()
        return []
