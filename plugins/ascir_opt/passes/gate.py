"""Whether a graph may do without padding at all."""

from __future__ import annotations

from ascir_opt.passes.concat import Concats, SmallTail
from ascir_opt.passes.layout import is_continuous
from ascir_opt.passes.refusal import Refusal
from toolkit.ir import Graph, Kind

IO_BUFFERS = frozenset({"Data", "ScalarData", "Scalar", "Output"})

_SUPPORTED = (Kind.ELEMENTWISE, Kind.BROADCAST, Kind.LOAD, Kind.STORE, Kind.CONCAT)


def pass_gate(base: Graph, origin: Graph | None) -> None:
    """Raise `Refusal` at the first node that needs padding. Without an origin, the base case stands in."""
    graph = origin or base
    concats = Concats(graph)
    after_concat = False
    for node in graph.nodes:
        name = node.name
        if node.op in IO_BUFFERS:
            continue
        if node.kind is Kind.UNKNOWN:
            raise Refusal("unsupported_op", name, f"{name} has the op {node.op!r}, which tk does not know")
        if node.kind not in _SUPPORTED:
            why = "only elementwise ops, Broadcast, Concat, Load and Store work without padding"
            raise Refusal("unsupported_op", name, f"{name} has the op {node.op}; {why}")
        if not node.inputs:
            raise Refusal("unsupported_op", name, f"{name} has no input")
        if node.kind is Kind.STORE and not after_concat and not is_continuous(node.repeats, node.strides):
            raise Refusal("strided_store", name, f"{name} leaves gaps in global memory, so its rows must be padded")
        if node.kind is Kind.CONCAT:
            after_concat = True
            # The alignment pass marks a base case's Concat even when it pads the output, so only an origin's mark
            # counts. Dumps lose the mark, but a graph on which it was forced says so in its name.
            marked = (origin and node.concat_small_tail) or "force_small_tail" in graph.name
            if marked or concats.all_aligned(node) or (verdict := concats.small_tail(node)) is SmallTail.DENSE:
                continue
            why = (
                "feeds a Store with gaps, so its output must be padded"
                if verdict is SmallTail.PADDED
                else "joins rows that neither fill whole 32-byte blocks nor suit the small-tail Concat"
            )
            raise Refusal("concat_needs_padding", name, f"{name} {why}")
