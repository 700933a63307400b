"""Watch commands, and check the records of earlier ones."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from toolkit.engine.observe.disk import Disk
from toolkit.engine.observe.library import REDIRECT, Preload, find_library
from toolkit.engine.observe.record import BLIND, CHECKOUT, MATCHES, NAMES, OBSERVER, PROCESSOR, Facts, Record
from toolkit.engine.observe.roots import VARIABLES, Roots
from toolkit.engine.observe.scope import Scope
from toolkit.engine.observe.watch import Watch

_SECONDS_PER_ANSWER = 50e-6
"""How long answers are trusted. Asking again then takes about a tenth of the time, and an edit under a long
`tk wrap` is still seen."""


class Observer:
    """One for each command of tk. Use it from any thread, and call `close` at the end."""

    def __init__(self, *own_folders: str | os.PathLike[str]) -> None:
        """`own_folders` are tk's cache and state, which are no input of any run."""
        self.disk = Disk()
        self._own_folders = [os.fspath(folder) for folder in own_folders]
        self._library: Preload | None = None
        self._roots: dict[object, Roots] = {}
        self._answers: dict[Roots, dict[str, str]] = {}
        self._good: set[tuple[Roots, str]] = set()
        self._expires = 0.0
        self._lock = threading.RLock()

    @property
    def library(self) -> Preload:
        with self._lock:
            self._library = self._library or find_library()
            return self._library

    @property
    def blind(self) -> str:
        """Why tk can neither observe nor redirect on this machine; empty if it can."""
        return self.library.problem

    def watch(self, scope: Scope, folder: str | os.PathLike[str]) -> Watch:
        """Use it in a `with` statement. Its log goes in `folder`, which must be private to this run."""
        return Watch(self, scope, os.fspath(folder))

    def differences(self, record: Record, scope: Scope) -> tuple[str, ...]:
        """How the disk now differs from `record`, in words; empty if a result with this record may be used."""
        if record.unstable:
            return (record.unstable,)
        with self._lock:
            roots = self.roots(scope)
            if time.monotonic() > self._expires:
                self._answers, self._good = {}, set()
            return tuple(dict.fromkeys(text for part in record.parts for text in self._compare(part, roots)))

    def without_outdated(self, record: Record, scope: Scope, paths: Collection[str]) -> Record:
        """A copy of `record` without those facts about these paths of the checkout that are no longer true."""
        roots = self.roots(scope)

        def holds(key: str, answer: str) -> bool:
            kind, _, rest = key.split(":", 2)
            path = rest[1:].rpartition("/")[0] if kind == MATCHES else rest[1:]
            return path not in paths or self.disk.answer(key, roots) == answer

        inside = Facts({key: answer for key, answer in record.inside.answers.items() if holds(key, answer)})
        return replace(record, inside=inside)

    def paths(self, record: Record, scope: Scope) -> list[str]:
        """The absolute paths that a record is about."""
        roots, questions = self.roots(scope), (key for part in record.parts for key in part.answers)
        return sorted({path for key in questions if key[-2:] != "::" for path in roots.paths(*key.split(":", 2)[1:])})

    def redirect(self, env: Mapping[str, str], launcher: str, programs: Sequence[str]) -> dict[str, str]:
        """Under these variables, `launcher PATH ARGUMENT...` starts in place of each program with one of these names.

        The launcher's own environment has the redirect turned off.
        """
        return self.library.loaded(env, **{REDIRECT: ":".join([*programs, os.path.abspath(launcher)])})

    @staticmethod
    def without_redirect(env: Mapping[str, str]) -> dict[str, str]:
        return {**env, REDIRECT: ""}

    def roots(self, scope: Scope) -> Roots:
        folders = (scope.checkout, scope.original, scope.own, scope.held)
        key = (folders, *scope.roots.items(), *map(scope.env.get, VARIABLES))
        with self._lock:
            if key not in self._roots:
                self._roots[key] = Roots(scope, self._own_folders)
            return self._roots[key]

    def close(self) -> None:
        self.disk.save()

    def _compare(self, facts: Facts, roots: Roots) -> Iterator[str]:
        if (roots, facts.digest) in self._good:
            return
        answers = self._answers.setdefault(roots, {})
        new = facts.answers.keys() - answers.keys() - {BLIND}
        for key in new:
            answers[key] = self.library.path if key == OBSERVER else self.disk.answer(key, roots)
        self._expires = max(self._expires, time.monotonic()) + len(new) * _SECONDS_PER_ANSWER if new else self._expires
        changed = sorted(key for key, _ in facts.answers.items() - answers.items() if key != BLIND)
        if not changed:
            self._good.add((roots, facts.digest))
        yield from (_describe(key, facts.answers[key], answers[key], roots) for key in changed)


def _describe(key: str, old: str, new: str, roots: Roots) -> str:
    if key == OBSERVER:
        return "it last ran where tk could not see what it read"
    if key == PROCESSOR:
        return "it was compiled for another processor"
    kind, root, rest = key.split(":", 2)
    paths = roots.paths(root, rest)
    if root == CHECKOUT:
        name = rest[1:] or "."
    else:
        name = next(filter(os.path.exists, paths), paths[0] if len(paths) == 1 else f"${root}{rest}")
    if kind in (NAMES, MATCHES):
        return f"the list of {'files in ' * (kind == NAMES)}{name} changed"
    return f"{name} {'is gone' if not new else 'is new' if not old or new.count(' ') > old.count(' ') else 'changed'}"
