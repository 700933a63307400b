"""Follow #include, and the sources that are linked for a header, from the files of a program."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from functools import partial
from itertools import groupby
from posixpath import basename, normpath
from typing import TYPE_CHECKING, NamedTuple

from toolkit.globs import matches_globs
from toolkit.repo.search import Search, Staging
from toolkit.sources.cpp import CPP_SUFFIXES, HEADER_SUFFIXES, is_header
from toolkit.sources.includes import IncludeWalk, Opened, Probe

if TYPE_CHECKING:
    from toolkit.repo.repository import Repository
    from toolkit.sources.index import Index

_ANY_HEADER = "*"
"""What an include through a macro tries: only a preprocessor knows the file."""


class Program(NamedTuple):
    """What is compiled for one op, and how. Paths are from the workspace root."""

    tree: str
    roots: tuple[tuple[str, str], ...]
    """Files, globs and folders (ending in `/`), each with the path that a folder is staged at, if it is."""
    include_dirs: tuple[tuple[bool, str], ...] = ()
    """Each with whether it is this op's own."""
    foreign: tuple[str, ...] = ()
    """Names of folders whose sources are not compiled."""
    links: bool = False
    """Whether including `x.h` means running the `x.cpp` beside it."""
    guesses: bool = False
    """Whether `include_dirs` is incomplete, so that any file with the right name may be the one included."""
    links_only_in: str = ""
    """If given, `links` holds only for headers below a folder of this name."""


class IncludeGraph:
    def __init__(
        self, repository: Repository, staging: Staging, changed: Collection[str] = (), index: Index | None = None
    ) -> None:
        """In `changed`, `folder/*` stands for all that a folder held."""
        self._repository = repository
        self._staging = staging
        self._index = index or repository.index
        self._changed = frozenset(changed)
        self._changed_folders = tuple(path[:-1] for path in changed if path.endswith("/*"))
        self._changed_header = next((path for path in changed if is_header(path)), None)
        self._search = Search(repository, self._index, staging, self._changed)

    def suspects(self, name: str, programs: Mapping[str, Program]) -> set[str]:
        """Those of `programs` that read, or look for, a file with the name of a changed one.

        The index keeps what they read under `name`.
        """
        repository = self._repository

        def readers_by_file_name(index: Index) -> dict[str, list[str]]:
            graph = IncludeGraph(repository, self._staging, index=index)
            readers: dict[str, list[str]] = {}
            for key, program in programs.items():
                for file_name in {path[path.rfind("/") + 1 :] for tried, _ in graph._walk(program) for path in tried}:
                    readers.setdefault(file_name, []).append(key)
            return readers

        if self._changed_folders or not programs:
            return set(programs)
        sources = repository.sources.paths if any(program.guesses for program in programs.values()) else ()
        readers = repository.derived(name, (programs, self._staging, sources), readers_by_file_name)
        names = {*map(basename, self._changed), *([_ANY_HEADER] if self._changed_header else [])}
        found = {key for file_name in names for key in readers.get(file_name, ())}
        # A glob no longer shows a file that it has lost.
        return found | {key for key, program in programs.items() if any("*" in root for root, _ in program.roots)}

    def chains(self, program: Program) -> Iterator[list[str]]:
        """From changed files, through their includers, to a root. One that is gone counts where it would be found."""
        for tried, includer in self._walk(program):
            if self._changed_header and tried == (_ANY_HEADER,):
                tried = (self._changed_header,)
            if self._changed_folders or not self._changed.isdisjoint(tried):
                for cause in (p for p in tried if p in self._changed or p.startswith(self._changed_folders)):
                    yield [cause, *(includer.chain() if includer else ())]

    def tried(self, program: Program) -> set[str]:
        """All that is read, or would be if it were there."""
        return {path for tried, _ in self._walk(program) for path in tried} - {_ANY_HEADER}

    def source_of(self, tree: str, path: str) -> str:
        """The file of the checkout that the compiler has opened as `path`."""
        return next((source for source, _ in self._search.probe(tree, ("",), path).hits), path)

    def _walk(self, program: Program) -> Iterator[tuple[tuple[str, ...], Opened | None]]:
        """The paths tried for each include, with its includer. Root by root, so that chains end in an early one."""
        # In runs, so that one look in the folders that all ops share serves them all.
        search = [tuple(f for _, f in run) for _, run in groupby(program.include_dirs, lambda entry: entry[0])]
        linked = partial(self._linked, program) if program.links else None
        walk = IncludeWalk(self._index.includes, partial(self._resolve, program, search), linked)
        for root, staged_at in program.roots:
            files = []
            for source in self._files(root, program.foreign):
                if (file := (source, staged_at + source[len(root) :] if staged_at else source)) not in walk.seen:
                    yield (source, self._index.locate(source)[0]), None
                    files += [file] if self._index.is_file(source) else []
            for probe, includer in walk.follow(files):
                yield probe.tried, includer

    def _files(self, root: str, foreign: Collection[str]) -> list[str]:
        if root.endswith("/"):
            return [path for path in self._index.files_below(root[:-1], foreign) if path.endswith(CPP_SUFFIXES)]
        if "*" in root:
            return [*self._index.glob(root), *(path for path in self._changed if matches_globs(path, (root,)))]
        return [root]

    def _resolve(self, program: Program, search: list[tuple[str, ...]], file: Opened, name: str, form: str) -> Probe:
        if form == "macro":
            return Probe((_ANY_HEADER,))
        here, source_folder = file.opened_as.rpartition("/")[0], file.path.rpartition("/")[0]
        runs = [(here,), *search] if form == "quoted" else search
        runs = runs if source_folder == here else [*runs, (source_folder,)]
        if form == "next":  # It passes over some hits, so each one counts.
            runs = [(folder,) for run in runs for folder in run]
        tried: tuple[str, ...] = ()
        hits: tuple[tuple[str, str], ...] = ()
        for folders in runs:
            probe = self._search.probe(program.tree, folders, name)
            tried, hits = tried + probe.tried, hits + probe.hits
            if hits and form != "next":
                return Probe(tried, hits)
        if not program.guesses:
            return Probe(tried, hits)
        from_top = self._search.probe(program.tree, (self._repository.folder,), name)
        guess = self._search.guess(program.tree, file.path, name)
        return Probe(tried + from_top.tried + guess.tried, hits + from_top.hits + guess.hits)

    def _linked(self, program: Program, header: Opened) -> Probe:
        folder, _, name = header.path.rpartition("/")
        above = {"", *folder.split("/")}
        if not (
            name.endswith(HEADER_SUFFIXES) and program.links_only_in in above and above.isdisjoint(program.foreign)
        ):
            return Probe()
        return self._search.probe(program.tree, (normpath(folder),), f"{name.rpartition('.')[0]}.cpp")
