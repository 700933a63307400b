"""One run of a function: the memory that it is given, and the judging of what it leaves there."""

from __future__ import annotations

import struct
from collections import Counter

import numpy as np

from micro_codegen.api import BLOCK_BYTES, FLOATS, VECTOR_BYTES
from micro_codegen.function import VectorFunction
from micro_codegen.tile import span
from micro_codegen.verification.arrays import Array, from_bits, sample, to_bits
from micro_codegen.verification.reference import evaluate
from micro_codegen.verification.shapes import Shape

# Room for the last load of a tensor, which has no mask.
_GUARD_BYTES = VECTOR_BYTES + BLOCK_BYTES


class Trial:
    """An image of the unified buffer: inputs, with junk in their padding, in the outputs and all around."""

    def __init__(self, function: VectorFunction, shape: Shape, seed: int) -> None:
        self._shape = shape
        self._buffers = function._tile.buffers
        self._outputs = function._tile.outputs
        self.compared: Counter[str] = Counter()
        self.undefined = 0

        self._starts = [_GUARD_BYTES]
        for index, buffer in enumerate(self._buffers):
            blocks = -(-span(shape.steps_of(index)) * buffer.node.dtype.size // BLOCK_BYTES)
            self._starts.append(self._starts[-1] + blocks * BLOCK_BYTES + _GUARD_BYTES)
        random = np.random.default_rng(seed)
        self.image: Array = random.integers(0, 256, self._starts.pop(), dtype=np.uint8)

        given: dict[str, Array] = {}
        self._words = list(self._starts)
        for index, buffer in enumerate(self._buffers[len(self._outputs) :], len(self._outputs)):
            dtype, tensor = buffer.node.dtype, self._tensor(self.image, index)
            tensor[...] = to_bits(sample(random, tensor.shape, dtype), dtype)
            given[buffer.node.name] = from_bits(tensor.copy(), dtype)
        for _, node, literal in function._program.scalars:
            if literal is None:
                given[node.name] = sample(random, (), node.dtype)
                self._words.append(int(to_bits(given[node.name], node.dtype)))
        self._words += [shape.sizes[symbol] for symbol in function._tile.symbols]
        results = evaluate(function._nodes, given, function._emitters)
        self._expected = [results[buffer.node.name] for buffer in self._outputs]

    def __str__(self) -> str:
        sizes = ", ".join(f"{name}={value}" for name, value in sorted(self._shape.sizes.items()))
        return f"with {sizes}" if sizes else f"with shape {list(self._shape.extents)}"

    def request(self) -> bytes:
        """In the form that driver.h reads."""
        words = [self.image.size, len(self._words), *self._words]
        return struct.pack(f"={len(words)}Q", *words) + self.image.tobytes()

    def judge(self, after: Array) -> str:
        """What is wrong with the image that came back, if anything."""
        allowed = self.image.copy()
        for index in range(len(self._outputs)):
            if problem := self._compare(index, self._tensor(after, index).copy()):
                return problem
            self._tensor(allowed, index)[...] = self._tensor(after, index)
        if (strays := np.flatnonzero(allowed != after)).size:
            index = max(0, int(np.searchsorted(self._starts, strays[0], side="right")) - 1)
            place = f"byte {strays[0] - self._starts[index]} of {self._buffers[index].node.name!r}"
            return f"it writes {strays.size} bytes that belong to no output, the first at {place}"
        return ""

    def _compare(self, index: int, bits: Array) -> str:
        node, expected = self._outputs[index].node, self._expected[index]
        want, undefined = (np.broadcast_to(array, bits.shape) for array in (expected.values, expected.undefined))
        got = from_bits(bits, node.dtype)
        right = undefined | (bits == to_bits(want.copy(), node.dtype))
        if node.dtype.name in FLOATS:
            right |= np.isnan(got) & np.isnan(want)
        if tolerance := expected.tolerance:
            right |= np.isclose(got.astype(np.float64), want.astype(np.float64), rtol=tolerance, atol=tolerance)
        self.undefined += int(undefined.sum())
        self.compared[node.name] += int((~undefined).sum())
        if right.all():
            return ""
        first = tuple(map(int, np.unravel_index(np.argmin(right), bits.shape)))
        return (
            f"{node.name!r} holds {got[first]!s} at {list(first)}, where numpy has {want[first]!s}; "
            f"{(~right).sum()} of {bits.size} elements differ"
        )

    def _tensor(self, image: Array, index: int) -> Array:
        size = self._buffers[index].node.dtype.size
        strides = [stride * size for stride in self._shape.strides[index]]
        return np.ndarray(self._shape.extents_of(index), f"u{size}", image, self._starts[index], strides or None)
