"""The passes as the core runs them: each records what it decided, as JSON and in sentences."""

from __future__ import annotations

from dataclasses import replace

from ascir_opt.passes.alignment import align
from ascir_opt.passes.conflicts import can_check, find_conflicts
from ascir_opt.passes.explaining import (
    consumer_names,
    explain_alignment,
    explain_partition,
    explain_promotion,
    explain_template,
)
from ascir_opt.passes.layout import ARCHS_910, ARCHS_950, flaw, is_aligned, is_short_form
from ascir_opt.passes.partitioning import partition
from ascir_opt.passes.promotion import promote
from ascir_opt.passes.refusal import Refusal
from ascir_opt.passes.unaligned import SUFFIX, unalign
from toolkit import Kernel, Pass
from toolkit.ir import Graph, Kind


def run_promotion(kernel: Kernel) -> Kernel:
    before = kernel.graph
    graph = before if is_aligned(before) else promote(before)  # Strides that are given are for the dtypes given.
    promoted = {
        n.name: graph.by_name[n.name].dtype.name for n in before.nodes if graph.by_name[n.name].dtype != n.dtype
    }
    return _record(replace(kernel, graph=graph), *explain_promotion(before, graph), promoted=promoted)


def run_alignment(kernel: Kernel) -> Kernel:
    graph, arch = kernel.graph, kernel.chip.npu_arch or 0
    if arch in ARCHS_950 and is_short_form(graph):
        return _record(kernel, "layouts stay as written, as the graph is in short form", aligned=False)
    if is_aligned(graph):
        return _record(kernel, aligned=False)
    if not any(node.vectorized_axis for node in graph.nodes):
        return _record(
            kernel, "nothing to align: no node has a vectorized_axis, so the graph is not tiled", aligned=False
        )
    try:
        aligned = align(graph, arch)
    except Refusal as refusal:
        kernel = _record(kernel, aligned=False, generated=False, reason=refusal.reason, node=refusal.node)
        problem = f"cannot align {graph.name} ({refusal.reason}): {refusal}"
        return replace(kernel, problems=(*kernel.problems, problem), keep_base=False)
    return _record(replace(kernel, graph=aligned), explain_alignment(graph, aligned), aligned=True)


def run_unaligned(kernel: Kernel) -> Kernel:
    if not kernel.candidates:
        return _record(kernel, "no template, as the base case was discarded")
    if kernel.origin is None and any(node.kind is Kind.CONCAT for node in kernel.graph.nodes):
        kernel = _record(kernel, "no origin graph is at hand, so Concats are judged by the base case's shapes")
    try:
        template = unalign(kernel.graph, kernel.origin)
    except Refusal as refusal:
        note = f"no template ({refusal.reason}): {refusal}"
        return _record(kernel, note, generated=False, reason=refusal.reason, node=refusal.node)
    graph = template.graph
    return _record(
        replace(kernel, templates=(*kernel.templates, graph), keep_base=kernel.keep_base and not template.drop_reason),
        *explain_template(kernel.graph, template),
        generated=True,
        reason=None,
        name=graph.name,
        order=[node.name for node in graph.nodes],
        remove_pads=[
            {"name": pad.name, "after": pad.inputs[0], "consumers": consumer_names(graph, pad.name)}
            for pad in template.remove_pads
        ],
        vectorized_strides=_strides(graph),
        drop_base=bool(template.drop_reason),
        drop_reason=template.drop_reason,
    )


def run_partitioning(kernel: Kernel) -> Kernel:
    """It only reports: the graph keeps its nodes, as tk's generator makes one function of them all."""
    graph = kernel.graph
    if not can_check(graph, kernel.chip.npu_arch):
        return kernel
    parts = partition(graph)
    return _record(
        kernel,
        *explain_partition(parts),
        vectorized_strides=_strides(graph),
        vector_functions=list(map(list, parts.functions)),
        outside={name: reason.rule for name, reason in parts.outside.items()},
        cuts=[{"producer": a, "consumer": b, "rule": reason.rule} for (a, b), reason in parts.cuts.items()],
    )


def run_layout_check(kernel: Kernel) -> Kernel:
    arch = kernel.chip.npu_arch or 0
    if arch in ARCHS_950 and not can_check(kernel.graph, arch):
        return kernel
    conflicts = {graph.name: find_conflicts(graph, arch) for graph in (kernel.graph, *kernel.templates)}
    edges = {name: [[c.producer, c.consumer] for c in found] for name, found in conflicts.items()}
    unaligned = kernel.graph.name + SUFFIX
    kernel = _record(kernel, layout_conflicts=edges.get(unaligned, []), base_conflicts=edges[kernel.graph.name])

    if refused := tuple(graph for graph in kernel.templates if kernel.strict and conflicts[graph.name]):
        kept = tuple(graph for graph in kernel.templates if not conflicts[graph.name])
        kernel = _record(
            replace(kernel, templates=kept, refused=(*kernel.refused, *refused), keep_base=True),
            *(f"strict: refused {g.name} and kept the base case: {c}" for g in refused for c in conflicts[g.name]),
        )
        if edges.get(unaligned):
            node = conflicts[unaligned][0].consumer
            kernel = _record(
                kernel, generated=False, reason="layout_conflict", node=node, drop_base=False, drop_reason=None
            )

    if not kernel.keep_base:
        kernel = _record(kernel, *(f"the dropped base case has a conflict: {c}" for c in conflicts[kernel.graph.name]))

    problems = [f"layout conflict in {g.name}: {c}" for g in kernel.candidates for c in conflicts[g.name]]
    if malformed := _malformed(kernel.graph):
        kernel = replace(kernel, templates=(), refused=(*kernel.refused, *kernel.templates), keep_base=False)
    return replace(kernel, problems=(*kernel.problems, *problems, *malformed))


PASSES = (
    Pass("promotion", "widen the dtypes that an op lacks", run_promotion, ARCHS_950, before=("alignment",)),
    Pass("alignment", "pad the rows that must start on a 32-byte block", run_alignment, ARCHS_910 + ARCHS_950),
    Pass("unaligned", "add a template that drops the padding early", run_unaligned, ARCHS_910, after=("alignment",)),
    Pass("partitioning", "find the nodes that share a vector function", run_partitioning, ARCHS_950, last=True),
    Pass(
        "layout_check", "find edges whose ends disagree on a layout", run_layout_check, ARCHS_910 + ARCHS_950, last=True
    ),
)


def _record(kernel: Kernel, *notes: str, **report: object) -> Kernel:
    return replace(kernel, notes=(*kernel.notes, *notes), report={**kernel.report, **report})


def _strides(graph: Graph) -> dict[str, list[str]]:
    return {node.name: list(map(str, node.vectorized_strides)) for node in graph.nodes if node.vectorized_strides}


def _malformed(graph: Graph) -> list[str]:
    tensors = [node for node in graph.nodes if node.kind is not Kind.BUFFER]
    flaws = {node.name: flaw(node, "vectorized_strides") for node in tensors} if is_aligned(graph) else {}
    return [f"cannot check {name}, which is malformed: {problem}" for name, problem in flaws.items() if problem]
