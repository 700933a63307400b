"""Private copies of the checkout, in which calls of build.sh run side by side.

No flag moves `build/`, and tests find their data by paths relative to it, so each worker needs a whole tree.
"""

from __future__ import annotations

import fcntl
import os
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ci_ut.op_ut.mirror import link, mirror

THIRD_PARTY_VARIABLE = "ASCEND_3RD_LIB_PATH"
THIRD_PARTY_OPTION = "--cann_3rd_lib_path"

_THIRD_PARTY = "third_party"
_GIT_PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


class Workers(NamedTuple):
    folder: str
    """Holds a folder for each."""
    total: int
    not_copied: Sequence[str]
    """Paths from the root."""
    neighbours: Sequence[str]
    """Folders beside the checkout that the build prefers if they exist, such as `../ops-tensor`."""

    def enter(self, call: str, command: list[str]) -> list[str]:
        """Take a free worker for the life of this process, bring it up to date and move into it.

        Return `command` as it must be there.
        """
        checkout, home = Path.cwd(), self._claim(call)
        tree = home / "checkouts" / checkout.name  # Two deep, so that the neighbours stay inside the worker.
        print(f"[tk] updating {home.name}", flush=True)
        mirror(checkout, tree, home / "copied", {*self.not_copied, _THIRD_PARTY}, hidden_folders=False)
        for path in self.neighbours:
            if home in (place := Path(os.path.normpath(tree / path))).parents:
                link(place, (checkout / path).resolve())
        _share_third_party(checkout / _THIRD_PARTY, tree / _THIRD_PARTY, home)
        if any(word.startswith(f"{THIRD_PARTY_OPTION}=") for word in command) and os.environ.get(THIRD_PARTY_VARIABLE):
            shared, own = os.environ[THIRD_PARTY_VARIABLE], home / _THIRD_PARTY
            own.mkdir(exist_ok=True)
            _share_third_party(checkout / shared, own, home)
            os.environ[THIRD_PARTY_VARIABLE] = str(own)
            command = [f"{THIRD_PARTY_OPTION}={own}" if w == f"{THIRD_PARTY_OPTION}={shared}" else w for w in command]

        # build.sh runs git, which must not find the user's repository above the worker.
        for name in _GIT_PLACES:
            os.environ.pop(name, None)
        os.environ |= {"GIT_CEILING_DIRECTORIES": str(home), "PWD": str(tree)}
        if (checkout / ".git").exists() and not (tree / ".git").exists():
            with suppress(FileNotFoundError):
                subprocess.call(["git", "init", "--quiet", str(tree)], stderr=subprocess.DEVNULL)
        os.chdir(tree)
        print(f"[tk] running in {home.name}", flush=True)
        return command

    def _claim(self, call: str) -> Path:
        """One that has made this call before has the least to build."""
        homes = [Path(self.folder, f"ut-worker-{number}") for number in range(1, self.total + 1)]
        homes.sort(key=lambda home: call not in _calls_made(home))
        # The pool leaves one free. Should a killed run still hold it, wait.
        for home, mode in [*((home, fcntl.LOCK_NB) for home in homes), (homes[0], 0)]:
            home.mkdir(parents=True, exist_ok=True)
            lock = os.open(home / "lock", os.O_WRONLY | os.O_CREAT)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | mode)
                break
            except BlockingIOError:
                os.close(lock)
        (home / "calls").write_text("\n".join(sorted({call, *_calls_made(home)})), encoding="utf-8")
        os.utime(home)  # The least recently used is pruned first.
        return home


def _calls_made(home: Path) -> list[str]:
    try:
        return (home / "calls").read_text(encoding="utf-8").splitlines()
    except FileNotFoundError:
        return []


def _share_third_party(source: Path, dest: Path, home: Path) -> None:
    """Every configure runs `git checkout` in the clones there, so those are copied; the rest is linked.

    What a worker downloads for itself stays.
    """
    for entry in source.iterdir() if source.is_dir() else ():
        own = dest / entry.name
        if (entry / ".git").is_dir():
            link(own, None)
            mirror(entry, own, home / f"copied-{dest.parent.name}-{entry.name}", (), hidden_folders=True)
        elif own.is_symlink() or not own.exists():
            link(own, entry.resolve())
