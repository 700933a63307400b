"""Dtype promotion on Ascend 950: an op that lacks a dtype works in a wider one, with Casts around it."""

from __future__ import annotations

from dataclasses import replace

from ascir_opt.passes.layout import ONE, ZERO
from ascir_opt.passes.repacking import free_name
from toolkit.ir import DType, Graph, Kind, Node, get_dtype

_OPS = {
    ("bfloat16", "float32"): """
        Abs Acos Acosh Asin Asinh Atan Atan2 Atanh Ceil Cos Cosh Digamma Erf Erfc Erfcx Exp Expm Floor Fma Fmod
        IsFinite IsInf Isnan Lgamma Ln Log10 Log1p Log2 Mod Neg Reciprocal Remainder Round Rsqrt Sigmoid Sign Sin Sinh
        Sqrt Sum Tan Tanh TrueDiv Trunc TruncDiv""",
    ("float16", "float32"): "Sum",
    ("int16", "float32"): "FloorDiv Fma Mod Sum",
    ("int8", "float32"): "FloorDiv Sum",
    ("int8", "float16"): "Fma Mod",
    ("int8", "int16"): "Mul Neg",
    ("uint8", "float16"): "FloorDiv Fma Mod Relu Sign Square",
    ("uint8", "int16"): "Abs Max Min Mul Xor",
}
_WIDER = {(op, narrow): get_dtype(wide) for (narrow, wide), ops in _OPS.items() for op in ops.split()}


def promote(graph: Graph) -> Graph:
    """Widen the ops that need it. Wide ops pass their values to each other as they are; the others get a Cast."""
    if not any(_widens(node, graph) for node in graph.nodes):
        return graph
    promoted = {node.name: replace(node, dtype=_wider(node, node.dtype)) for node in graph.nodes}
    taken = set(promoted)
    casts: dict[tuple[str, DType], str] = {}
    nodes: list[Node] = []

    def operand(name: str, consumer: Node) -> str:
        wanted = _wider(consumer, graph.by_name[name].dtype)
        if consumer.kind is Kind.BUFFER or promoted[name].dtype == wanted:
            return name
        if (name, wanted) not in casts:
            casts[name, wanted] = free_name(f"{name}_cast_to_{consumer.name}", taken)
            taken.add(casts[name, wanted])
            nodes.append(_cast(casts[name, wanted], promoted[name], consumer, wanted))
        return casts[name, wanted]

    for node in promoted.values():
        nodes.append(replace(node, inputs=tuple([operand(name, node) for name in node.inputs])))
    return replace(graph, nodes=tuple(nodes))


def _wider(node: Node, dtype: DType) -> DType:
    return _WIDER.get((node.op, dtype.name), dtype)


def _widens(node: Node, graph: Graph) -> bool:
    dtypes = (node.dtype, *(graph.by_name[name].dtype for name in node.inputs))
    return any((node.op, dtype.name) in _WIDER for dtype in dtypes)


def _cast(name: str, source: Node, consumer: Node, dtype: DType) -> Node:
    if source.kind is Kind.BUFFER:  # A scalar has no tensor to copy, so this is one element on the consumer's axes.
        rank = len(consumer.axis)
        source = replace(consumer, name=source.name, repeats=(ONE,) * rank, strides=(ZERO,) * rank)
    return replace(
        source, name=name, op="Cast", dtype=dtype, inputs=(source.name,), attrs={}, schedule=consumer.schedule
    )
