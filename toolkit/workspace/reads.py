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
        self.used_by: defaultdict[str, set[str]] = defaultdict(set)
        """For each reader: the paths, and the other parts of the plan, that it uses."""
        self.whole_graph = False
        """Whether a plugin has looked at targets other than the one in hand and its dependencies."""
        self.variables_in_targets = False
        """Whether a BUILD file has read a variable that is set."""

    def note(self, *used: str) -> None:
        self.used_by[self.reader].update(used)

    def readers(self) -> defaultdict[str, set[str]]:
        """`used_by`, the other way round."""
        readers = defaultdict[str, set[str]](set)
        for reader, used in self.used_by.items():
            for what in used:
                readers[what].add(reader)
        return readers

    @contextmanager
    def by(self, reader: str) -> Iterator[None]:
        outer, self.reader = self.reader, reader
        try:
            yield
        finally:
            self.reader = outer
