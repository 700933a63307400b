"""Say why a kernel was not in the cache, by comparing with the op's last build on this machine."""

from __future__ import annotations

import os
import threading
from collections.abc import Mapping
from pathlib import Path

from cmake_gen.kernel_cache.files import digest
from toolkit import format_list, load_state, save_state


class History:
    def __init__(self, state: Path) -> None:
        self._state = state
        self._causes: dict[str, str] = {}
        self._lock = threading.Lock()

    def cause(self, subject: str, parts: Mapping[str, str], version: str) -> str:
        """What a miss of `subject` would be put down to. `version` is a digest of `parts`, which become its last."""
        with self._lock:
            if version not in self._causes:
                path = self._state / f"op-{digest(subject)}"
                last = load_state(path)
                self._causes[version] = "first build" if last is None else _difference(last, parts)
                if last != parts:
                    save_state(path, parts)
            return self._causes[version]


def _difference(old: Mapping[str, str], new: Mapping[str, str]) -> str:
    changed = [name for name in new if name in old and old[name] != new[name]]
    # A new include shows as a change of its includer, so those come first.
    for names, verb in ((changed, "changed"), (new.keys() - old.keys(), "added"), (old.keys() - new.keys(), "removed")):
        if names:
            return f"{format_list(sorted(set(map(os.path.basename, names))))} {verb}"
    return "new dtypes or flags, or not kept in the cache"
