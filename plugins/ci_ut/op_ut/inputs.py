"""The files that a cached pass of build.sh depends on: all that can select it, and more.

It runs in the checkout, where nothing stops it reading other files, so this errs on the wide side.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

from ci_ut.op_ut.harness import Harness
from ci_ut.op_ut.layers import API, HOST, Layer
from ci_ut.op_ut.programs import ut_program
from toolkit import WorkspaceFiles, matches_globs
from toolkit.repo import IncludeGraph

if TYPE_CHECKING:
    from ci_ut.op_ut.uts import Uts
    from toolkit import Result, Workspace
    from toolkit.repo import OpFolder


class _Reads(NamedTuple):
    files: set[str]
    absent: set[str]
    """Paths at which a new file would be included."""
    folders: set[str]
    """Those in which a new file would be an input."""


class CallInputs(NamedTuple):
    checkout: WorkspaceFiles
    files: tuple[str, ...]
    parts: Sequence[_Reads]
    globs: tuple[str, ...]
    """What would make a new file in the root an input."""

    def inspect(self, result: Result) -> Result:
        """The engine notices an input that was edited while the call waited or ran, but not one that was added."""
        if result.status == "built" and (added := self._added()):
            note = f"{result.action.name} is not cached: {added} appeared during the run"
            return replace(result, cacheable=False, notes=(*result.notes, note))
        return result

    def _added(self) -> str | None:
        files, root = self.checkout, self.checkout.root
        added = [path for part in self.parts for folder in part.folders for path in files.added_to(folder)]
        added += [path for path in files.added_to("") if matches_globs(path, self.globs)]
        added += [path for part in self.parts for path in part.absent if os.path.isfile(f"{root}/{path}")]
        return min(filter(_counts, added), default=None)


class Inputs:
    def __init__(self, uts: Uts, layer: Layer) -> None:
        self._uts = uts
        self._files = uts.workspace.shared(_checkout)
        self._layer = layer
        self._harness = Harness(uts, layer)
        self._graph = IncludeGraph(uts.repository, uts.staging)
        self._tried = cache(lambda op, layer: self._graph.tried(ut_program(uts, op, layer)))
        self._own = cache(self._read_own)
        self._always_compiled = cache(self._read_always_compiled)

    def of(self, op: OpFolder) -> CallInputs:
        needed = [op, *(chain[0] for chain in self._uts.needed_by(op, self._layer))]
        parts = [self._shared, self._always_compiled(op.tree), *map(self._own, dict.fromkeys(needed))]
        files = {path for part in parts for path in part.files}
        return CallInputs(self._files, tuple(sorted(filter(_counts, files))), parts, self._globs)

    def code(self, op: OpFolder) -> set[str]:
        """The C++ files that the op brings to a call, with those that they include or link."""
        return set(filter(self._uts.repository.index.is_file, self._tried(op, self._layer)))

    def _read_own(self, op: OpFolder) -> _Reads:
        uts, category = self._uts, op.directory.rpartition("/")[0]
        layers = (self._layer, HOST)  # Every layer is built with the op's host code.
        tried = {path for layer in layers for path in self._tried(op, layer)}
        files = set(filter(uts.repository.index.is_file, tried))
        folders = _folders_above_wildcards(root for layer in layers for root, _ in ut_program(uts, op, layer).roots)
        absent = tried - files
        for directory in (op.directory, f"{category}/common"):
            files.update(self._files.glob(["**"], directory))
            folders.update(folder for folder, _ in self._files.walk(directory))
        for folder in folders:
            self._files.listing(folder)
        return _Reads(files | {f"{category}/CMakeLists.txt"}, absent, folders)

    def _read_always_compiled(self, tree: str) -> _Reads:
        """An incremental build does not read them again, so no record would hold them."""
        repository = self._uts.repository
        paths = repository.file_names.paths if self._layer is API and repository.kind.always_compiled else ()
        sources = (path for path in paths if repository.tree_of(path) == tree and repository.is_always_compiled(path))
        program = self._harness.program._replace(tree=tree, roots=tuple((path, "") for path in sources))
        return _Reads(set(filter(repository.index.is_file, self._graph.tried(program))), set(), set())

    @cached_property
    def _globs(self) -> tuple[str, ...]:
        harness = (glob for glob in (*self._harness.globs, *self._layer.linked) if not glob.startswith("!"))
        return (*harness, *self._uts.settings.shared_inputs, "!build", "!build_out")

    @cached_property
    def _shared(self) -> _Reads:
        folders = {folder for top in _folders_above_wildcards(self._globs) for folder, _ in self._files.walk(top)}
        self._files.listing("")
        repository, tried = self._uts.repository, self._graph.tried(self._harness.program)
        files = {*self._files.glob(self._globs), *filter(repository.index.is_file, tried)}
        # CMake may read any of them, and no record holds what CMake reads.
        files.update(filter(self._harness.is_script, repository.sources.paths))
        return _Reads(files, tried - files, folders)


def _checkout(workspace: Workspace) -> WorkspaceFiles:
    """What the user has told tk to ignore counts too: build.sh reads it, and a change to it selects tests."""
    return WorkspaceFiles(str(workspace.root), (".*/", "__pycache__"))


def _folders_above_wildcards(globs: Iterable[str]) -> set[str]:
    return {glob.partition("*")[0].rpartition("/")[0] for glob in globs if "*" in glob} - {""}


def _counts(path: str) -> bool:
    return not path.lower().endswith(".md")
