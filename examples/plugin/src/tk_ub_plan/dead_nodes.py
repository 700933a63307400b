"""A pass that drops nodes whose results are never stored, as each would take up UB."""

from __future__ import annotations

from dataclasses import replace

from toolkit import Kernel
from toolkit.ir import Graph, Kind


def drop_dead_nodes(kernel: Kernel) -> Kernel:
    graph = _pruned(kernel.graph)
    dropped = [node.name for node in kernel.graph.nodes if node.name not in graph.by_name]
    notes = (f"dropped {', '.join(dropped)}, which no output needs",) if dropped else ()
    return replace(kernel, graph=graph, templates=tuple(map(_pruned, kernel.templates)), notes=kernel.notes + notes)


def _pruned(graph: Graph) -> Graph:
    # Buffers stay even when unused, since they are the kernel's arguments.
    live = {node.name for node in graph.nodes if node.kind in (Kind.STORE, Kind.BUFFER, Kind.UNKNOWN)}
    for node in reversed(graph.in_dependency_order()):
        if node.name in live:
            live.update(node.inputs)
    return replace(graph, nodes=tuple(node for node in graph.nodes if node.name in live))
