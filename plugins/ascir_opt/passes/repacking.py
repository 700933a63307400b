"""Pad and RemovePad: the nodes that copy a tensor into another layout."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import count

from ascir_opt.passes.ordering import sort
from toolkit.ir import Graph, Node

SUFFIXES = {"RemovePad": "_remove_pad_0", "Pad": "_0_pad"}

_PAD_DTYPES = frozenset({"int16", "uint16", "int32", "uint32", "float16", "float32"})
_DTYPES = {"Pad": _PAD_DTYPES, "RemovePad": _PAD_DTYPES | {"bfloat16"}}


def can_follow(op: str, node: Node) -> bool:
    return node.dtype.name in _DTYPES[op]


def follower(op: str, node: Node, taken: Mapping[str, Node]) -> Node:
    """A Pad or RemovePad of `node`, with its tensor and schedule."""
    wanted = node.name + SUFFIXES[op]
    name = next(name for n in count() if (name := f"{wanted}_{n}" if n else wanted) not in taken)
    return replace(node, name=name, op=op, inputs=(node.name,), attrs={}, concat_small_tail=False)


def splice(graph: Graph, nodes: Iterable[Node], followers: list[Node]) -> Graph:
    """The sorted graph of `nodes`, in which each follower takes over all consumers of its input."""
    moved = {new.inputs[0]: new.name for new in followers}
    rewired = [
        node
        if moved.keys().isdisjoint(node.inputs)
        else replace(node, inputs=tuple(moved.get(n, n) for n in node.inputs))
        for node in nodes
    ]
    return sort(replace(graph, nodes=(*rewired, *followers)))
