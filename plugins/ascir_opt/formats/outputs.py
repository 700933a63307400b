"""Ops with several outputs. A `Node` has one, so output `k` of `split` is a sibling node named `split:k`."""

from __future__ import annotations

from toolkit.ir import Graph, Node


def output_name(node: str, index: int) -> str:
    return f"{node}:{index}" if index else node


def group_outputs(graph: Graph) -> list[list[Node]]:
    """The ops in order, each as the nodes of its outputs."""
    groups: list[list[Node]] = []
    for node in graph.nodes:
        first = groups[-1][0] if groups else None
        if first and (node.name, node.op, node.inputs) == (
            output_name(first.name, len(groups[-1])),
            first.op,
            first.inputs,
        ):
            groups[-1].append(node)
        else:
            groups.append([node])
    return groups
