"""The files that a cached pass of build.sh depends on: all that can select it, and more.

It runs in the checkout, where nothing stops it reading other files, so this errs on the wide side.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from ci_ut.op_ut.harness import Harness
from ci_ut.op_ut.layers import HOST, Layer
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
        self._of_op: dict[str, _Reads] = {}

    def of(self, op: OpFolder) -> CallInputs:
        needed = [op, *(chain[0] for chain in self._uts.needed_by(op, self._layer))]
        parts = [self._shared, *map(self._own, dict.fromkeys(needed))]
        files = {path for part in parts for path in part.files}
        return CallInputs(self._files, tuple(sorted(filter(_counts, files))), parts, self._globs)

    def _own(self, op: OpFolder) -> _Reads:
        if op.directory not in self._of_op:
            uts, category = self._uts, op.directory.rpartition("/")[0]
            # Every layer is built with the op's host code.
            programs = [ut_program(uts, op, layer) for layer in dict.fromkeys((self._layer, HOST))]
            tried = {path for program in programs for path in self._graph.tried(program)}
            files = {path for path in tried if uts.repository.index.is_file(path)}
            folders = _folders_above_wildcards(root for program in programs for root, _ in program.roots)
            absent = tried - files
            for directory in (op.directory, f"{category}/common"):
                files.update(self._files.glob(["**"], directory))
                folders.update(folder for folder, _ in self._files.walk(directory))
            for folder in folders:
                self._files.listing(folder)
            self._of_op[op.directory] = _Reads(files | {f"{category}/CMakeLists.txt"}, absent, folders)
        return self._of_op[op.directory]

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
