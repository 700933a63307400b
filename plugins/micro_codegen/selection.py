"""The nodes that a vector function computes, in the order that it computes them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from toolkit import TkError
from toolkit.ir import Graph, Node

SOURCES = ("Data", "Workspace")
SCALARS = ("Scalar", "ScalarData")
STRUCTURAL_OPS = (*SOURCES, *SCALARS, "Load", "Store", "Output")


@contextmanager
def at(node: Node) -> Iterator[None]:
    """Name `node` in any error."""
    try:
        yield
    except TkError as error:
        raise TkError(f"node {node.name!r:.80} ({node.op:.40}): {error}") from None


def needed_nodes(graph: Graph) -> list[Node]:
    """What the stores depend on. Depth first, which keeps few values alive at a time."""
    stores = [node for node in graph.nodes if node.op == "Store"]
    if not stores:
        raise TkError("the graph has no Store, so it computes nothing; add a Store for each result")
    for node in graph.nodes:
        with at(node):
            _check_wiring(node, [graph.by_name[name] for name in node.inputs])

    done: dict[str, Node] = {}
    pending = stores[::-1]
    while pending:
        node = pending[-1]
        if missing := [graph.by_name[name] for name in reversed(node.inputs) if name not in done]:
            pending += missing
        else:
            done[node.name] = pending.pop()
    return [node for node in done.values() if node.op not in SOURCES]


def _check_wiring(node: Node, producers: list[Node]) -> None:
    ops = [producer.op for producer in producers]
    if node.op == "Load":
        if len(ops) > 1 or (ops and (ops[0] not in SOURCES or producers[0].inputs)):
            raise TkError("it must read one Data or Workspace that this graph does not write; split the graph there")
    elif node.op in ("Output", *SOURCES):
        if set(ops) - {"Store"}:
            raise TkError(f"it reads {producers[0].name!r} directly; put a Store between them")
    elif node.op in SCALARS and producers:
        raise TkError("a scalar has no inputs; remove them")
    elif node.op == "Store" and len(producers) != 1:
        raise TkError(f"it takes 1 input, not {len(producers)}")
    elif memory := next((other for other in producers if other.op in (*SOURCES, "Store", "Output")), None):
        fix = "put a Load between them" if memory.op in SOURCES else "read the value that was stored"
        raise TkError(f"it reads the {memory.op} {memory.name!r} directly; {fix}")
    if node.op in ("Load", "Store", "Output") and producers and producers[0].dtype != node.dtype:
        raise TkError(f"it is {node.dtype}, but {producers[0].name!r} is {producers[0].dtype}; only a Cast converts")
