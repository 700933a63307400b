"""What a successful build saw and made. If all of it is as it was, the same command has nothing to do.

This is the whole of a no-op build, so it imports only what Python has loaded anyway, or nearly.
"""

from __future__ import annotations

import os
import sys
import time

from toolkit.cli.fast_path.scan import differing, in_child, processes_for
from toolkit.engine.signatures import names_in
from toolkit.locations import default_cache_dir, find_root, state_dir_of
from toolkit.secret_values import fingerprint
from toolkit.state import load_state, save_state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_CACHE_VARIABLES = ("HOME", "XDG_CACHE_HOME")


class Invocation:
    """A command line, with all else that decides how tk reads it."""

    def __init__(self, arguments: list[str]) -> None:
        self.started_ns = time.time_ns()
        folders = [value for flag, value in zip(arguments, arguments[1:], strict=False) if flag == "-C"]  # noqa: RUF007
        self.cwd = os.path.realpath(folders[-1] if folders else ".")
        self.configured_root = find_root(self.cwd)
        variables = sorted(item for item in os.environ.items() if item[0][:3] == "TK_" or item[0] in _CACHE_VARIABLES)
        self.key = fingerprint((3, arguments, self.cwd, self.configured_root, variables, sys.executable, sys.path))
        self.wants_help = arguments in ([], ["-h"], ["--help"])
        self.last: Stamp | None = None
        """The stamp of this command's last success, if only files have changed since."""
        self.changed: set[str] = set()
        """What differs from `last`, by the names that its readers know."""

    @property
    def seconds(self) -> float:
        return (time.time_ns() - self.started_ns) / 1e9

    def likely_root(self) -> str | None:
        """Only plugins know a repository that has no `pants.toml`; but an earlier build has left its state there."""
        folder = self.configured_root or self.cwd
        while not (self.configured_root or os.path.isdir(state_dir_of(folder))):
            if folder == (folder := os.path.dirname(folder)):
                return None
        return folder

    def stamp_path(self, root: str) -> str:
        cache_dir = os.environ.get("TK_CACHE_DIR") or default_cache_dir()
        folder = f"{cache_dir}/tk-usage" if self.wants_help else f"{state_dir_of(root)}/stamps"
        return f"{folder}/{self.key[:8]}"


class Stamp:
    """Paths are absolute or from the root."""

    def __init__(self, key: str) -> None:
        self.key = key
        self.variables: dict[str, str] = {}
        """The fingerprint of each variable that planning read."""
        self.read: dict[str, int] = {}
        """The signature of each path that planning read, following links."""
        self.listings: dict[str, str] = {}
        """What each folder among those held, since saving a file by renaming changes only the signature."""
        self.own_names: tuple[str, ...] = ()
        """What tk itself puts in the root."""
        self.existence: dict[str, bool] = {}
        self.files: dict[str, int] = {}
        """The signature of every action's inputs and outputs."""
        self.always: list[str] = []
        """The parts of the plan that must be checked in every build, such as those that are never cached."""
        self.edited: list[str] = []
        """A few of the paths that had changed before that build. They are the likeliest to change again."""
        self.messages: list[tuple[str, str]] = []
        self.reply = ""
        """What a build with nothing to do prints; or the help text."""
        self.timed = False
        """Whether the time taken follows the reply."""
        self.plan = b""
        """A packed `PlanMap`, which only a build that has work to do unpacks."""

    @staticmethod
    def load(invocation: Invocation, root: str) -> Stamp | None:
        fields: dict[str, Any] | None = load_state(invocation.stamp_path(root))
        if not fields or fields["key"] != invocation.key:
            return None
        stamp = Stamp(invocation.key)
        vars(stamp).update(fields)
        same = all(fingerprint(os.environ.get(name)) == value for name, value in stamp.variables.items())
        return stamp if same else None

    def changes(self, prepare: Callable[[], object] | None = None) -> set[str]:
        """Call it from the root. A path whose existence has changed comes after a `?`.

        If it is plain at once that there is work, `prepare` may run during the search for the rest.
        """
        if prepare and processes_for(len(self.files)) > 1 and self._is_edited_again():
            answer = in_child(lambda: self._search(spare_cores=1))
            prepare()
            return set(answer())
        return set(self._search())

    def save(self, path: str) -> None:
        save_state(path, vars(self))

    def listing(self, path: str, names: list[str]) -> str:
        return "\0".join(sorted(name for name in names if path != "./" or name not in self.own_names))

    def _search(self, spare_cores: int = 0) -> list[str]:
        appeared = [f"?{path}" for path, existed in self.existence.items() if os.path.exists(path) != existed]
        read = differing(self.read, follow=True, spare_cores=spare_cores)
        files = differing(self.files, follow=False, spare_cores=spare_cores)
        return [*appeared, *(path for path in read if not self._lists_the_same(path)), *files, *self.always]

    def _is_edited_again(self) -> bool:
        tables = ((self.read, True), (self.files, False))
        return any(differing({p: table[p] for p in self.edited if p in table}, follow=f) for table, f in tables)

    def _lists_the_same(self, path: str) -> bool:
        try:
            return path in self.listings and self.listings[path] == self.listing(path, names_in(path))
        except OSError:
            return False
