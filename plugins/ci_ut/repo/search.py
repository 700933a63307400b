"""Find the file that an #include names.

Kernels may compile from a flattened copy, the *staging* folder, which holds each `op_kernel/` under its op's name.
Their includes then name paths that the checkout does not have, and the answer depends on the op's tree.
"""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property
from posixpath import basename, normpath
from typing import TYPE_CHECKING, NamedTuple

from ci_ut.repo.cpp import CPP_SUFFIXES
from ci_ut.repo.facts import FILE

if TYPE_CHECKING:
    from ci_ut.repo.index import Index
    from ci_ut.repo.repository import Repository


class Probe(NamedTuple):
    """A look for one include in some folders."""

    tried: tuple[str, ...] = ()
    """The paths in the checkout whose presence or content decides it."""
    hits: tuple[tuple[str, str], ...] = ()
    """The file in the checkout, and the path that it is opened as. Only a guess has several."""


class Search:
    def __init__(self, repository: Repository, index: Index, changed: Collection[str] = ()) -> None:
        """Ops and files that `changed` deletes still have their place."""
        self._repository = repository
        self._index = index
        self._staging = f"{normpath(repository.settings.staging_dir)}/"  # With none, no normalised path starts so.
        self._changed = changed
        self._staged = [entry.split("=", 1) for entry in repository.settings.staged]
        self._probes: dict[tuple[str, tuple[str, ...], str], Probe] = {}

    def probe(self, tree: str, folders: tuple[str, ...], name: str) -> Probe:
        """As the compiler does, it stops at the first hit."""
        key = (tree, folders, name)
        if key not in self._probes:
            self._probes[key] = self._look(tree, folders, name)
        return self._probes[key]

    def guess(self, tree: str, name: str) -> Probe:
        """Every file that some search path could make `name` find, for builds whose search paths are not known."""
        key = (tree, (), name)
        if key not in self._probes:
            tail = "/" + normpath(f"/{name}").lstrip("/")
            namesakes = self._by_name.get(basename(name), ())
            paths = [p for p in namesakes if p.endswith(tail) or p.replace("/op_kernel/", "/").endswith(tail)]
            paths = [path for path in paths if tree or path.partition("/")[0] not in self._repository.settings.trees]
            hits = tuple((path, path) for path in paths if self._index.locate(path)[1] == FILE)
            self._probes[key] = Probe(tuple(paths), hits)
        return self._probes[key]

    def _look(self, tree: str, folders: tuple[str, ...], name: str) -> Probe:
        tried: tuple[str, ...] = ()
        for folder in folders:
            path = normpath(f"{folder}/{name}" if folder and name[0] != "/" else name)
            for source in self._sources(tree, path):
                real, kind = self._index.locate(source)
                tried += (source,) if real == source else (source, real)
                if kind == FILE:
                    return Probe(tried, ((source, path),))
        return Probe(tried)

    def _sources(self, tree: str, path: str) -> list[str]:
        """Where in the checkout the file that the compiler knows as `path` could come from."""
        if path.startswith(("/", "../")):
            return []
        if not path.startswith(self._staging):
            return [path]
        inside = path[len(self._staging) :]
        name, _, rest = inside.partition("/")
        sources = [f"{kernel}/{rest}" for kernel in self._kernels.get((tree, name), ()) if rest]
        return sources + [to + inside[len(place) :] for place, to in self._staged if inside.startswith(f"{place}/")]

    @cached_property
    def _kernels(self) -> dict[tuple[str, str], dict[str, None]]:
        """The folders that are staged under each name, in each tree."""
        repository = self._repository
        kernels: dict[tuple[str, str], dict[str, None]] = {}
        directories = [op.directory for op in repository.ops]
        directories += [path.partition("/op_kernel/")[0] for path in self._changed if "/op_kernel/" in path]
        directories += [path[:-2] for path in self._changed if path.endswith("/*") and not repository.owner(path)]
        for directory in directories:
            top, _, rest = directory.partition("/")
            tree, category = (top, rest.partition("/")[0]) if top in repository.settings.trees else ("", top)
            if category in repository.categories and basename(directory) != "common" and "/tests/" not in directory:
                kernels.setdefault((tree, basename(directory)), {})[f"{directory}/op_kernel"] = None
        return kernels

    @cached_property
    def _by_name(self) -> dict[str, dict[str, None]]:
        repository = self._repository
        tops = ("common", *repository.categories, *repository.settings.trees)
        present = (path for top in tops for path in self._index.files_below(top, ("ut", "st", "docs", "examples")))
        changed = (p for p in self._changed if p.partition("/")[0] in tops and not self._index.locate(p)[1])
        paths: dict[str, dict[str, None]] = {}
        for path in (*present, *changed):
            if path.endswith(CPP_SUFFIXES):
                paths.setdefault(basename(path), {})[path] = None
        return paths
