"""Put a formula's graph, or one that is not tiled, into the form that Autofuse's passes work on."""

from __future__ import annotations

from dataclasses import replace

from ascir_opt.passes.layout import ONE, Packing, flaw, is_aligned, is_short_form, lay_out
from ascir_opt.passes.repacking import free_name
from toolkit.ir import Expr, Graph, Kind, Node


def without_generator_layout(graph: Graph) -> Graph:
    """tk's generator needs only Loads and Stores laid out. Autofuse lays out every tensor, and chooses how."""
    laid_out = {node.kind for node in graph.nodes if node.vectorized_strides} - {Kind.BUFFER}
    if not (laid_out and laid_out <= {Kind.LOAD, Kind.STORE} and is_short_form(graph)):
        return graph
    nodes = (
        replace(node, vectorized_strides=(), attrs={k: v for k, v in node.attrs.items() if k != "ub_offset"})
        for node in graph.nodes
    )
    return replace(graph, nodes=tuple(nodes))


def as_one_tile(graph: Graph) -> Graph:
    """The graph with every field that alignment reads. One that has them, or has vectorized strides, stays as it is."""
    given = {axis for node in graph.nodes for axis in node.vectorized_axis}
    short = is_short_form(graph)
    if is_aligned(graph) or (given and not short):
        return graph
    nodes = _spelt_out(graph) if short else graph.nodes

    def tiled(node: Node) -> Node:
        return replace(node, vectorized_axis=tuple(axis for axis in node.axis if axis in given or not given))

    return replace(graph, nodes=tuple(node if node.kind is Kind.BUFFER else tiled(node) for node in nodes))


def _spelt_out(graph: Graph) -> tuple[Node, ...]:
    """Give every tensor all axes, as Autofuse has them, and a Broadcast to every operand that needs one."""
    sizes = {axis.name: axis.size for axis in graph.axes}
    for node in graph.nodes:
        sizes = {axis: extent for axis, extent in zip(node.axis, node.repeats, strict=False) if extent != 1} | sizes
    widest_first = sorted(graph.nodes, key=lambda node: -len(node.axis))
    axes = tuple(dict.fromkeys(axis for node in widest_first for axis in node.axis))
    if any(axis not in sizes for axis in axes) or any(node.repeats and flaw(node) for node in graph.nodes):
        return graph.nodes
    done: dict[str, Node] = {}
    broadcasts: dict[tuple[str, tuple[Expr, ...]], str] = {}
    taken = set(graph.by_name)

    def operand(source: Node, consumer: Node) -> str:
        if source.kind is Kind.BUFFER or source.repeats == consumer.repeats:
            return source.name
        key = source.name, consumer.repeats
        if key not in broadcasts:
            name = broadcasts[key] = free_name(f"{source.name}_broadcast", taken)
            taken.add(name)
            done[name] = _tensor(Node(name, "Broadcast", source.dtype, (source.name,)), axes, consumer.repeats)
        return broadcasts[key]

    for node in graph.in_dependency_order():
        sources = [done[name] for name in node.inputs]
        if node.kind is not Kind.BUFFER:
            node = _tensor(node, axes, tuple(_extent(node, sources, axis, sizes[axis]) for axis in axes))
        if node.kind in (Kind.ELEMENTWISE, Kind.STORE):
            node = replace(node, inputs=tuple([operand(source, node) for source in sources]))
        done[node.name] = node
    return tuple(done.values())


def _extent(node: Node, sources: list[Node], axis: str, size: Expr) -> Expr:
    if node.axis or node.kind in (Kind.LOAD, Kind.STORE):
        own = dict(zip(node.axis, node.repeats, strict=False))
        return own.get(axis, size) if axis in node.axis else ONE
    if node.kind is Kind.BROADCAST:
        return size
    given = (source.repeats[source.axis.index(axis)] for source in sources if source.kind is not Kind.BUFFER)
    return next((extent for extent in given if extent != 1), ONE)


def _tensor(node: Node, axes: tuple[str, ...], repeats: tuple[Expr, ...]) -> Node:
    own = dict(zip(node.axis, node.strides, strict=False))
    dense = lay_out(Packing.DENSE, repeats, repeats, 1)
    strides = tuple(own.get(axis, stride) for axis, stride in zip(axes, dense, strict=True))
    return replace(node, axis=axes, repeats=repeats, strides=strides)
