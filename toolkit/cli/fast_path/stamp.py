"""What a successful build saw and made. If all of it is as it was, the same command has nothing to do.

This is the whole of a no-op build, so it imports only what Python has loaded anyway, or nearly.
"""

from __future__ import annotations

import os
import sys
import time
import zlib

from toolkit.engine.signatures import identity, names_in, signature
from toolkit.locations import default_cache_dir, find_root, state_dir_of
from toolkit.state import load_state, save_state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_CACHE_VARIABLES = ("HOME", "XDG_CACHE_HOME")


class Invocation:
    """A command line, with all else that decides how tk reads it."""

    def __init__(self, arguments: list[str]) -> None:
        self.started_ns = time.time_ns()
        folders = [value for flag, value in zip(arguments, arguments[1:], strict=False) if flag == "-C"]  # noqa: RUF007
        self.cwd = os.path.realpath(folders[-1] if folders else ".")
        self.root = find_root(self.cwd)
        variables = sorted(item for item in os.environ.items() if item[0][:3] == "TK_" or item[0] in _CACHE_VARIABLES)
        self.key = ascii((arguments, self.cwd, self.root, variables, sys.executable, sys.path))
        self.wants_help = arguments in ([], ["-h"], ["--help"])
        cache_dir = os.environ.get("TK_CACHE_DIR") or default_cache_dir()
        self.folder = f"{cache_dir}/tk-help" if self.wants_help else f"{state_dir_of(self.root or self.cwd)}/stamps"
        self.path = f"{self.folder}/{zlib.crc32(self.key.encode()):08x}"

    @property
    def seconds(self) -> float:
        return (time.time_ns() - self.started_ns) / 1e9


class Stamp:
    """Paths are absolute or from the root."""

    key: str
    variables: dict[str, str | None]
    """Those that planning read."""
    planned_from: dict[str, int]
    """The signature of each path that planning read, following links."""
    listings: dict[str, str]
    """What each folder among those held, since saving a file by renaming changes only the signature."""
    own_names: tuple[str, ...]
    """What tk itself puts in the root."""
    paths: list[str]
    """Every action's inputs and outputs."""
    signatures: list[int]
    count: int
    reply: str | None
    """The help text; or, under `--json`, the report of a build that has nothing to do."""

    def __init__(self, **fields: Any) -> None:
        vars(self).update(fields)

    @staticmethod
    def load(invocation: Invocation) -> Stamp | None:
        fields = load_state(invocation.path)
        return Stamp(**fields) if fields and fields["key"] == invocation.key else None

    def save(self, invocation: Invocation) -> None:
        save_state(invocation.path, vars(self))

    def plan_holds(self) -> bool:
        """Whether planning would give the same actions. Call it, and `changed_paths`, from the root."""
        if any(os.environ.get(name) != value for name, value in self.variables.items()):
            return False
        for path, old in self.planned_from.items():
            if signature(path, follow=True) != old:
                listing = self.listings.get(path)
                if listing is None or listing != describe_folder(path, self.own_names if path == "./" else ()):
                    return False
        return True

    def changed_paths(self) -> set[str]:
        try:
            now = list(map(hash, map(identity, map(os.lstat, self.paths))))
        except OSError:
            now = list(map(signature, self.paths))
        if now == self.signatures:
            return set()
        return {path for path, new, old in zip(self.paths, now, self.signatures, strict=True) if new != old}


def describe_folder(path: str, without: tuple[str, ...]) -> str | None:
    try:
        return describe_names(names_in(path), without)
    except OSError:
        return None


def describe_names(names: list[str], without: tuple[str, ...]) -> str:
    return "\0".join(sorted(name for name in names if name not in without))
