"""What each op computes, on arrays shaped by the vector axes. All values are float64, whatever the dtype."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toolkit.ir import Kind, Node

Array = NDArray[np.float64]


class Unmodelled(Exception):
    """The graph cannot be run on one tile."""


_COPIES = ("Broadcast", "Cast", "Nop", "Pad", "RemovePad", "Store", "Transpose")
_ELEMENTWISE: dict[int, dict[str, Callable[..., Any]]] = {
    1: dict.fromkeys(_COPIES, np.positive)
    | {
        "Abs": np.abs,
        "Exp": np.exp,
        "Ln": np.log,
        "Neg": np.negative,
        "Reciprocal": np.reciprocal,
        "Relu": lambda x: np.maximum(x, 0),
        "Rsqrt": lambda x: 1 / np.sqrt(x),
        "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
        "Sqrt": np.sqrt,
        "Tanh": np.tanh,
    },
    2: {
        "Add": np.add,
        "Div": np.divide,
        "Maximum": np.maximum,
        "Minimum": np.minimum,
        "Mul": np.multiply,
        "Sub": np.subtract,
        "TrueDiv": np.divide,
    },
}
_REDUCTIONS: dict[str, Callable[..., Any]] = {
    "Max": np.max,
    "Mean": np.mean,
    "Min": np.min,
    "Prod": np.prod,
    "Sum": np.sum,
}


def compute(node: Node, operands: Sequence[Array], shape: tuple[int, ...]) -> Array:
    try:
        return np.broadcast_to(_apply(node, operands, shape), shape)
    except ValueError:
        shapes = ", ".join(str(list(operand.shape)) for operand in operands)
        raise Unmodelled(f"{node.name} cannot make a tile of {list(shape)} from {shapes or 'nothing'}") from None


def noise(name: str, addresses: NDArray[np.int64]) -> Array:
    """The contents of a buffer in global memory: of either sign, between 0.5 and 1.5 in size, the same on every run."""
    wave = np.sin(addresses * 12.9898 + zlib.crc32(name.encode()) % 9973) * 43758.5453
    fraction = wave - np.floor(wave)
    return np.where(fraction < 0.5, -0.5 - 2 * fraction, 2 * fraction - 0.5)


def _apply(node: Node, operands: Sequence[Array], shape: tuple[int, ...]) -> Any:
    if function := _ELEMENTWISE.get(len(operands), {}).get(node.op):
        return function(*operands)
    if node.kind is Kind.ELEMENTWISE:
        # Any other op is stood in for by a blend of its operands. A comparison or a rounding would hide a misread.
        weight = 1 + zlib.crc32(node.op.encode()) % 97 / 97
        return np.arcsinh(sum((weight + index) * operand for index, operand in enumerate(operands)))
    if node.kind is Kind.CONCAT and operands:
        sides = zip(operands[0].shape, shape, strict=True)
        joined = np.concatenate(operands, next((d for d, (a, b) in enumerate(sides) if a != b), -1))
        return joined.reshape(shape)
    if node.op == "Softmax" and len(operands) == 1:
        powers = np.exp(operands[0] - operands[0].max(axis=-1, keepdims=True))
        return powers / powers.sum(axis=-1, keepdims=True)
    if node.kind is Kind.REDUCE and len(operands) == 1:
        axes = tuple(d for d, (a, b) in enumerate(zip(operands[0].shape, shape, strict=True)) if a != b == 1)
        return _REDUCTIONS.get(node.op, np.sum)(operands[0], axis=axes, keepdims=True)
    raise Unmodelled(f"tk cannot run {node.name}, whose op is {node.op}")
