"""A private folder for each action, holding copies of its inputs and nothing else.

It keeps actions apart and shows up undeclared inputs. It is no security boundary.
"""

from __future__ import annotations

import itertools
import os
import re
import shlex
import threading
from collections.abc import Mapping
from contextlib import suppress

from toolkit.engine.action import Action
from toolkit.engine.digests import FOLDER, LINK, Manifest, stream_file
from toolkit.engine.outputs import write_entry
from toolkit.engine.store import Store
from toolkit.engine.trees import make_parents, remove_tree
from toolkit.errors import TkError


class Sandboxes:
    """The sandboxes of one run, under one temporary folder whose name starts with `mark`."""

    def __init__(self, mark: str, *, keep_failed: bool) -> None:
        self._mark = mark
        self._keep_failed = keep_failed
        self._base: str | None = None
        self._numbers = itertools.count()
        self._lock = threading.Lock()

    def create(self) -> Sandbox:
        with self._lock:
            if self._base is None:
                prefix = "tk-kept" if self._keep_failed else self._mark
                self._base = f"{temporary_folder()}/{prefix}-{os.urandom(4).hex()}"
                os.mkdir(self._base, 0o700)
            return Sandbox(f"{self._base}/{next(self._numbers)}")

    def remove_all(self) -> None:
        """Remove this run's sandboxes, and any that a killed run left. Kept ones stay."""
        parent = temporary_folder()
        with suppress(OSError):
            for name in os.listdir(parent):
                if name.startswith(f"{self._mark}-"):
                    remove_tree(f"{parent}/{name}")
            if self._keep_failed and self._base:
                os.rmdir(self._base)


def temporary_folder() -> str:
    # The vendor's scripts break on a path with spaces.
    chosen = os.path.realpath(os.environ.get("TMPDIR") or "/tmp")
    return chosen if re.fullmatch(r"[\w/.+-]+", chosen, re.ASCII) and os.path.isdir(chosen) else "/tmp"


class Sandbox:
    def __init__(self, root: str) -> None:
        self.root = root
        self._home = f"{root}.home"

    @property
    def env(self) -> dict[str, str]:
        return {"HOME": self._home, "TMPDIR": self._home}

    def work(self, action: Action) -> str:
        return f"{self.root}/{action.cwd}" if action.cwd else self.root

    def fill(self, action: Action, checkout: str, sources: Manifest, built: Manifest, store: Store) -> Manifest:
        """Copy the inputs in, and return the sources as copied: one may have been edited since it was hashed."""
        os.mkdir(self.root)
        os.mkdir(self._home)
        start = f"{action.cwd}/" if action.cwd else ""
        make_parents(
            self.root, (*sources, *built, start, *(start + path for path in (*action.outputs, *action.reports)))
        )
        copied: Manifest = {}
        for path, entry in sources.items():
            if entry[0] in (LINK, FOLDER):
                write_entry(store, entry, f"{self.root}/{path}")
                copied[path] = entry
                continue
            # Copy, never link: run.sh resolves its own path, and would build in the checkout.
            try:
                copied[path] = (entry[0], *stream_file(f"{checkout}/{path}", f"{self.root}/{path}", entry[0]))
            except FileNotFoundError:
                raise TkError(f"{path} was removed during the build; build again") from None
        for path, entry in built.items():
            write_entry(store, entry, f"{self.root}/{path}")
        return copied

    def keep(self, action: Action, env: Mapping[str, str]) -> str:
        """Leave the sandbox in place, with a script that repeats the command."""
        command = shlex.join(["env", "-i", *(f"{name}={value}" for name, value in env.items()), *action.argv])
        with open(os.open(f"{self.root}/tk-rerun.sh", os.O_WRONLY | os.O_CREAT, 0o700), "wb") as script:
            script.write(os.fsencode(f"#!/bin/sh\ncd {shlex.quote(self.work(action))} && exec {command}\n"))
        return self.root

    def remove(self) -> None:
        with suppress(OSError):  # An orphan may still be writing here; the end of the run tries again.
            remove_tree(self.root)
            remove_tree(self._home)
