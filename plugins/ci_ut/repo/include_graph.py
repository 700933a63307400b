"""Follow #include, and the sources that are linked for a header, from the files of a program."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby
from posixpath import basename, normpath
from typing import TYPE_CHECKING, NamedTuple

from ci_ut.repo.cpp import CPP_SUFFIXES, HEADER_SUFFIXES
from ci_ut.repo.facts import FILE
from ci_ut.repo.search import Probe, Search
from toolkit import matches_globs

if TYPE_CHECKING:
    from ci_ut.repo.index import Index
    from ci_ut.repo.repository import Repository


class Program(NamedTuple):
    """What is compiled for one op, and how. Paths are from the workspace root."""

    tree: str
    roots: tuple[tuple[str, str], ...]
    """Files, globs and folders (ending in `/`), each with the path that a folder is staged at, if it is."""
    include_dirs: tuple[tuple[bool, str], ...]
    """Each with whether it is this op's own."""
    foreign: tuple[str, ...] = ()
    """Names of folders whose sources are not compiled."""
    links: bool = False
    """Whether including `x.h` means running the `x.cpp` beside it."""
    guesses: bool = False
    """Whether `include_dirs` is incomplete, so that any file with the right name may be the one included."""


class _Read(NamedTuple):
    """A file that the compiler opens."""

    source: str
    """In the checkout."""
    opened_as: str
    """The same, or its staged path."""
    includer: _Read | None

    def chain(self) -> Iterator[str]:
        read: _Read | None = self
        while read:
            yield read.source
            read = read.includer


def changes_that_count(changed: Sequence[str]) -> list[str]:
    """Less documentation, and with `folder/*` for each folder whose former files are not known."""
    folders: Sequence[str] = getattr(changed, "folders", ())
    return [*(path for path in changed if not path.lower().endswith(".md")), *(f"{folder}/*" for folder in folders)]


class IncludeGraph:
    def __init__(self, repository: Repository, index: Index, changed: Collection[str] = ()) -> None:
        self._repository = repository
        self._index = index
        self._changed = frozenset(changed)
        self._changed_folders = tuple(path[:-1] for path in changed if path.endswith("/*"))
        self._search = Search(repository, index, self._changed)

    def suspects(self, name: str, programs: Mapping[str, Program]) -> set[str]:
        """Those of `programs` that read, or look for, a file with the name of a changed one.

        The index keeps what they read under `name`.
        """

        def readers_by_file_name(index: Index) -> dict[str, list[str]]:
            graph = IncludeGraph(self._repository, index)
            readers: dict[str, list[str]] = {}
            for key, program in programs.items():
                for file_name in {path[path.rfind("/") + 1 :] for path in graph.tried(program)}:
                    readers.setdefault(file_name, []).append(key)
            return readers

        if self._changed_folders:
            return set(programs)
        readers = self._repository.derived(name, programs, readers_by_file_name)
        found = {key for path in self._changed for key in readers.get(basename(path), ())}
        # A glob no longer shows a file that it has lost.
        return found | {key for key, program in programs.items() if any("*" in root for root, _ in program.roots)}

    def chain(self, program: Program) -> list[str] | None:
        """From a changed file, through its includers, to a root. A file that is gone counts where it would be found."""
        for tried, includer in self._walk(program):
            if self._changed_folders or not self._changed.isdisjoint(tried):
                for cause in (p for p in tried if p in self._changed or p.startswith(self._changed_folders)):
                    return [cause, *(includer.chain() if includer else ())]
        return None

    def tried(self, program: Program) -> set[str]:
        """All that is read, or would be if it were there."""
        return {path for tried, _ in self._walk(program) for path in tried}

    def _walk(self, program: Program) -> Iterator[tuple[tuple[str, ...], _Read | None]]:
        """The paths tried for each include, with its includer. Breadth first, so that chains are short."""
        # In runs, so that one look in the folders that all ops share serves them all.
        search = [tuple(f for _, f in run) for _, run in groupby(program.include_dirs, lambda entry: entry[0])]
        asked: set[tuple[str, str, str]] = set()
        seen: set[tuple[str, str]] = set()
        for root, staged_at in program.roots:
            pending = []
            for source in self._files(root, program.foreign):
                if (file := (source, staged_at + source[len(root) :] if staged_at else source)) not in seen:
                    seen.add(file)
                    real, kind = self._index.locate(source)
                    yield (source, real), None
                    if kind == FILE:
                        pending.append(_Read(*file, None))
            for read in pending:
                here, source_folder = read.opened_as.rpartition("/")[0], read.source.rpartition("/")[0]
                probes = [self._linked(program, read.source)] if program.links else []
                for include in self._index.includes(read.source):
                    if (here, source_folder, include) not in asked:
                        asked.add((here, source_folder, include))
                        probes.append(self._resolve(program, search, here, source_folder, include))
                for tried, hits in probes:
                    yield tried, read
                    for hit in hits:
                        if hit not in seen:
                            seen.add(hit)
                            pending.append(_Read(*hit, read))

    def _files(self, root: str, foreign: Collection[str]) -> list[str]:
        if root.endswith("/"):
            return [path for path in self._index.files_below(root[:-1], foreign) if path.endswith(CPP_SUFFIXES)]
        if "*" in root:
            return [*self._index.glob(root), *(path for path in self._changed if matches_globs(path, (root,)))]
        return [root]

    def _resolve(
        self, program: Program, search: list[tuple[str, ...]], here: str, source_folder: str, include: str
    ) -> Probe:
        name, tried = include[1:], tuple[str, ...]()
        first = [(here,)] if include[0] == '"' else []
        for folders in (*first, *search, *([(source_folder,)] if source_folder != here else [])):
            probe = self._search.probe(program.tree, folders, name)
            tried += probe.tried
            if probe.hits:
                return Probe(tried, probe.hits)
        guess = self._search.guess(program.tree, name) if program.guesses else Probe()
        return Probe(tried + guess.tried, guess.hits)

    def _linked(self, program: Program, header: str) -> Probe:
        folder, _, name = header.rpartition("/")
        if not name.endswith(HEADER_SUFFIXES) or not set(program.foreign).isdisjoint(folder.split("/")):
            return Probe()
        return self._search.probe(program.tree, (normpath(folder),), f"{name.rpartition('.')[0]}.cpp")
