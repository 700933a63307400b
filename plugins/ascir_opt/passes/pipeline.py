"""The three passes as the host runs them: each records what it decided, as JSON and in sentences."""

from __future__ import annotations

from dataclasses import replace

from ascir_opt.layout import BLOCK_BYTES, NPU_ARCHS, flaw
from ascir_opt.passes.alignment import align
from ascir_opt.passes.conflicts import find_conflicts
from ascir_opt.passes.refusal import Refusal
from ascir_opt.passes.unaligned import SUFFIX, Template, first_store, tail_bytes, unalign
from toolkit import Kernel, Pass, plural
from toolkit.ir import Graph, Kind


def run_alignment(kernel: Kernel) -> Kernel:
    graph = kernel.graph
    if _is_aligned(graph):
        return _record(kernel, aligned=False)
    if not any(node.vectorized_axis for node in graph.nodes):
        return _record(
            kernel, "nothing to align: no node has a vectorized_axis, so the graph is not tiled", aligned=False
        )
    try:
        aligned = align(graph)
    except Refusal as refusal:
        kernel = _record(kernel, aligned=False, generated=False, reason=refusal.reason, node=refusal.node)
        problem = f"cannot align {graph.name} ({refusal.reason}): {refusal}"
        return replace(kernel, problems=(*kernel.problems, problem), keep_base=refusal.reason == "malformed")
    added = [f"{node.op} after {node.inputs[0]}" for node in aligned.nodes if node.name not in graph.by_name]
    note = "aligned, as the graph had no vectorized strides" + (f"; added {', '.join(added)}" if added else "")
    return _record(replace(kernel, graph=aligned), note, aligned=True)


def run_unaligned(kernel: Kernel) -> Kernel:
    if kernel.report.get("reason") in ("malformed", "pad_dtype"):
        return _record(kernel, "no template ({reason}): alignment stopped at {node}".format_map(kernel.report))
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
        *_explain(kernel.graph, template),
        generated=True,
        reason=None,
        name=graph.name,
        order=[node.name for node in graph.nodes],
        remove_pads=[
            {"name": pad.name, "after": pad.inputs[0], "consumers": _consumers(graph, pad.name)}
            for pad in template.remove_pads
        ],
        vectorized_strides={n.name: list(map(str, n.vectorized_strides)) for n in graph.nodes if n.vectorized_strides},
        drop_base=bool(template.drop_reason),
        drop_reason=template.drop_reason,
    )


def run_layout_check(kernel: Kernel) -> Kernel:
    conflicts = {graph.name: find_conflicts(graph) for graph in (kernel.graph, *kernel.templates)}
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
    if _is_aligned(kernel.graph):
        problems += _unchecked(kernel.graph)
    return replace(kernel, problems=(*kernel.problems, *problems))


PASSES = (
    Pass("alignment", "pad the rows that must start on a 32-byte block", run_alignment, NPU_ARCHS),
    Pass("unaligned", "add a template that drops the padding early", run_unaligned, NPU_ARCHS, after=("alignment",)),
    Pass("layout_check", "find edges whose two ends disagree on the layout", run_layout_check, NPU_ARCHS, last=True),
)


def _record(kernel: Kernel, *notes: str, **report: object) -> Kernel:
    return replace(kernel, notes=(*kernel.notes, *notes), report={**kernel.report, **report})


def _is_aligned(graph: Graph) -> bool:
    return any(node.vectorized_strides for node in graph.nodes if node.kind is not Kind.BUFFER)


def _unchecked(graph: Graph) -> list[str]:
    return [
        f"cannot check {node.name}, which is malformed: {problem}"
        for node in graph.nodes
        if node.kind is not Kind.BUFFER and (problem := flaw(node, "vectorized_strides"))
    ]


def _consumers(graph: Graph, name: str) -> list[str]:
    return list(dict.fromkeys(consumer.name for consumer in graph.consumers[name]))


def _explain(base: Graph, template: Template) -> list[str]:
    graph = template.graph
    repacked = sum(node.vectorized_strides != graph.by_name[node.name].vectorized_strides for node in base.nodes)
    changes = f"{plural(repacked, 'tensor')} made dense, {plural(len(template.remove_pads), 'RemovePad')} added"
    notes = [f"template {graph.name}: {changes}"]
    for pad in template.remove_pads:
        source = graph.by_name[pad.inputs[0]]
        cause = "a Broadcast writes padded rows" if source.kind is Kind.BROADCAST else "it loads with gaps"
        notes.append(f"RemovePad after {source.name}, for {', '.join(_consumers(graph, pad.name))}: {cause}")

    store = first_store(graph)
    size = tail_bytes(store)
    rows = f"the first Store, {store.name}, has rows of {'symbolic size' if size is None else f'{size} bytes'}"
    verdicts = {
        "concat_without_remove_pad": "base case dropped (concat_without_remove_pad): the Concat needs no RemovePad",
        "small_tail": f"base case dropped (small_tail): {rows}, under {BLOCK_BYTES}",
        None: f"base case kept: {rows}",
    }
    return [*notes, verdicts[template.drop_reason]]
