"""The unaligned template: a second candidate that sheds its padding as early as it can.

It follows Autofuse's `optimize/platform/v1/template/unaligned_template.cpp`, defects included.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from ascir_opt.passes.gate import IO_BUFFERS, pass_gate
from ascir_opt.passes.layout import BLOCK_BYTES, ONE, cached_by_spelling, flaw, is_continuous, vector_extents
from ascir_opt.passes.ordering import sort
from ascir_opt.passes.refusal import Refusal, require_consistent
from ascir_opt.passes.repacking import can_follow, follower, splice
from toolkit.ir import Expr, Graph, Kind, Node

SUFFIX = "_unaligned"


@dataclass(frozen=True)
class Template:
    graph: Graph
    remove_pads: tuple[Node, ...]
    """The new ones, in the graph's order."""
    drop_reason: str | None
    """The rule by which it replaces its base case, if one applies."""


def unalign(base: Graph, origin: Graph | None = None) -> Template:
    """The template of an aligned base case. Raises `Refusal` if there is none."""
    pass_gate(base, origin)
    stores = [node for node in base.nodes if node.kind is Kind.STORE]
    if not stores:
        raise Refusal("no_store", None, "the graph has no Store")
    stack = [store for store in reversed(stores) if not _is_settled(base, store)]
    if not stack:
        names = stores[0].name + (f" and {len(stores) - 1} more" if stores[1:] else "")
        raise Refusal("all_stores_dense", stores[0].name, f"every Store ({names}) already reads rows with no padding")

    nodes, visited, remove_pads = dict(base.by_name), set(), []
    while stack:
        node = stack.pop()
        if node.name in visited or node.op in IO_BUFFERS or node.op == "RemovePad":
            continue
        visited.add(node.name)
        keeps_padding = _keeps_padding(base, node)
        if keeps_padding and not can_follow("RemovePad", node):
            why = f"{node.name} would need a RemovePad, which does not take {node.dtype}"
            raise Refusal("remove_pad_dtype", node.name, why)
        require_consistent(node, "vectorized_strides")
        dense = replace(node, vectorized_strides=_dense_strides(vector_extents(node), node.vectorized_strides))
        if keeps_padding:
            remove_pads.append(follower("RemovePad", dense, nodes))
        else:
            nodes[node.name] = dense
            stack += (base.by_name[name] for name in reversed(node.inputs))

    graph = replace(sort(splice(base, nodes.values(), remove_pads)), name=base.name + SUFFIX)
    return Template(graph, tuple(node for node in graph.nodes if node.name not in nodes), _drop_reason(graph))


def first_store(graph: Graph) -> Node:
    return next(node for node in graph.nodes if node.kind is Kind.STORE)


def tail_bytes(node: Node) -> int | None:
    """The size of a row, if it is a number. It wraps at 32 bits, as Autofuse's does."""
    tail = node.repeats[-1].number if node.repeats else None
    return None if tail is None else int(tail) * node.dtype.bits // 8 % 2**32


def _is_settled(graph: Graph, store: Node) -> bool:
    """A dense Store is left alone, unless a Concat feeds it: the Concat's inputs may still be padded."""
    if flaw(store) or (store.inputs and graph.by_name[store.inputs[0]].op == "Concat"):
        return False
    return is_continuous(vector_extents(store), store.vectorized_strides)


def _keeps_padding(graph: Graph, node: Node) -> bool:
    """Whether the node can only write padded rows, so that a RemovePad must follow it."""
    if node.kind is Kind.BROADCAST:
        one_to_one = len(node.inputs) == len(graph.consumers[node.name]) == 1
        return not (one_to_one and all(extent == 1 for extent in graph.by_name[node.inputs[0]].repeats))
    return node.kind is Kind.LOAD and len(node.inputs) == 1 and not is_continuous(node.repeats, node.strides)


@cached_by_spelling
def _dense_strides(extents: tuple[Expr, ...], strides: tuple[Expr, ...]) -> tuple[Expr, ...]:
    """Unlike `lay_out`, this gives room to an axis of stride 0."""
    dense, span = [], ONE
    for extent, stride in zip(reversed(extents), reversed(strides), strict=True):
        dense.append(stride if stride in (0, span) else span)
        span *= extent
    return tuple(reversed(dense))


def _drop_reason(template: Graph) -> str | None:
    ops = {node.op for node in template.nodes}
    if "Concat" in ops and "RemovePad" not in ops:
        return "concat_without_remove_pad"
    row = tail_bytes(first_store(template))
    return "small_tail" if row is not None and row < BLOCK_BYTES else None
