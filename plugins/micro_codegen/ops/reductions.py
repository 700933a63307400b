"""Reductions, along the row or across rows. Floats are added in float32."""

from __future__ import annotations

import math
from collections.abc import Iterator

from micro_codegen.cpp.api import FLOATS, NUMBERS, integer_range
from micro_codegen.lowering.builder import Builder, Emitter, Reduction
from micro_codegen.lowering.program import Value
from micro_codegen.ops.arithmetic import BFLOAT16, BYTES, SHORT_FLOATS
from toolkit.ir import DType, Node

# Reduce gives 32 bits for a sum of 16, and takes no fewer.
_SHORT_INTEGERS = {"int8": "int32", "int16": "int32", "uint8": "uint32", "uint16": "uint32"}


def extremes(dtype: DType) -> tuple[float, float]:
    """The results of Max and Min over no elements."""
    return (-math.inf, math.inf) if dtype.name in FLOATS else integer_range(dtype)


def _sum(builder: Builder, node: Node, x: Value) -> Value:
    return builder._reduce("Add", "SUM", 0, x)


def _max(builder: Builder, node: Node, x: Value) -> Value:
    return builder._reduce("Max", "MAX", extremes(node.dtype)[0], x)


def _min(builder: Builder, node: Node, x: Value) -> Value:
    return builder._reduce("Min", "MIN", extremes(node.dtype)[1], x)


def _mean(builder: Builder, node: Node, x: Value) -> Value:
    return builder.op("Mul", _sum(builder, node, x), builder._inverse_count())


def _softmax(builder: Builder, node: Node, x: Value) -> Value:
    e = builder.op("Exp", builder.op("Sub", x, _max(builder, node, x)))
    return builder.op("Div", e, _sum(builder, node, e))


def emitters() -> Iterator[Emitter]:
    yield Reduction("Sum", 1, _sum, dtypes=NUMBERS, promote=SHORT_FLOATS | _SHORT_INTEGERS)
    yield Reduction("Max", 1, _max, dtypes=NUMBERS, promote=BFLOAT16 | BYTES)
    yield Reduction("Min", 1, _min, dtypes=NUMBERS, promote=BFLOAT16 | BYTES)
    yield Reduction("Mean", 1, _mean, dtypes=FLOATS, promote=SHORT_FLOATS)
    yield Reduction("Softmax", 1, _softmax, dtypes=FLOATS, promote=SHORT_FLOATS)
