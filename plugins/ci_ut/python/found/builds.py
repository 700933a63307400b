"""Whether the libraries in a checkout were built from its current sources.

Their times cannot show that: a source may be edited during the build, and some builds keep stale kernels. So the
proof is a record, which `tk wrap` writes: for each library that its command wrote, the sources at the start.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from ci_ut.python.found.checkout import Checkout, is_binary
from toolkit import TkError, Workspace, format_list, load_state, save_state
from toolkit.sources import FileFacts

Digests = dict[str, str]
Record = list[tuple[Digests, Digests]]
"""For each build, its sources and what is left of its binaries."""

_RECORD = "built-in-place"


class Builds:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._root = checkout.workspace.root
        self._facts = FileFacts(checkout.workspace.state_dir / f"{_RECORD}-digests")

    @cached_property
    def binaries(self) -> list[str]:
        """Those that a build has left: the libraries anywhere, and the kernels in a package."""
        packages = tuple(f"{package}/" for package in self._checkout.packages)
        found = (path for path in self._walk() if is_binary(path) and path not in self._checkout.tracked)
        return sorted(path for path in found if not path.endswith(".o") or path.startswith(packages))

    def problem(self, binaries: Iterable[str]) -> str:
        """Why one of them may not be a build of the current sources; otherwise empty."""
        for binary, digest in self.digests(binaries).items():
            built_from = next((sources for sources, made in self.record if made.get(binary) == digest), None)
            if built_from is None:
                return f"tk did not see {binary} being built (delete it if no build makes it)"
            if built_from != self.sources:
                differing = sorted({path for path, _ in built_from.items() ^ self.sources.items()})
                return f"{format_list(differing)} changed since {binary} was built"
        return ""

    def has_current(self) -> bool:
        return any(sources == self.sources for sources, _ in self.record)

    @cached_property
    def sources(self) -> Digests:
        return self.digests(self._checkout.native_sources)

    def digests(self, paths: Iterable[str]) -> Digests:
        digests = {path: self._facts.digest(f"{self._root}/{path}") for path in paths}
        self._facts.save()
        return digests

    @cached_property
    def record(self) -> Record:
        return load_state(self._checkout.workspace.state_dir / _RECORD) or []

    def _walk(self) -> Iterator[str]:
        for folder, folders, names in os.walk(self._root):
            folders[:] = [] if "pyvenv.cfg" in names else [n for n in folders if n[0] != "." and n != "site-packages"]
            yield from (f"{folder}/{name}".removeprefix(f"{self._root}/") for name in names)


def watch_build(workspace: Workspace) -> Callable[[], None] | None:
    """Call it before a command that may build. If the command succeeds, call the function that this returns."""
    checkout = workspace.shared(Checkout)
    try:
        if not (checkout.tests and checkout.native_sources):
            return None
    except TkError:  # Broken settings of pytest must not stop a build; `tk test` reports them.
        return None
    before = Builds(checkout)
    sources, times = before.sources, {path: _written(workspace, path) for path in before.binaries}

    def conclude() -> None:
        after = Builds(Checkout(Workspace(workspace.root)))
        made = after.digests(path for path in after.binaries if _written(workspace, path) != times.get(path))
        kept = {*after.binaries} - made.keys()
        earlier = [(old, {path: own[path] for path in kept & own.keys()}) for old, own in after.record]
        # A source that has appeared is one that the build generates.
        record = [({**after.sources, **sources}, made), *earlier]
        save_state(workspace.state_dir / _RECORD, [build for build in record if build[1]])

    return conclude


def _written(workspace: Workspace, path: str) -> int:
    """A copy keeps its source's mtime, and may get the inode of the file that it replaces."""
    return os.lstat(workspace.root / path).st_ctime_ns
