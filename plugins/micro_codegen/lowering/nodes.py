"""The nodes that a vector function computes, in the order that it computes them."""

from __future__ import annotations

from collections.abc import Collection

from toolkit import TkError, did_you_mean, located
from toolkit.ir import Graph, Kind, Node

SOURCES = ("Data", "Workspace")
SCALARS = ("Scalar", "ScalarData")
LOADS = ("Load", "Nddma")
"""They differ in how the kernel copies a tensor in, which a vector function does not see."""
COPIES = ("Broadcast", "Pad", "RemovePad", "Nop", "Ub2ub")
"""They need no instruction: loads fill every lane, scalars are duplicated on demand, and a register has no padding."""

STRUCTURAL_OPS = {
    **dict.fromkeys((*SOURCES, "ScalarData", "Output"), ("index",)),
    **dict.fromkeys((*LOADS, "Store"), ("offset", "ub_offset")),
    "Scalar": ("value", "index"),
}
"""The ops that need no emitter, with their attrs. `index` and `offset` are about global memory, so for the kernel."""


def at(node: Node) -> located:
    """Name `node` in any error."""
    return located(f"node {node.name!r:.80} ({node.op:.40})")


def check_attrs(node: Node, known: Collection[str]) -> None:
    for key in node.attrs:
        if key not in known:
            fix = did_you_mean(key, known) if known else f"{node.op} has none, so remove it"
            raise TkError(f"unknown attribute {key!r:.80}; {fix}")


def needed_nodes(graph: Graph) -> list[Node]:
    """What the stores depend on. Depth first and the hardest operand first, which keeps few values alive at a time."""
    stores = [node for node in graph.nodes if node.op == "Store"]
    if not stores:
        raise TkError("the graph has no Store, so it computes nothing; add a Store for each result")
    for node in graph.nodes:
        with at(node):
            _check_wiring(node, [graph.by_name[name] for name in node.inputs])
            if node.op in STRUCTURAL_OPS:
                check_attrs(node, STRUCTURAL_OPS[node.op])

    registers = _registers_needed(graph)
    done: dict[str, Node] = {}
    pending = stores[::-1]
    while pending:
        node = pending[-1]
        if missing := [graph.by_name[name] for name in reversed(node.inputs) if name not in done]:
            pending += sorted(missing, key=lambda operand: registers[operand.name])
        else:
            done[node.name] = pending.pop()
    return [node for node in done.values() if node.op not in SOURCES]


def _registers_needed(graph: Graph) -> dict[str, int]:
    """Sethi-Ullman numbers: while an operand is computed, each earlier one waits in a register."""
    needed: dict[str, int] = {}
    for node in graph.in_dependency_order():
        operands = sorted((needed[name] for name in set(node.inputs)), reverse=True)
        least = int(node.op not in SCALARS)
        needed[node.name] = max([least, *(count + waiting for waiting, count in enumerate(operands) if count)])
    return needed


def _check_wiring(node: Node, producers: list[Node]) -> None:
    ops = [producer.op for producer in producers]
    if node.op in LOADS:
        if len(ops) > 1 or (ops and (ops[0] not in SOURCES or producers[0].inputs)):
            raise TkError("it must read one Data or Workspace that this graph does not write; split the graph there")
    elif node.op in ("Output", *SOURCES):
        if set(ops) - {"Store"}:
            raise TkError(f"it reads {producers[0].name!r} directly; put a Store between them")
    elif node.op in SCALARS and producers:
        raise TkError("a scalar has no inputs; remove them")
    elif node.op == "Store" and len(producers) != 1:
        raise TkError(f"it takes 1 input, not {len(producers)}")
    elif node.kind in (Kind.GATHER, Kind.CUBE):  # They do read memory, but no function can hold them.
        return
    elif memory := next((other for other in producers if other.op in (*SOURCES, "Store", "Output")), None):
        fix = "put a Load between them" if memory.op in SOURCES else "read the value that was stored"
        raise TkError(f"it reads the {memory.op} {memory.name!r} directly; {fix}")
    # Autofuse leaves an Output at its default dtype, whatever is stored.
    if node.op in (*LOADS, "Store") and producers and producers[0].dtype != node.dtype:
        raise TkError(f"it is {node.dtype}, but {producers[0].name!r} is {producers[0].dtype}; only a Cast converts")
