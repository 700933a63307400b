"""A private folder for each action, holding copies of its inputs and nothing else.

It keeps actions apart and shows up undeclared inputs. It is no security boundary.
"""

from __future__ import annotations

import os
import shlex
import threading
from collections.abc import Mapping

from toolkit.engine.action import Action
from toolkit.engine.digests import FOLDER, LINK, Manifest, digest_bytes, stream_file
from toolkit.engine.key import ActionKey
from toolkit.engine.outputs import write_entry
from toolkit.engine.scratch import NAME_DIGITS, SHORT_FOLDER, Scratch, claim, remove_abandoned, temporary_folder
from toolkit.engine.store import Store
from toolkit.engine.trees import make_parents
from toolkit.errors import TkError
from toolkit.machine_errors import writing
from toolkit.secret_values import secrets_in

_WORK, _HOME = "work", "home"


class Sandboxes:
    """The sandboxes of one run.

    Compilers write their folder into objects, so an action gets the same path in every checkout. It is short,
    since a socket's path has 108 bytes. If TMPDIR is not /tmp, the files are in TMPDIR, behind links in /tmp.
    """

    def __init__(self, *, keep_failed: bool) -> None:
        self._keep_failed = keep_failed
        self._parents = [temporary_folder()]
        if not keep_failed and self._parents != [SHORT_FOLDER] and os.access(SHORT_FOLDER, os.W_OK):
            self._parents.append(SHORT_FOLDER)
        self._open: set[Sandbox] = set()
        self._left_some = False
        self._lock = threading.Lock()

    def create(self, action: Action, key: ActionKey) -> Sandbox:
        # The inputs are not in the name. Objects hold this path, and would change with every edit of a comment.
        name = f"tk-{digest_bytes(ascii((action.name, key.command)).encode())[:NAME_DIGITS]}"
        if self._keep_failed:  # A kept sandbox must not block the usual name.
            name = f"tk-kept-{os.urandom(4).hex()}"
        folders: list[Scratch] = []
        try:
            folders.extend(claim(f"{parent}/{name}") for parent in self._parents)
            sandbox = Sandbox(folders)
        except BaseException:
            for folder in folders:
                folder.remove()
            raise
        with self._lock:
            self._open.add(sandbox)
        return sandbox

    def release(self, sandbox: Sandbox) -> None:
        """Remove it, unless it is kept."""
        with self._lock:
            if sandbox not in self._open:
                return
            self._open.remove(sandbox)
        for folder in sandbox.folders:
            if sandbox.kept:
                os.close(folder.lock)
            elif not folder.remove():
                self._left_some = True

    def close(self, *, after_kill: bool) -> None:
        """Call it once no command is running. `after_kill` also removes what a killed run left."""
        for sandbox in self._open.copy():
            self.release(sandbox)
        if after_kill or self._left_some:
            for parent in self._parents:
                remove_abandoned(parent)


class Sandbox:
    def __init__(self, folders: list[Scratch]) -> None:
        """The files go in the first of `folders`, and commands see them through the last."""
        self.folders = folders
        self.kept = False
        real, self._seen = folders[0].path, folders[-1].path
        self.root = f"{real}/{_WORK}"
        for part in (_WORK, _HOME):
            os.mkdir(f"{real}/{part}")
            if self._seen != real:
                os.symlink(f"{real}/{part}", f"{self._seen}/{part}")

    def env(self, action: Action) -> dict[str, str]:
        home = f"{self._seen}/{_HOME}"
        return {"HOME": home, "TMPDIR": home, "PWD": f"{self._seen}/{_WORK}/{action.place(action.cwd)}".rstrip("/")}

    def work(self, action: Action) -> str:
        return f"{self.root}/{action.place(action.cwd)}".rstrip("/")

    def fill(self, action: Action, checkout: str, sources: Manifest, built: Manifest, store: Store) -> Manifest:
        """Copy the inputs in, and return the sources as copied: one may have been edited since it was hashed."""
        start = f"{self.work(action)}/".removeprefix(f"{self.root}/")
        written = (start + path for path in (*action.outputs, *action.reports))
        make_parents(self.root, (*map(action.place, (*sources, *built)), start, *written))
        copied: Manifest = {}
        for path, entry in sources.items():
            copy = f"{self.root}/{action.place(path)}"
            if entry[0] in (LINK, FOLDER):
                write_entry(store, entry, copy)
                copied[path] = entry
                continue
            # With a link, a script that looks for its own folder would find the checkout, and write there.
            try:
                with writing(self.root):
                    copied[path] = (entry[0], *stream_file(f"{checkout}/{path}", copy, entry[0]))
            except FileNotFoundError:
                raise TkError(f"{path} was removed during the build; build again") from None
        for path, entry in built.items():
            write_entry(store, entry, f"{self.root}/{action.place(path)}")
        return copied

    def keep(self, action: Action, env: Mapping[str, str]) -> str:
        """Leave the sandbox in place, with a script that repeats the command. It holds no value of the user's."""
        secrets = secrets_in(env)
        variables = [
            f'"{name}=${name}"'
            if os.environ.get(name) == value and name.isidentifier()
            else shlex.quote(f"{name}={value}")
            for name, value in env.items()
            if os.environ.get(name) == value or not any(secret in os.fsencode(value) for secret in secrets)
        ]
        command = " ".join(["env", "-i", *variables, shlex.join(action.argv)])
        with open(os.open(f"{self.root}/tk-rerun.sh", os.O_WRONLY | os.O_CREAT, 0o700), "wb") as script:
            script.write(os.fsencode(f"#!/bin/sh\ncd {shlex.quote(self.work(action))} && exec {command}\n"))
        self.kept = True
        return self.root
