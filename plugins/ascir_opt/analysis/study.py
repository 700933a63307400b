"""Everything that is known about one base case after the passes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from ascir_opt.analysis.footprint import Buffer, footprint
from ascir_opt.analysis.tile import Tile
from ascir_opt.analysis.upstream import compare
from ascir_opt.analysis.verify import Verdict, verify
from ascir_opt.layout import NPU_ARCHS
from ascir_opt.passes.conflicts import Conflict, find_conflicts
from toolkit import GraphInput, Kernel, TkError
from toolkit.ir import Graph, Node


@dataclass(frozen=True)
class Version:
    """The base case or one of its templates."""

    graph: Graph
    role: str
    """`base` or `template`."""
    fate: str
    """`kept`, `dropped` or `refused`."""
    before: Graph
    """The graph that it was made from."""
    buffers: dict[str, Buffer]
    checked: bool

    @cached_property
    def conflicts(self) -> list[Conflict]:
        return find_conflicts(self.graph) if self.checked else []

    def change(self, node: Node) -> str:
        """`added`, `changed` or empty. Getting strides for the first time is no change."""
        old = self.before.by_name.get(node.name)
        if old is None:
            return "added"
        return "changed" if old.op != node.op or old.vectorized_strides not in ((), node.vectorized_strides) else ""


@dataclass(frozen=True)
class Study:
    case: GraphInput
    kernel: Kernel
    versions: tuple[Version, ...]
    """The base case first."""
    tile: Tile
    unmeasured: str
    """Why the versions have no buffers, if the assumed sizes were of no use."""
    ub_bytes: int | None
    differences: list[str] | None
    """From Autofuse's own template, if it is at hand."""
    verdicts: list[Verdict]

    @property
    def checked(self) -> bool:
        return self.versions[0].checked

    @property
    def wrong(self) -> list[Verdict]:
        """The candidates that computed wrong values."""
        kept = {graph.name for graph in self.kernel.candidates}
        return [verdict for verdict in self.verdicts if verdict.status == "wrong" and verdict.graph in kept]


def study(case: GraphInput, kernel: Kernel, sizes: Mapping[str, int], ub_bytes: int | None, *, run: bool) -> Study:
    graphs = [
        (kernel.graph, "base", "kept" if kernel.keep_base else "dropped", case.graph),
        *((graph, "template", "kept", kernel.graph) for graph in kernel.templates),
        *((graph, "template", "refused", kernel.graph) for graph in kernel.refused),
    ]
    tile, unmeasured = Tile((graph for graph, *_ in graphs), sizes), ""
    try:
        buffers = [footprint(graph, tile) for graph, *_ in graphs]
    except TkError as error:
        if sizes or run:
            raise
        buffers, unmeasured = [{} for _ in graphs], str(error)
    checked = kernel.chip.npu_arch in NPU_ARCHS and any(node.vectorized_strides for node in kernel.graph.nodes)
    versions = tuple(Version(*fields, measured, checked) for fields, measured in zip(graphs, buffers, strict=True))
    verdicts = verify(kernel, tile) if run else []
    return Study(case, kernel, versions, tile, unmeasured, ub_bytes, compare(case, kernel), verdicts)
