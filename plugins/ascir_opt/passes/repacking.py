"""Pad and RemovePad: the nodes that copy a tensor into another layout."""

from __future__ import annotations

from collections.abc import Container, Iterable
from dataclasses import replace
from itertools import count

from toolkit.ir import Graph, Node

SUFFIXES = {"RemovePad": "_remove_pad_0", "Pad": "_0_pad"}

_PAD_DTYPES = frozenset({"int16", "uint16", "int32", "uint32", "float16", "float32"})
_DTYPES = {"Pad": _PAD_DTYPES, "RemovePad": _PAD_DTYPES | {"bfloat16"}}


def can_follow(op: str, node: Node) -> bool:
    return node.dtype.name in _DTYPES[op]


def free_name(wanted: str, taken: Container[str]) -> str:
    return next(name for n in count() if (name := f"{wanted}_{n}" if n else wanted) not in taken)


def follower(op: str, node: Node, taken: Container[str]) -> Node:
    """A Pad or RemovePad of `node`, with its tensor and schedule."""
    name = free_name(node.name + SUFFIXES[op], taken)
    return replace(node, name=name, op=op, inputs=(node.name,), attrs={}, concat_small_tail=False)


def splice(graph: Graph, nodes: Iterable[Node], followers: list[Node]) -> Graph:
    """The graph of `nodes`, in which each follower stands after its input and takes over all its consumers."""
    after = {new.inputs[0]: new for new in followers}
    spliced = []
    for node in nodes:
        if not after.keys().isdisjoint(node.inputs):
            node = replace(node, inputs=tuple(after[name].name if name in after else name for name in node.inputs))
        spliced += [node, after[node.name]] if node.name in after else [node]
    return replace(graph, nodes=tuple(spliced))
