"""Add the events that the library cannot see, because libc or the loader acts for the program."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from toolkit.engine.observe.events import ABSENT, EXEC, LIBRARIES, LISTED, PROBED, READ, SOUGHT, WALKED, Event
from toolkit.engine.observe.roots import LOADER, LOADER_CACHE, Roots

LDCONFIG = ("ldconfig", "ldconfig.real")
"""It is static, but Python's `find_library` runs it only to print the loader's cache."""
_ENDLESS = ("/proc/", "/sys/", "/dev/")


def with_implied(events: Sequence[Event], roots: Roots) -> Iterator[Event]:
    """No WALKED is left, and a SOUGHT only for a library that was not loaded."""
    loaded: set[str] = set()
    for event in events:
        letter, program, path = event
        if letter == WALKED:
            yield from _walk(program, path)
        elif letter == SOUGHT:
            loaded = loaded or {os.path.basename(read) for kind, _, read in events if kind == READ}
            if os.path.basename(path) not in loaded:
                yield from _failed_load(program, path, events, roots)
        else:
            yield event
            if letter == EXEC and os.path.basename(path) in LDCONFIG:
                yield READ, program, LOADER_CACHE


def _walk(program: str, top: str) -> Iterator[Event]:
    """The program may have followed links."""
    yield (PROBED if os.path.exists(top) else ABSENT), program, top
    pending, seen = [top], set()
    for folder in pending:
        with suppress(OSError):
            if not os.path.isdir(folder):
                yield PROBED, program, folder
                continue
            yield LISTED, program, folder
            if (real := os.path.realpath(folder)) not in seen and not f"{real}/".startswith(_ENDLESS):
                seen.add(real)
                pending += [f"{folder}/{name}" for name in os.listdir(folder)]


def _failed_load(program: str, path: str, events: Sequence[Event], roots: Roots) -> Iterator[Event]:
    folders = [folder for letter, _, folder in events if letter == LIBRARIES]
    by_name = path.count("/") == 1
    tried = [folder + path for folder in folders] if by_name else [path]
    yield from ((ABSENT, program, file) for file in tried if not os.path.exists(file))
    if by_name:
        yield SOUGHT, program, path
        tried += roots.paths(LOADER, path)
    if found := list(filter(os.path.exists, tried)):  # So it is damaged, or needs a library that is missing.
        yield from ((READ, program, file) for file in (*found, LOADER_CACHE) if os.path.exists(file))
        yield from ((LISTED, program, folder) for folder in folders)
