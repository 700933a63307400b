"""Private copies of the checkout, in which calls of build.sh run side by side.

No flag moves `build/`, and tests find their data by paths relative to it, so each call needs a whole tree.
"""

from __future__ import annotations

import os
import subprocess
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ci_ut.op_ut.flags import THIRD_PARTY_OPTION, THIRD_PARTY_VARIABLE
from ci_ut.op_ut.mirror import link, mirror
from toolkit import load_state, locked, save_state
from toolkit.repo import THIRD_PARTY

_GIT_PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


class Place(NamedTuple):
    """Where a command runs, with its words and variables as they must be there."""

    tree: Path
    command: Sequence[str]
    env: Mapping[str, str]
    digests: Mapping[str, str] | None = None
    """In a work copy, those of the copied files."""


class WorkCopies(NamedTuple):
    folder: Path
    """Holds a folder for each."""
    total: int
    not_copied: Collection[str]
    """Paths from the root."""
    neighbours: Sequence[str]
    """Folders beside the checkout that the build prefers if they exist, such as `../ops-tensor`."""

    @contextmanager
    def use(self, call: str, checkout: Place, turn: threading.Lock) -> Iterator[Place]:
        """Take a free copy, and update it in `turn`. One that has made this call before has the least to build."""
        homes = [self.folder / f"ut-copy-{number}" for number in range(1, self.total + 1)]
        homes.sort(key=lambda home: call not in (load_state(home / "calls") or ()))
        for home, waiting_for in [*((home, None) for home in homes), (homes[0], "a work copy")]:
            home.mkdir(parents=True, exist_ok=True)
            with locked(f"{home}/lock", waiting_for=waiting_for) as is_ours:
                if is_ours:
                    save_state(home / "calls", {call, *(load_state(home / "calls") or ())})
                    os.utime(home)  # The least recently used is pruned first.
                    with turn:
                        place = self._updated(home, checkout)
                    yield place
                    return

    def _updated(self, home: Path, checkout: Place) -> Place:
        source, command = checkout.tree, checkout.command
        tree = home / "checkouts" / source.name  # Two deep, so that the neighbours stay inside `home`.
        digests = mirror(source, tree, home / "mirrored", {*self.not_copied, THIRD_PARTY}, hidden_folders=False)
        for path in self.neighbours:
            if home in (place := Path(os.path.normpath(tree / path))).parents:
                link(place, (source / path).resolve())
        _share_third_party(source / THIRD_PARTY, tree / THIRD_PARTY, home)

        # build.sh runs git, which must not find the user's repository above the copy.
        env = {name: value for name, value in checkout.env.items() if name not in _GIT_PLACES}
        env |= {"GIT_CEILING_DIRECTORIES": str(home), "PWD": str(tree)}
        if (source / ".git").exists() and not (tree / ".git").exists():
            with suppress(FileNotFoundError):
                subprocess.run(["git", "init", "--quiet", str(tree)], env=env, capture_output=True)

        if (shared := env.get(THIRD_PARTY_VARIABLE)) and (given := f"{THIRD_PARTY_OPTION}={shared}") in command:
            own = home / THIRD_PARTY
            own.mkdir(exist_ok=True)
            _share_third_party(source / shared, own, home)
            env[THIRD_PARTY_VARIABLE] = str(own)
            command = [f"{THIRD_PARTY_OPTION}={own}" if word == given else word for word in command]
        return Place(tree, command, env, digests)


def _share_third_party(source: Path, dest: Path, home: Path) -> None:
    """Every configure runs `git checkout` in the clones there, so those are copied; the rest is linked.

    What the copy has downloaded for itself stays.
    """
    for entry in source.iterdir() if source.is_dir() else ():
        own = dest / entry.name
        if (entry / ".git").is_dir():
            link(own, None)
            mirror(entry, own, home / f"mirrored-{dest.parent.name}-{entry.name}", (), hidden_folders=True)
        elif own.is_symlink() or not own.exists():
            link(own, entry.resolve())
