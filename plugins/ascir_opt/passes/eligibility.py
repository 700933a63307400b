"""Which nodes Autofuse lets into a vector function on Ascend 950. Any other becomes a library call."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

from ascir_opt.passes.layout import is_laid_out, vector_extents
from toolkit.ir import Graph, Kind, Node

_COMPARISONS = frozenset({"Eq", "Ge", "Gt", "Le", "Lt", "Ne"})
_NEED_CONTIGUOUS = _COMPARISONS | {"MaskedFill", "Select", "Where"}
_TAKE_A_SCALAR = _COMPARISONS | {"Add", "Broadcast", "Maximum", "Minimum"}
_OPS = _NEED_CONTIGUOUS | {
    *("Abs", "Add", "BitwiseNot", "Broadcast", "Cast", "Div", "Exp", "LeakyRelu", "Ln", "LogicalOr", "Maximum"),
    *("Minimum", "Mul", "Neg", "Relu", "Sqrt", "Sub", "TrueDiv"),
}
_CASTS = {
    "int8": ("int16", "float16"),
    "uint8": ("float16",),
    "int16": ("uint8", "float32"),
    "int32": ("int16", "float32"),
    "int64": ("int32", "float32"),
    "float16": ("int8", "uint8", "float32"),
    "bfloat16": ("float32",),
    "float32": ("int16", "int32", "int64", "float16", "bfloat16"),
}


class Reason(NamedTuple):
    rule: str
    """Its name in reports."""
    why: str


def ineligible(node: Node, graph: Graph) -> Reason | None:
    """The rule that keeps the node out of any vector function."""
    if reason := _fails_op_test(node, graph):
        return reason
    innermost = next((stride for stride in reversed(node.vectorized_strides) if stride != 0), None)
    if innermost is not None and innermost.equals(1) is False:
        return Reason("strided", f"its elements lie {innermost} apart in UB")
    if node.op not in _TAKE_A_SCALAR and any(
        graph.by_name[name].op in ("Scalar", "ScalarData") for name in node.inputs
    ):
        return Reason("scalar_operand", f"{node.op} takes no scalar there; a Broadcast between them would help")
    if node.kind is Kind.BROADCAST and all(_fails_op_test(other, graph) for other in graph.consumers[node.name]):
        return Reason("broadcast_unused", "none of the Broadcast's consumers can be in a function")
    return None


def _fails_op_test(node: Node, graph: Graph) -> Reason | None:
    inputs = [graph.by_name[name] for name in node.inputs]
    if node.op not in _OPS or not inputs:
        return Reason("library_op", f"{node.op} is always a library call")
    first = inputs[0]
    if node.op in _NEED_CONTIGUOUS and not all(map(_is_contiguous, (node, *inputs))):
        return Reason("not_contiguous", f"{node.op} needs operands and a result with no padding or broadcast axis")
    if node.op in _COMPARISONS and first.op == "Scalar":
        return Reason("scalar_operand", "a comparison takes a constant only as its second operand")
    if node.op == "LogicalOr" and any(source.dtype != node.dtype for source in inputs):
        return Reason("mixed_dtypes", "LogicalOr needs one dtype for its operands and result")
    if node.op == "Cast" and node.dtype.name not in _CASTS.get(first.dtype.name, ()):
        return Reason("cast_pair", f"a Cast from {first.dtype} to {node.dtype} is a library call")
    if node.op == "Broadcast" and any(stride != 0 for stride in first.vectorized_strides):
        return Reason("tensor_broadcast", "only a Broadcast of one element can be in a function")
    return None


def _is_contiguous(node: Node) -> bool:
    axes = zip(vector_extents(node), node.vectorized_strides, strict=True) if is_laid_out(node) else ()
    return all(outer == extent * stride for (_, outer), (extent, stride) in pairwise(axes))
