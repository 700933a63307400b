"""The files that a cached pass of build.sh rests on.

It runs in the checkout, where nothing stops it reading more, so this errs on the wide side.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from ci_ut.op_ut.include_graph import IncludeGraph
from ci_ut.repo.layers import HOST, Layer

if TYPE_CHECKING:
    from ci_ut.repo.discovery import OpDir
    from ci_ut.repo.repository import Repository


class Inputs:
    def __init__(self, repository: Repository, layer: Layer) -> None:
        self._repository = repository
        self._layer = layer
        # Every layer is built with the op's host code.
        self._graphs = [IncludeGraph(repository, each) for each in dict.fromkeys((layer, HOST))]
        self._of_op: dict[str, set[str]] = {}

    def of(self, ops: Iterable[OpDir]) -> list[str]:
        files = set(self._shared)
        for op in ops:
            for other in (op, *(chain[0] for chain in self._repository.needed_by(op, self._layer))):
                files |= self._own(other)
        return sorted(path for path in files if not path.lower().endswith(".md"))

    def _own(self, op: OpDir) -> set[str]:
        if op.directory not in self._of_op:
            repository = self._repository
            files = {path for graph in self._graphs for path in graph.files(op)}
            for directory in (op.directory, f"{op.directory.rpartition('/')[0]}/common"):
                files.update(repository.workspace.files.glob(["**"], directory))
            files.add(f"{op.directory.rpartition('/')[0]}/CMakeLists.txt")
            self._of_op[op.directory] = files
        return self._of_op[op.directory]

    @cached_property
    def _shared(self) -> list[str]:
        settings = self._repository.settings
        patterns = (settings.build_script, *settings.harness, *settings.shared_inputs, "!build", "!build_out")
        return self._repository.workspace.files.glob(patterns)
