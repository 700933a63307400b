"""Everything that is known about one base case after the passes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ascir_opt.analysis.footprint import BufferSize, footprint
from ascir_opt.analysis.sizes import TileSizes
from ascir_opt.analysis.upstream import compare
from ascir_opt.analysis.verify import VerifyResult, verify
from ascir_opt.passes.conflicts import Conflict, can_check, find_conflicts
from ascir_opt.passes.layout import ARCHS_950
from ascir_opt.passes.partitioning import Partition, partition
from toolkit import GraphInput, Kernel, TkError
from toolkit.ir import Graph, Node


@dataclass(frozen=True)
class Candidate:
    """The base case or one of its templates."""

    graph: Graph
    role: Literal["base", "template"]
    status: Literal["kept", "dropped", "refused"]
    before: Graph
    """The graph that it was made from."""
    buffers: dict[str, BufferSize]
    npu_arch: int

    @cached_property
    def checked(self) -> bool:
        return can_check(self.graph, self.npu_arch)

    @cached_property
    def conflicts(self) -> list[Conflict]:
        return find_conflicts(self.graph, self.npu_arch) if self.checked else []

    @cached_property
    def partition(self) -> Partition:
        return partition(self.graph) if self.checked and self.npu_arch in ARCHS_950 else Partition()

    def change(self, node: Node) -> str:
        """`added`, `changed` or empty. Getting strides for the first time is no change."""
        old = self.before.by_name.get(node.name)
        if old is None:
            return "added"
        same = (old.op, old.dtype) == (node.op, node.dtype) and old.vectorized_strides in ((), node.vectorized_strides)
        return "" if same else "changed"


@dataclass(frozen=True)
class Analysis:
    case: GraphInput
    kernel: Kernel
    candidates: tuple[Candidate, ...]
    """The base case first."""
    tile: TileSizes
    unmeasured: str
    """Why the candidates have no buffers, if the assumed sizes were of no use."""
    ub_bytes: int | None
    differences: list[str] | None
    """From Autofuse's own template, if it is at hand."""
    verify_results: list[VerifyResult]

    @property
    def checked(self) -> bool:
        return self.candidates[0].checked

    @property
    def verified(self) -> bool:
        return any(result.status != "skipped" for result in self.verify_results)

    @property
    def wrong(self) -> list[VerifyResult]:
        """The candidates that computed wrong values."""
        kept = {graph.name for graph in self.kernel.candidates}
        return [result for result in self.verify_results if result.status == "wrong" and result.graph in kept]


def analyse(case: GraphInput, kernel: Kernel, sizes: Mapping[str, int], ub_bytes: int | None, *, run: bool) -> Analysis:
    graphs = (kernel.graph, *kernel.templates, *kernel.refused)
    tile, unmeasured = TileSizes(graphs, sizes), ""
    try:
        buffers = {graph.name: footprint(graph, tile) for graph in graphs}
    except TkError as error:
        if sizes or run:
            raise
        buffers, unmeasured = {graph.name: {} for graph in graphs}, str(error)
    base, arch = kernel.graph, kernel.chip.npu_arch or 0
    candidates = (
        Candidate(base, "base", "kept" if kernel.keep_base else "dropped", case.graph, buffers[base.name], arch),
        *(Candidate(graph, "template", "kept", base, buffers[graph.name], arch) for graph in kernel.templates),
        *(Candidate(graph, "template", "refused", base, buffers[graph.name], arch) for graph in kernel.refused),
    )
    results = verify(kernel, tile) if run else []
    return Analysis(case, kernel, candidates, tile, unmeasured, ub_bytes, compare(case, kernel), results)
