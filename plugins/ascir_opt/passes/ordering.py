"""Autofuse's topological sort, which decides the order of the generated calls."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace

from toolkit.ir import Graph, Kind, Node


def sort(graph: Graph) -> Graph:
    nodes = _delay_loads(graph, _post_order(graph))
    reductions = [node for node in nodes if node.kind is Kind.REDUCE]
    if any(len(graph.consumers[name]) > 1 for name in ancestors(graph, reductions)):
        late = {node.name for node in reductions} | _reach(reductions, lambda node: graph.consumers[node.name])
        nodes.sort(key=lambda node: node.name in late)
    return replace(graph, nodes=tuple(nodes))


def ancestors(graph: Graph, nodes: Iterable[Node], *, behind: Kind | None = None) -> set[str]:
    """The names of all that `nodes` are computed from, leaving out nodes of the kind `behind` and what feeds them."""
    return _reach(nodes, lambda node: (p for name in node.inputs if (p := graph.by_name[name]).kind is not behind))


def _reach(starts: Iterable[Node], neighbours: Callable[[Node], Iterable[Node]]) -> set[str]:
    reached: set[str] = set()
    stack = list(starts)
    while stack:
        for node in neighbours(stack.pop()):
            if node.name not in reached:
                reached.add(node.name)
                stack.append(node)
    return reached


def _post_order(graph: Graph) -> list[Node]:
    """Producers first, narrow dtypes before wide ones and then by name. Operand order plays no part."""
    order: list[Node] = []
    entered: set[str] = set()
    stack = [(node, False) for node in reversed(graph.nodes) if not graph.consumers[node.name]]
    while stack:
        node, ready = stack.pop()
        if ready:
            order.append(node)
        elif node.name not in entered:
            entered.add(node.name)
            producers = sorted((graph.by_name[name] for name in node.inputs), key=lambda p: (p.dtype.bits, p.name))
            stack += [(node, True), *((producer, False) for producer in reversed(producers))]
    return order


def _delay_loads(graph: Graph, order: list[Node]) -> list[Node]:
    """Move each load, and the single-input chain that it joins, to just before its first use."""
    position = {node.name: index for index, node in enumerate(order)}
    in_front: list[list[int]] = [[] for _ in order]  # The groups moved to each position, nearest first.
    pinned: set[int] = set()
    unmoved: list[int] = []
    for index, node in enumerate(order):
        consumers = graph.consumers[node.name]
        if in_front[index]:
            movable = len(node.inputs) == 1 and index not in pinned
        else:
            movable = {graph.by_name[name].op for name in node.inputs} == {"Data"}
        first_use = min((position[consumer.name] for consumer in consumers), default=index)
        if movable and first_use > index + 1:
            in_front[first_use].append(index)
            if len(consumers) > 1:
                pinned.add(first_use)
        else:
            unmoved.append(index)

    backwards: list[Node] = []
    while unmoved:
        index = unmoved.pop()
        backwards.append(order[index])
        unmoved += reversed(in_front[index])
    return backwards[::-1]
