"""What planning has read, and for whom. The next build plans again only what depends on a change."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from toolkit.engine.signatures import EVERYTHING


class Reads:
    """A reader is a target's address, or another name for a part of the plan. Paths are as they were asked for."""

    def __init__(self) -> None:
        self.reader = EVERYTHING
        """Plugins keep what they read for other targets too, so by default the whole plan depends on a read."""
        self.signatures: dict[str, int] = {}
        """Following links, and taken before the read."""
        self.names: dict[str, list[str]] = {}
        """All that each listed folder held. These paths end in `/`, and so do the names of folders. Git's index is
        here too, with the BUILD files that it lists."""
        self.existence: dict[str, bool] = {}
        self.readers: defaultdict[str, set[str]] = defaultdict(set)
        """Of each path, and of each part of the plan that another part uses."""
        self.whole_graph = False
        """Whether a plugin has looked at targets other than the one in hand and its dependencies."""
        self.variables_in_targets = False
        """Whether a BUILD file has read a variable that is set."""

    def note(self, what: str) -> None:
        self.readers[what].add(self.reader)

    @contextmanager
    def by(self, reader: str) -> Iterator[None]:
        outer, self.reader = self.reader, reader
        try:
            yield
        finally:
            self.reader = outer
