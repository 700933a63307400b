"""Find a run's inputs among all the paths that it touched: drop what it made itself, and what cannot matter."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from toolkit.engine.observe.events import (
    ABSENT,
    EXEC,
    FAILED_EXEC,
    PROBED,
    READ,
    RESOLVED,
    STARTED,
    TARGET,
    WROTE,
    Event,
)
from toolkit.engine.observe.record import CHECKOUT
from toolkit.engine.observe.roots import IGNORED, PRIVATE, SYSTEM, Roots, parent_of
from toolkit.engine.observe.spelling import Speller, source_of

_GO_BY_TIMES = frozenset(("make", "gmake", "ninja", "ninja-build", "ccache", "stat"))
"""What these do depends on a file's size and times, so their `stat` counts as a read."""
_LETTERS = {EXEC: READ, STARTED: READ, FAILED_EXEC: PROBED}
_PER_PROCESS = ("/proc/", "/dev/")
_GIT = ("git", "git-", "git ")
_ASK_FOR_FILES = ("git grep", "git ls-files")
_GIT_REF = re.compile(r"/\.git/(worktrees/[^/]+/(\.\./\.\./)?)?(HEAD|packed-refs|reftable/.*|refs(/.*)?)$")
_GIT_OBJECT = re.compile(r"/objects/([0-9a-f]{2}|pack|info)(/|$)")
_NEVER = float("inf")


class InputEvents:
    def __init__(self, events: Sequence[Event], roots: Roots, speller: Speller) -> None:
        self._events = events
        self._roots = roots
        self._speller = speller
        self.written: dict[str, float] = {}
        """When the run first wrote each path outside its own folders, as a place among the events."""
        for position, (letter, _, path) in enumerate(events):
            if letter == WROTE:
                real = speller.in_real_folder(speller.normal(path))
                if roots.locate(real)[0] != IGNORED:
                    self.written.setdefault(real, position)
        self._first_write: dict[str, float] = {"": _NEVER}

    def __iter__(self) -> Iterator[Event]:
        """With normal paths. The letters are READ, PROBED, ABSENT, LISTED, RESOLVED, LIBRARIES and SOUGHT."""
        events, speller = self._events, self._speller
        for position, (letter, program, spelt) in enumerate(events):
            if letter in (WROTE, TARGET) or (program[:4] in _GIT and not self._counts_for_git(program, spelt)):
                continue
            letter, path = _LETTERS.get(letter, letter), speller.normal(spelt)
            if letter == ABSENT and path != spelt and os.path.exists(path) and not os.path.exists(spelt):
                letter = PROBED  # Such as `file/`.
            if "/__pycache__" in path and not (letter == READ and os.path.exists(path := source_of(path))):
                continue
            # A file that the run wrote is still an input if the run had read it before.
            until = position if letter == READ else _NEVER
            if not self._counts(path, until):
                after = events[position + 1] if position + 1 < len(events) else None
                if after and after[0] == TARGET and not after[2].endswith((" (deleted)", ".pyc")):
                    target = after[2]  # The link may be gone by now.
                else:
                    target = path if path.startswith(_PER_PROCESS) else speller.real(path)
                if target == path or not self._counts(path := target, until):
                    continue
            if letter == PROBED and program in _GO_BY_TIMES and os.path.isfile(path):
                letter = READ
            yield letter, program, path
        for folder in sorted(speller.detours):
            if self._counts(folder, _NEVER):
                yield RESOLVED if os.path.exists(folder) else ABSENT, "", folder

    def is_own(self, path: str, until: float = _NEVER) -> bool:
        """Whether the run wrote this path, or made a folder above it, before the event at `until`."""
        if not self.written:
            return False
        path, missing = self._speller.in_real_folder(path), []
        while path not in self._first_write:
            missing.append(path)
            path = parent_of(path)
        first = self._first_write[path]
        for path in reversed(missing):
            first = self._first_write[path] = min(first, self.written.get(path, _NEVER))
        return first < until

    def _counts_for_git(self, program: str, path: str) -> bool:
        """git also reads the user's settings and looks at every file of the checkout, so little of that counts."""
        if not self._roots.checkout:  # A sandbox has neither. There, the refs stand for the objects.
            return not _GIT_OBJECT.search(path)
        path = self._speller.normal(path)
        if program in _ASK_FOR_FILES and (
            path.endswith("/index") or (self._roots.locate(path)[0] == CHECKOUT and "/.git/" not in f"{path}/")
        ):
            return True
        if program in self._asked_for_commits:
            return bool(_GIT_REF.search(path)) and self._roots.locate(path)[0] in (CHECKOUT, PRIVATE, SYSTEM)
        return path.endswith((".patch", ".diff"))

    @cached_property
    def _asked_for_commits(self) -> set[str]:
        """Such as `git describe`. Any git reads HEAD, only to find the repository."""
        asking = ((program, path) for _, program, path in self._events if program.startswith("git "))
        return {program for program, path in asking if _GIT_REF.search(path) and not path.endswith(("/HEAD", "/refs"))}

    def _counts(self, path: str, until: float) -> bool:
        return bool(path) and self._roots.locate(path)[0] != IGNORED and not self.is_own(path, until)
