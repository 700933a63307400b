"""Follow #include from an op's sources as its UT build would.

Tests compile where they are, but kernels compile from a flattened copy (the *staging* folder), so most
includes between ops name a path that the checkout does not have, and the answer depends on the op under test.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from itertools import groupby
from posixpath import basename, normpath
from typing import TYPE_CHECKING, NamedTuple

from ci_ut.repo.cpp import CPP_SUFFIXES, SOURCE_SUFFIXES
from ci_ut.repo.index import FILE
from ci_ut.repo.layers import KERNEL, Layer

if TYPE_CHECKING:
    from ci_ut.repo.discovery import OpDir
    from ci_ut.repo.repository import Repository


class Read(NamedTuple):
    """A file that the compiler opens."""

    source: str
    """In the checkout."""
    opened_as: str
    """The same, or its staged path."""
    includer: Read | None

    def chain(self) -> Iterator[str]:
        read: Read | None = self
        while read:
            yield read.source
            read = read.includer


class _Probe(NamedTuple):
    """A look for one include in some search directories."""

    tried: tuple[str, ...]
    """The paths in the checkout whose presence or content decides it."""
    hit: tuple[str, str] | None
    """The source and the path that it is opened as."""


_NOTHING = _Probe((), None)


class IncludeGraph:
    def __init__(self, repository: Repository, layer: Layer, changed: Collection[str] = ()) -> None:
        """Ops that `changed` deletes still have their place in the staging folder."""
        self._repository = repository
        self._index = repository.index
        self._layer = layer
        self._changed = frozenset(changed)
        settings = repository.settings
        self._staging = normpath(settings.staging_dir)
        self._staged = [(f"{place}/", source) for place, _, source in (e.partition("=") for e in settings.staged)]
        search = settings.kernel_include_dirs if layer is KERNEL else settings.host_include_dirs
        folders = (folder.replace("{staging}", self._staging) for folder in search)
        # In runs, so that one look in those that are the same for every op serves them all.
        self._search = [tuple(run) for _, run in groupby(folders, lambda folder: "{" in folder)]
        self._tiling_defs = dict(entry.split("=", 1) for entry in settings.default_tiling_defs)
        self._probes: dict[tuple[str, tuple[str, ...], str], _Probe] = {}

        self._kernels: dict[tuple[str, str], dict[str, None]] = {}
        directories = [op.directory for op in repository.ops]
        directories += [path.partition("/op_kernel/")[0] for path in changed if "/op_kernel/" in path]
        for directory in directories:
            top, _, rest = directory.partition("/")
            tree, category = (top, rest.partition("/")[0]) if top in settings.trees else ("", top)
            if category in repository.categories and basename(directory) != "common" and "/tests/" not in directory:
                self._kernels.setdefault((tree, basename(directory)), {})[f"{directory}/op_kernel"] = None

    def suspects(self) -> set[str]:
        """The directories of the ops that read, or look for, a file with the name of a changed one."""
        readers = self._index.derived(f"readers of {self._layer.name}", self._readers)
        return {directory for path in self._changed for directory in readers.get(basename(path), ())}

    def chain(self, op: OpDir) -> list[str] | None:
        """From a changed file, through its includers, to a source of `op`.

        A file that is gone counts where an include would have found it.
        """
        for tried, includer in self._walk(op):
            if not self._changed.isdisjoint(tried):
                cause = next(path for path in tried if path in self._changed)
                return [cause, *(includer.chain() if includer else ())]
        return None

    def files(self, op: OpDir) -> set[str]:
        """All that is read."""
        paths = {path for tried, _ in self._walk(op) for path in tried}
        return {path for path in paths if self._index.locate(path)[1] == FILE}

    def _readers(self) -> dict[str, list[str]]:
        readers: dict[str, list[str]] = {}
        for op in self._repository.ops:
            if self._layer.name in op.tests:
                paths = {path for tried, _ in self._walk(op) for path in tried}
                for name in {path[path.rfind("/") + 1 :] for path in paths}:
                    readers.setdefault(name, []).append(op.directory)
        return readers

    def _walk(self, op: OpDir) -> Iterator[tuple[tuple[str, ...], Read | None]]:
        """The paths tried for each include, with its includer. Breadth first, so that chains are short."""
        search = [
            tuple(folder.replace("{op}", op.name).replace("{dir}", op.directory) for folder in folders)
            for folders in self._search
        ]
        asked: set[tuple[str, str, str]] = set()
        seen: set[tuple[str, str]] = set()
        for roots in self._roots(op):
            pending = []
            for source, opened_as in roots:
                if (source, opened_as) not in seen:
                    seen.add((source, opened_as))
                    real, kind = self._index.locate(source)
                    yield (source, real), None
                    if kind == FILE:
                        pending.append(Read(source, opened_as, None))
            for read in pending:
                here, source_folder = read.opened_as.rpartition("/")[0], read.source.rpartition("/")[0]
                for include in self._index.includes(read.source):
                    if (here, source_folder, include) in asked:
                        continue
                    asked.add((here, source_folder, include))
                    name = include[1:]
                    tried, hit = self._probe(op.tree, (here,), name) if include[0] == '"' else _NOTHING
                    for folders in (*search, (source_folder,) if source_folder != here else ()):
                        if hit:
                            break
                        more, hit = self._probe(op.tree, folders, name)
                        tried += more
                    yield tried, read
                    if hit and hit not in seen:
                        seen.add(hit)
                        pending.append(Read(*hit, read))

    def _roots(self, op: OpDir) -> Iterator[list[tuple[str, str]]]:
        """The test programs first, so that a chain ends in one if it can; then every other C++ file."""
        tests = [path for place in op.tests.get(self._layer.name, ()) for path in self._cpp_files(place)]
        yield [(path, path) for path in tests if path.endswith(SOURCE_SUFFIXES)]
        yield [(path, path) for path in tests]
        for place in (f"{op.directory}/{name}" for name in self._layer.sources):
            opened_in = f"{self._staging}/{op.name}" if self._layer is KERNEL else place
            yield [(path, opened_in + path[len(place) :]) for path in self._cpp_files(place)]
        forced = self._tiling_defs.get(op.category)
        if forced and self._layer is KERNEL and f"{op.name}_tiling_def.h" not in map(basename, tests):
            yield [(forced, forced)]

    def _cpp_files(self, folder: str) -> list[str]:
        return [path for path in self._index.files_below(folder) if path.endswith(CPP_SUFFIXES)]

    def _probe(self, tree: str, folders: tuple[str, ...], name: str) -> _Probe:
        key = (tree, folders, name)
        if key not in self._probes:
            self._probes[key] = self._look(tree, folders, name)
        return self._probes[key]

    def _look(self, tree: str, folders: tuple[str, ...], name: str) -> _Probe:
        tried: tuple[str, ...] = ()
        for folder in folders:
            path = normpath(f"{folder}/{name}" if folder and name[0] != "/" else name)
            for source in self._sources(tree, path):
                real, kind = self._index.locate(source)
                tried += (source,) if real == source else (source, real)
                if kind == FILE:
                    return _Probe(tried, (source, path))
        return _Probe(tried, None)

    def _sources(self, tree: str, path: str) -> list[str]:
        """Where in the checkout the file that the compiler knows as `path` could come from."""
        inside = path.removeprefix(f"{self._staging}/")
        if inside == path:
            return [] if path.startswith(("/", "../")) else [path]
        name, _, rest = inside.partition("/")
        sources = [f"{kernel}/{rest}" for kernel in self._kernels.get((tree, name), ()) if rest]
        for place, source in self._staged:
            if inside.startswith(place):
                sources.append(f"{source}/{inside[len(place) :]}")
        return sources
