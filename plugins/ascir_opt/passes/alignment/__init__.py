"""The alignment pass: choose each tensor's layout in UB, and give it the strides of that layout."""

from __future__ import annotations

from dataclasses import replace

from ascir_opt.passes.alignment.aligner import Aligner
from ascir_opt.passes.alignment.ascend910 import Aligner910, pack_strided_loads
from ascir_opt.passes.alignment.ascend950 import Aligner950, pad_around_transposes
from ascir_opt.passes.layout import ARCHS_950, Packing, block_bytes, lay_out, per_block, vector_extents, vector_steps
from ascir_opt.passes.ordering import sort
from ascir_opt.passes.refusal import Refusal, require_consistent
from ascir_opt.passes.repacking import can_follow, follower, splice
from toolkit.ir import Graph, Kind, Node


def align(graph: Graph, npu_arch: int = 2201) -> Graph:
    """The graph with vectorized strides, and the Pads and RemovePads that they need. Raises `Refusal`."""
    for node in graph.nodes:
        if node.kind is not Kind.BUFFER:
            require_consistent(node, "strides")
    block = block_bytes(graph, npu_arch)
    if npu_arch in ARCHS_950:
        # No sort here: the order of Loads and Stores is that of the generated function's parameters.
        return pad_around_transposes(_apply(Aligner950(graph), block))
    graph = pack_strided_loads(graph)
    aligned = _apply(Aligner910(graph), block)
    return sort(aligned) if len(aligned.nodes) > len(graph.nodes) else aligned


def _apply(aligner: Aligner, block: int) -> Graph:
    graph, layouts = aligner.graph, aligner.layouts
    pads = []
    for node in (node for node in graph.nodes if node.name in aligner.flagged):
        if _passes_for_padded(node, block):
            layouts[node.name] = Packing.PADDED
        elif can_follow("Pad", node):
            pads.append(follower("Pad", node, graph.by_name))
            layouts[pads[-1].name] = Packing.PADDED
        else:
            raise Refusal("pad_dtype", node.name, f"{node.name} needs a Pad, which does not take {node.dtype}")
    if pads:
        graph = splice(graph, graph.nodes, pads)

    aligned: dict[str, Node] = {}
    for node in graph.in_dependency_order():
        if node.kind is Kind.BUFFER:
            continue
        source = aligned.get(node.inputs[0]) if node.kind is Kind.STORE and node.inputs else None
        if source and aligner.shares_buffer(node, source):
            strides = source.vectorized_strides
        else:
            strides = lay_out(
                layouts[node.name], vector_extents(node), vector_steps(node), per_block(node.dtype, block)
            )
        aligned[node.name] = replace(
            node, vectorized_strides=strides, concat_small_tail=node.name in aligner.small_tails
        )
    return replace(graph, nodes=tuple(aligned.get(node.name, node) for node in graph.nodes))


def _passes_for_padded(node: Node, block: int) -> bool:
    """Whether its rows fill whole blocks, or it is not known to have a second row."""
    if not any(step.equals(0) is False for step in vector_steps(node)[:-1]):
        return True
    tail = vector_extents(node)[-1]
    return tail == tail.align(per_block(node.dtype, block))
