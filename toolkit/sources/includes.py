"""The one walk along #include. Builds differ in where they look for a file, so each brings a resolver."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from toolkit.engine.facts import FileReader
from toolkit.sources.cpp import cpp_includes

Includes = Callable[[str], Iterable[tuple[str, str]]]
"""Gives the name and the form of each include of a file."""


@FileReader
def read_includes(text: str) -> list[tuple[str, str]]:
    return [(name, form) for name, form in cpp_includes(text)]


class Probe(NamedTuple):
    """A look for one include."""

    tried: tuple[str, ...] = ()
    """The paths whose presence or content decides it."""
    hits: tuple[tuple[str, str], ...] = ()
    """The path and the `opened_as` of each file that it may be."""


class Opened(NamedTuple):
    """A file that the compiler opens."""

    path: str
    opened_as: str
    """The same path, or that of the copy which the build compiles."""
    includer: Opened | None

    def chain(self) -> Iterator[str]:
        file: Opened | None = self
        while file:
            yield file.path
            file = file.includer


class IncludeWalk:
    """`#if` is ignored. The answer of `resolve(file, name, form)` may depend on the file's folder, but not its name."""

    def __init__(
        self,
        includes: Includes,
        resolve: Callable[[Opened, str, str], Probe],
        linked: Callable[[str], Probe] | None = None,
    ) -> None:
        """`linked` finds the sources that are compiled because a file is used."""
        self._includes = includes
        self._resolve = resolve
        self._linked = linked
        self._asked: set[tuple[str, str, str, str]] = set()
        self.seen: set[tuple[str, str]] = set()

    def follow(self, roots: Iterable[tuple[str, str]]) -> Iterator[tuple[Probe, Opened]]:
        """Each look that no earlier call has made, with its includer. Breadth first, so that chains are short."""
        pending = [Opened(*root, None) for root in dict.fromkeys(roots) if root not in self.seen]
        self.seen.update(file[:2] for file in pending)
        for file in pending:
            folder, opened_in = file.path.rpartition("/")[0], file.opened_as.rpartition("/")[0]
            probes = [linked] if self._linked and (linked := self._linked(file.path)).tried else []
            for name, form in self._includes(file.path):
                if (question := (folder, opened_in, name, form)) not in self._asked:
                    self._asked.add(question)
                    probes.append(self._resolve(file, name, form))
            for probe in probes:
                yield probe, file
                for hit in probe.hits:
                    if hit not in self.seen:
                        self.seen.add(hit)
                        pending.append(Opened(*hit, file))


def included_files(
    roots: Sequence[str],
    folders: Sequence[str],
    includes: Includes,
    locate: Callable[[str], str | None],
    through_macro: Callable[[str, str], Iterable[str]],
) -> list[str]:
    """`roots`, and all that they may include with `folders` as the include path, in whatever order.

    `locate(path)` gives the one spelling of a file, or None if there is none. `through_macro(path, macro)` gives the
    files that such an include may mean, or raises: only a preprocessor knows.
    """
    searched: set[str] = set()

    def resolve(file: Opened, name: str, form: str) -> Probe:
        found: Iterable[str | None]
        if form == "macro":
            found = through_macro(file.path, name)
        elif form == "quoted" and (beside := locate(posixpath.join(posixpath.dirname(file.path), name))):
            found = [beside]
        elif name.startswith("/"):
            found = [locate(name)]
        else:
            found = [] if name in searched else [locate(posixpath.join(folder, name)) for folder in folders]
            searched.add(name)
        return Probe(hits=tuple((path, path) for path in found if path))

    walk = IncludeWalk(includes, resolve)
    hits = (path for probe, _ in walk.follow((root, root) for root in roots) for path, _ in probe.hits)
    return list(dict.fromkeys([*roots, *hits]))
