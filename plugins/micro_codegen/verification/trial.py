"""One run of a function: the memory that it is given, and the check of what it leaves there."""

from __future__ import annotations

import math
import struct
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from micro_codegen.cpp.api import ALL_FLOATS, BLOCK_BYTES, BOOL, VECTOR_BYTES
from micro_codegen.header.function import VectorFunction
from micro_codegen.lowering.loops import scattered
from micro_codegen.lowering.tile import Buffer, span
from micro_codegen.verification.arrays import Array, Data, from_bits, sample
from micro_codegen.verification.formulas import TextCheck
from micro_codegen.verification.intervals import Reduced, evaluate
from micro_codegen.verification.shapes import SizedTile

# Room for the last load of a tensor, which has no mask.
_GUARD_BYTES = VECTOR_BYTES + BLOCK_BYTES


class Trial:
    """An image of the unified buffer: inputs, with junk in their padding, in the outputs and all around."""

    def __init__(self, function: VectorFunction, shape: SizedTile, data: Data, seed: int) -> None:
        self._shape = shape
        self._data = data
        self._buffers = function._tile.buffers
        self._outputs = function._tile.outputs
        self.compared: Counter[str] = Counter()
        self.undefined = 0
        self.errors: list[float] = []
        """The largest of each output that is approximate."""
        self.text = TextCheck(function, function._formula, shape.sizes) if function._formula else None

        lengths: Counter[str] = Counter()
        for index, buffer in enumerate(self._buffers):
            end = (shape.offsets[index] + span(shape.steps_of(index))) * buffer.node.dtype.size
            if self.text and buffer.tensor in self.text.tensors:
                end = max(end, self.text.bytes_of(self.text.tensors[buffer.tensor]))
            lengths[buffer.tensor] = max(lengths[buffer.tensor], -(-end // BLOCK_BYTES) * BLOCK_BYTES)
        *starts, size = accumulate((length + _GUARD_BYTES for length in lengths.values()), initial=_GUARD_BYTES)
        self._starts = dict(zip(lengths, starts, strict=True))
        random = np.random.default_rng(seed)
        self.image: Array = random.integers(0, 256, size, dtype=np.uint8)

        if self.text:  # Also the elements that the graph does not read, as the text may.
            for name, tensor in self._named(self.text, self.image, function._tile.inputs).items():
                tensor[...] = sample(random, tensor.shape, self.text.parameter(name).dtype, data)
        inputs = [(one.node, self._tensor(self.image, i)) for i, one in enumerate(self._buffers)][len(self._outputs) :]
        for node, tensor in inputs:
            tensor[...] = sample(random, tensor.shape, node.dtype, data)
        # Only now, as the parts of one tensor may overlap.
        given = {node.name: from_bits(tensor.copy(), node.dtype) for node, tensor in inputs}
        self._words = starts
        self._scalars: dict[str, Array] = {}
        for _, node, literal in function._schedule.program.scalars:
            if literal is None:
                bits = self._scalars[node.name] = sample(random, (), node.dtype, data)
                given[node.name] = from_bits(bits, node.dtype)
                self._words.append(int(bits))
        self._words += [shape.sizes[symbol] for symbol in function._tile.symbols]
        lanes = 1 if scattered(function._tile) else function._schedule.lanes
        reduced = {name: _reduced(axes, shape.extents, lanes) for name, axes in function._tile.reductions.items()}
        results = evaluate(function._nodes, given, function._emitters, reduced)
        self._expected = [results[buffer.node.name] for buffer in self._outputs]

    def __str__(self) -> str:
        sizes = ", ".join(f"{name}={value}" for name, value in sorted(self._shape.sizes.items()))
        return f"with {sizes}" if sizes else f"with shape {list(self._shape.extents)}"

    def request(self) -> bytes:
        """In the form that driver.h reads."""
        words = [self.image.size, len(self._words), *self._words]
        return struct.pack(f"={len(words)}Q", *words) + self.image.tobytes()

    def check(self, after: Array) -> str:
        """What is wrong with the image that came back, if anything."""
        allowed = self.image.copy()
        for index in range(len(self._outputs)):
            if problem := self._compare(index, self._tensor(after, index).copy()):
                return problem
            self._tensor(allowed, index)[...] = self._tensor(after, index)
        if (outside := np.flatnonzero(allowed != after)).size:
            before = [buffer for buffer in self._buffers if self._starts[buffer.tensor] <= outside[0]]
            buffer = max(before, key=lambda buffer: self._starts[buffer.tensor], default=self._buffers[0])
            place = f"byte {outside[0] - self._starts[buffer.tensor]} of {buffer.node.name!r}"
            return f"it writes {outside.size} bytes that belong to no output, the first at {place}"
        if not self.text or not all(self._shape.extents):  # PyTorch refuses most reductions of nothing.
            return ""
        inputs = self._named(self.text, self.image, self._buffers[len(self._outputs) :]) | self._scalars
        tolerance = max(expected.tolerance for expected in self._expected)
        return self.text.problem(inputs, self._named(self.text, after, self._outputs), tolerance)

    def _named(self, text: TextCheck, image: Array, buffers: Sequence[Buffer]) -> dict[str, Array]:
        starts = {text.tensors[one.tensor]: self._starts[one.tensor] for one in buffers if one.tensor in text.tensors}
        return {name: text.bits(image, name, start) for name, start in starts.items()}

    def _compare(self, index: int, bits: Array) -> str:
        node, expected = self._outputs[index].node, self._expected[index]
        low, high, undefined = (np.broadcast_to(array, bits.shape) for array in expected[:3])
        got = bits if node.dtype == BOOL else from_bits(bits, node.dtype)  # A bool must be 0 or 1.
        right = (low <= got) & (got <= high)
        if node.dtype.name in ALL_FLOATS:
            right &= (low != high) | (np.signbit(got) == np.signbit(low)) | (np.signbit(got) == np.signbit(high))
            right |= np.isnan(got) & np.isnan(low)
        if tolerance := expected.tolerance:
            right |= np.isclose(got, np.clip(got, low, high), rtol=tolerance, atol=tolerance)
        right |= undefined
        self.undefined += int(undefined.sum())
        self.compared[node.name] += int((~undefined).sum())
        # With extreme inputs, an error says more about the graph than about the function.
        if expected.true is not None and node.dtype.name in ALL_FLOATS and self._data != "any":
            errors = np.abs(got - expected.true) / np.maximum(1, np.abs(expected.true))
            self.errors.append(float(np.max(errors, initial=0, where=~undefined & np.isfinite(errors))))
        if right.all():
            return ""
        first = tuple(map(int, np.unravel_index(np.argmin(right), bits.shape)))
        held, least, most = (
            f"{x[first]:.9g}" if node.dtype.name in ALL_FLOATS else int(x[first]) for x in (got, low, high)
        )
        wanted = f"numpy has {least}" if least == most else f"numpy, within the error bounds, has {least} to {most}"
        wrong = f"{(~right).sum()} of {bits.size} elements differ"
        return f"{node.name!r} holds {held} at {list(first)}, where {wanted}; {wrong}"

    def _tensor(self, image: Array, index: int) -> Array:
        size = self._buffers[index].node.dtype.size
        strides = [stride * size for stride in self._shape.strides[index]]
        start = self._starts[self._buffers[index].tensor] + self._shape.offsets[index] * size
        return np.ndarray(self._shape.extents_of(index), f"u{size}", image, start, strides or None)


def _reduced(axes: tuple[int, ...], extents: tuple[int, ...], lanes: int) -> Reduced:
    shape = tuple(extent if axis in axes else 1 for axis, extent in enumerate(extents))
    # Each lane adds up its own elements, and then the lanes are added in pairs.
    additions = math.prod(shape[:-1]) * math.ceil(shape[-1] / lanes) + lanes.bit_length() if shape else 0
    return Reduced(axes, shape, additions)
