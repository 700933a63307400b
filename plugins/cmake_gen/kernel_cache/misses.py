"""Say why a kernel was not in the cache, by comparing with the op's last build on this machine."""

from __future__ import annotations

import os
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from cmake_gen.kernel_cache.files import digest
from toolkit import format_list, load_state, save_state


class Version(NamedTuple):
    """What the keys of an op's kernels for one SoC have in common."""

    op: str
    soc: str
    parts: Mapping[str, str]
    digest: str


class History:
    def __init__(self, state: Path) -> None:
        self._state = state
        self._causes: dict[str, str] = {}
        self._saved: set[str] = set()
        self._lock = threading.Lock()

    def cause(self, version: Version) -> str:
        """What a miss would be put down to. Ask before `save`."""
        with self._lock:
            if version.digest not in self._causes:
                last = load_state(self._path(version))
                self._causes[version.digest] = "first build" if last is None else _difference(last, version.parts)
            return self._causes[version.digest]

    def save(self, version: Version) -> None:
        """Note that a kernel of this version is in the cache."""
        with self._lock:
            if version.digest not in self._saved:
                self._saved.add(version.digest)
                save_state(self._path(version), version.parts)

    def _path(self, version: Version) -> Path:
        return self._state / f"op-{digest(version.op, version.soc)}"


def _difference(old: Mapping[str, str], new: Mapping[str, str]) -> str:
    changed = [name for name in new if name in old and old[name] != new[name]]
    # A new include shows as a change of its includer, so those come first.
    for names, verb in ((changed, "changed"), (new.keys() - old.keys(), "added"), (old.keys() - new.keys(), "removed")):
        if names:
            return f"{format_list(sorted(set(map(os.path.basename, names))))} {verb}"
    return "not in the cache with these dtypes and flags"
