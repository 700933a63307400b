"""Observe one run."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from toolkit.engine.observe import events
from toolkit.engine.observe.events import Event, EventLog, unseen_programs
from toolkit.engine.observe.implied import LDCONFIG
from toolkit.engine.observe.library import LOG
from toolkit.engine.observe.record import (
    BLIND,
    CONTENT,
    DESTINATION,
    MATCHES,
    NAMES,
    OBSERVER,
    PROCESSOR,
    TYPE,
    Facts,
    Record,
)
from toolkit.engine.observe.recorder import Recorder
from toolkit.engine.observe.roots import LOADER, Roots
from toolkit.engine.observe.scope import Scope

if TYPE_CHECKING:
    from toolkit.engine.observe.observer import Observer

_LETTERS = {CONTENT: events.READ, TYPE: events.PROBED, NAMES: events.LISTED, DESTINATION: events.RESOLVED}


class Watch:
    """Start each command with `env`, and call `finish` when they have ended. `include` works from any thread."""

    def __init__(self, observer: Observer, scope: Scope, folder: str) -> None:
        self.observer = observer
        self.scope = scope
        """It may be replaced until `finish`, for a run that moves into a work copy."""
        self.earlier = Record()
        """Set it for an incremental build, to the record of the runs that filled its folder. `finish` merges it."""
        self.local = False
        """Set it if the result is good for this checkout alone."""
        self._log: EventLog | None = None
        self._path = f"{folder}/tk-reads"
        self._started_ns = 0
        self._programs: list[str] = []
        self._blind = self._unstable = ""
        self._included: dict[Event, None] = {}
        self._included_parts: set[tuple[Roots, str]] = set()
        self._last: tuple[object, Record] | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> Watch:
        return self

    def __exit__(self, *_: object) -> None:
        if self._log:
            self._log.close()

    def env(self, env: Mapping[str, str], program: str) -> dict[str, str]:
        """The variables for one start of `program`. They take the command out of any outer watch."""
        self._blind = self._blind or self.observer.blind
        if not (self._log or self.observer.blind):
            try:
                self._log = EventLog(self._path)
            except OSError as error:
                self._blind = f"it cannot write {self._path}: {error.strerror}"
        self._started_ns = self._started_ns or time.time_ns()
        self._programs.append(program)
        return self.observer.library.loaded(env, **{LOG: self._path})

    def include(self, record: Record, scope: Scope) -> None:
        """Count what a run inside this one read, or would have read had it not been a hit."""
        roots = self.observer.roots(scope)
        with self._lock:
            self._blind, self._unstable = self._blind or record.blind, self._unstable or record.unstable
            self.local |= record.local
            for part in record.parts:
                if (roots, part.digest) not in self._included_parts:
                    self._included_parts.add((roots, part.digest))
                    self._included |= dict.fromkeys(_events_of(part, roots))

    def include_files(self, paths: Iterable[str]) -> None:
        """Count these absolute paths as read."""
        with self._lock:
            self._included |= dict.fromkeys((events.READ, "", path) for path in paths)

    def written(self) -> list[str]:
        """The files that the run has left outside its own folders."""
        recorder = self._recorder(self._log.read() if self._log else [])
        return sorted(filter(os.path.isfile, recorder.inputs.written))

    def looked_at(self) -> set[str]:
        """The paths whose times a program such as make may have compared. CMake looks at all, so it does not count."""
        logged = self._log.read() if self._log else []
        return {os.path.normpath(path) for letter, name, path in logged if letter == events.PROBED and name != "cmake"}

    def finish(self) -> Record:
        """The record so far."""
        state = (self._log and self._log.size(), len(self._programs), len(self._included), self.scope)
        if not self._last or self._last[0] != state:
            self._last = state, self._record()
        record = self._last[1]
        record = replace(record, unstable=record.unstable or self._unstable, local=self.local)
        return record if self.earlier == Record() else self.earlier.merged(record)

    def _record(self) -> Record:
        logged = self._log.read() if self._log else []
        notes = {OBSERVER: ""} if self._programs and not self._log else {}
        if blind := self._blind or self._why_blind(logged):
            notes[BLIND] = blind
        found = [*logged, *self._included]
        if any(letter == events.NATIVE for letter, _, _ in found):
            notes[PROCESSOR] = self.observer.disk.answer(PROCESSOR, self.observer.roots(self.scope))
        return self._recorder(found).record(self.observer.disk, notes)

    def _why_blind(self, logged: list[Event]) -> str:
        if self._log and not self._log.is_whole():
            return "the run used too many paths, or one that is too long"
        if unseen := [name for name in unseen_programs(logged, self._programs) if name not in LDCONFIG]:
            return f"{unseen[0]} cannot be observed; it may be static, set-user-ID or written in Go"
        return ""

    def _recorder(self, found: list[Event]) -> Recorder:
        return Recorder(found, self.scope, self.observer.roots(self.scope), self._started_ns or time.time_ns())


def _events_of(facts: Facts, roots: Roots) -> Iterator[Event]:
    for key, answer in facts.answers.items():
        kind, root, rest = key.split(":", 2)
        if root == LOADER or key == PROCESSOR:
            yield events.SOUGHT if root else events.NATIVE, "", rest or "/"
            continue
        if kind == MATCHES:
            rest, _, suffix = rest.rpartition("/*")
            letter = events.LIBRARIES if suffix == ".so" else events.LISTED
        else:
            letter = _LETTERS.get(kind, "") if answer else events.ABSENT
        for path in roots.paths(root, rest) if letter and key != OBSERVER else ():
            yield letter if os.path.exists(path) else events.ABSENT, "", path
