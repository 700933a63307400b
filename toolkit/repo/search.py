"""Find the file that an #include names: in given folders, or, where only CMake knows the folders, by its name."""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property
from posixpath import basename, normpath
from typing import TYPE_CHECKING, NamedTuple

from toolkit.repo.discovery import op_folder_of
from toolkit.sources.includes import Probe
from toolkit.sources.index import FILE

if TYPE_CHECKING:
    from toolkit.repo.repository import Repository


class Staging(NamedTuple):
    """A flattened copy from which kernels compile. It holds each `op_kernel/` under its op's name.

    Their includes then name paths that the checkout does not have, and the answer depends on the op's tree.
    """

    folder: str = ""
    others: tuple[tuple[str, str], ...] = ()
    """Its further folders, each with the folder of the checkout that is copied there."""


class Search:
    def __init__(self, repository: Repository, staging: Staging, changed: Collection[str]) -> None:
        """Ops and files that `changed` deletes still have their place."""
        self._repository = repository
        self._index = repository.index
        self._staging = f"{normpath(staging.folder)}/"  # With no folder, no normalised path starts so.
        self._staged = staging.others
        self._changed = changed
        self._probes: dict[tuple[str, tuple[str, ...], str], Probe] = {}
        self._guesses: dict[tuple[str, str | None, bool, str], Probe] = {}

    def probe(self, tree: str, folders: tuple[str, ...], name: str) -> Probe:
        """As the compiler does, it stops at the first hit."""
        key = (tree, folders, name)
        if key not in self._probes:
            self._probes[key] = self._look(tree, folders, name)
        return self._probes[key]

    def guess(self, tree: str, includer: str, name: str) -> Probe:
        """Every file that some include path could make `name` find."""
        key = (tree, op_folder_of(includer), "/tests/" in includer, name)
        if key not in self._guesses:
            paths = tuple(self._candidates(*key))
            self._guesses[key] = Probe(paths, tuple((path, path) for path in paths if self._index.is_file(path)))
        return self._guesses[key]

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
        if path.startswith("/"):
            return []
        if not path.startswith(self._staging):
            return [path]
        inside = path[len(self._staging) :]
        name, _, rest = inside.partition("/")
        sources = [f"{kernel}/{rest}" for kernel in self._kernels.get((tree, name), ()) if rest]
        return sources + [to + inside[len(place) :] for place, to in self._staged if inside.startswith(f"{place}/")]

    def _candidates(self, tree: str, own: str | None, from_test: bool, name: str) -> list[str]:
        repository = self._repository
        same_name = [*repository.file_names.named(basename(name)), *self._gone.get(basename(name), ())]
        same_name = [p for p in same_name if repository.tree_of(p) in ("", tree) and self._is_on_a_path(p, from_test)]
        # Kernels are compiled from a copy that leaves `op_kernel/` out of their paths.
        tail = normpath(f"/{name}").replace("//", "/")
        paths = [p for p in same_name if f"/{p}".endswith(tail) or f"/{p}".replace("/op_kernel/", "/").endswith(tail)]
        if not paths and name.startswith("../"):
            paths = same_name
        if own and any(op_folder_of(path) == own and self._index.is_file(path) for path in paths):
            return [path for path in paths if op_folder_of(path) in (own, None) or "common/" in path]
        return paths

    @cached_property
    def _kernels(self) -> dict[tuple[str, str], dict[str, None]]:
        """The folders that are staged under each name, in each tree."""
        repository = self._repository
        kernels: dict[tuple[str, str], dict[str, None]] = {}
        directories = [op.directory for op in repository.ops]
        directories += [path.partition("/op_kernel/")[0] for path in self._changed if "/op_kernel/" in path]
        directories += [path[:-2] for path in self._changed if path.endswith("/*") and not repository.owner(path)]
        for directory in directories:
            tree = repository.tree_of(directory)
            category = directory.removeprefix(repository.prefix).split("/")[1 if tree else 0]
            if category in repository.categories and basename(directory) != "common" and "/tests/" not in directory:
                kernels.setdefault((tree, basename(directory)), {})[f"{directory}/op_kernel"] = None
        return kernels

    def _is_on_a_path(self, path: str, from_test: bool) -> bool:
        """An op's UTs and system tests are on no include path, but the helpers beside them may be."""
        is_helper = "/tests/" in path and "/tests/ut/" not in path and "/tests/st/" not in path
        return (from_test and is_helper) or self._repository.sources.is_source(path)

    @cached_property
    def _gone(self) -> dict[str, list[str]]:
        """The changed files that the index lacks, by name."""
        found: dict[str, list[str]] = {}
        for path in sorted(self._changed):
            if path not in self._repository.file_names.named(basename(path)):
                found.setdefault(basename(path), []).append(path)
        return found
