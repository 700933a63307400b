"""Follow #include, and the sources that are linked for a header, from the files of a program."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Container, Iterator, Sequence
from functools import cache, cached_property, partial
from itertools import groupby
from posixpath import normpath, splitext
from typing import TYPE_CHECKING, NamedTuple

from toolkit.globs import matches_globs
from toolkit.repo.changes import Changes
from toolkit.repo.file_names import ANY_HEADER
from toolkit.repo.search import Search, Staging
from toolkit.sources.cpp import CPP_SUFFIXES, HEADER_SUFFIXES, SOURCE_SUFFIXES, is_header
from toolkit.sources.includes import IncludeWalk, Opened, Probe

if TYPE_CHECKING:
    from toolkit.repo.repository import Repository
    from toolkit.repo.suspects import Suspects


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
    """Whether including a header means running the sources that define what it declares."""
    guesses: bool = False
    """Whether `include_dirs` is incomplete, so that any file with the right name may be the one included."""
    not_compiled: str = "\0"
    """A root's file with this word in its path counts only if it is included."""
    links_only_in: str = ""
    """If given, `links` holds only for sources below a folder of this name."""


class _LinkRules(NamedTuple):
    """All of a program that decides what is linked for a file. Most programs of a layer have the same."""

    tree: str
    foreign: tuple[str, ...]
    only_in: str


class IncludeGraph:
    def __init__(self, repository: Repository, staging: Staging, changed: Sequence[str] = ()) -> None:
        changes = Changes.of(changed)
        self._repository = repository
        self._index = repository.index
        self.paths = [path for path in (*changes, *changes.above) if not path.lower().endswith(".md")]
        """The changed paths that a build may read. `folder/*` stands for all that a folder held."""
        self.paths += (f"{folder}/*" for folder in changes.folders)
        self._changes = changes
        self._changed = frozenset(self.paths)
        self._changed_folders = tuple(f"{folder}/" for folder in changes.folders)
        self._changed_header = next(filter(is_header, self.paths), None)
        self._search = Search(repository, staging, self._changed)
        self._linked = cache(self._find_linked)
        self._reached_sources: defaultdict[str, dict[str, list[str]]] = defaultdict(dict)
        """By tree, the chains to sources outside the ops. Each is compiled once, whichever op it is linked into."""

    def chains(self, program: Program) -> Iterator[list[str]]:
        """From changed files, through their includers, to a root. One that is gone counts where it would be found."""
        if not self.paths:
            return
        suspects = None if self._changed_folders else self._suspects  # What a folder held has no known name.
        reached = self._reached_sources[program.tree] if program.links else {}
        known: list[list[str]] = []  # These come last for their root, as a nearer cause says more.
        for tried, includer in self._walk(program, suspects, reached):
            if not includer:
                yield from known
                known.clear()
            if self._changed_header and tried == (ANY_HEADER,):
                tried = (self._changed_header,)
            if self._changed_folders or not self._changed.isdisjoint(tried):
                for cause in (p for p in tried if p in self._changed or p.startswith(self._changed_folders)):
                    chain = [cause, *(includer.chain() if includer else ())]
                    reached |= {p: chain[:end] for end, p in enumerate(chain[1:], 2) if self._is_shared_source(p)}
                    yield chain
            if not reached.keys().isdisjoint(tried):
                known += ([*reached[p], *(includer.chain() if includer else ())] for p in tried if p in reached)
        yield from known

    def tried(self, program: Program) -> set[str]:
        """All that is read, or would be if it were there."""
        return {path for tried, _ in self._walk(program, None, ()) for path in tried} - {ANY_HEADER}

    def source_of(self, tree: str, path: str) -> str:
        """The file of the checkout that the compiler has opened as `path`."""
        return next((source for source, _ in self._search.probe(tree, ("",), path).hits), path)

    @cached_property
    def _suspects(self) -> Suspects:
        return self._repository.suspects(self._changes, self.paths)

    def _walk(
        self, program: Program, suspects: Suspects | None, known: Container[str]
    ) -> Iterator[tuple[tuple[str, ...], Opened | None]]:
        """The paths tried for each include, with its includer. Root by root, so that chains end in an early one.

        The includes of the `known` files are not followed.
        """
        roots = [root for root in program.roots if not suspects or suspects.may_start_at(root[0])]
        if not roots:
            return
        # In runs, so that one look in the folders that all ops share serves them all.
        search = [tuple(f for _, f in run) for _, run in groupby(program.include_dirs, lambda entry: entry[0])]
        rules = _LinkRules(program.tree, program.foreign, program.links_only_in)
        linked = partial(self._linked, rules, bool(suspects)) if program.links else None
        includes = suspects.includes if suspects else self._index.includes
        resolve = partial(self._resolve, program, search)
        walk = IncludeWalk(lambda path: () if path in known else includes(path), resolve, linked)
        for root, staged_at in roots:
            files = []
            for source in self._files(root, program.foreign):
                if program.not_compiled in source or (suspects and not suspects.holds(source)):
                    continue
                if (file := (source, staged_at + source[len(root) :] if staged_at else source)) not in walk.seen:
                    yield (source, self._index.locate(source)[0]), None
                    files += [file] if self._index.is_file(source) else []
            for probe, includer in walk.follow(files):
                yield probe.tried, includer

    def _is_shared_source(self, path: str) -> bool:
        return path.endswith(SOURCE_SUFFIXES) and not self._repository.owner(path)

    def _files(self, root: str, foreign: Collection[str]) -> list[str]:
        if root.endswith("/"):
            return [path for path in self._index.files_below(root[:-1], foreign) if path.endswith(CPP_SUFFIXES)]
        if "*" in root:
            return [*self._index.glob(root), *(path for path in self._changed if matches_globs(path, (root,)))]
        return [root]

    def _resolve(self, program: Program, search: list[tuple[str, ...]], file: Opened, name: str, form: str) -> Probe:
        if form == "macro":
            return Probe((ANY_HEADER,))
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

    def _find_linked(self, rules: _LinkRules, only_suspects: bool, path: str) -> Probe:
        """The `x.cpp` beside an `x.h`, and each source that defines what the file declares."""
        sources = self._suspects.linked(path) if self.paths else self._repository.implementations.get(path, ())
        if not only_suspects and path.endswith(HEADER_SUFFIXES):  # It may be gone, or be added later.
            sources = (f"{splitext(path)[0]}.cpp", *sources)
        tried: tuple[str, ...] = ()
        hits: tuple[tuple[str, str], ...] = ()
        for folder, _, name in (source.rpartition("/") for source in sources):
            above = {"", *folder.split("/")}
            if rules.only_in in above and above.isdisjoint(rules.foreign):
                probe = self._search.probe(rules.tree, (normpath(folder),), name)
                tried, hits = tried + probe.tried, hits + probe.hits
        return Probe(tried, hits)
