"""Compare a run of a function with the text of its formula.

The tensors are found in memory from their declared shapes alone, so the graph's strides are checked too.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from micro_codegen.cpp.api import BLOCK_BYTES
from micro_codegen.formula import Formula, Parameter
from micro_codegen.header.function import VectorFunction
from micro_codegen.ops import BUILTIN
from micro_codegen.reference import evaluate, numpy_dtype
from micro_codegen.verification.arrays import Array
from toolkit import TkError


class TextCheck:
    def __init__(self, function: VectorFunction, formula: Formula, sizes: Mapping[str, int]) -> None:
        self._formula = formula
        self._sizes = sizes
        self._offered = [emitter for op, emitter in function._emitters.items() if emitter is not BUILTIN.get(op)]
        self.tensors = {
            buffer.tensor: name
            for buffer in function._tile.buffers
            if (name := buffer.node.name.partition("[")[0].partition(".")[0]) in {*formula.inputs, *formula.outputs}
        }
        """For each tensor that `Call` takes, its name in the formula."""
        self.compared: Counter[str] = Counter()

    def bytes_of(self, name: str) -> int:
        return math.prod(self._padded(self.parameter(name))) * self.parameter(name).dtype.size

    def bits(self, image: Array, name: str, start: int) -> Array:
        """The tensor in an image of the unified buffer."""
        parameter = self.parameter(name)
        rows = np.ndarray(self._padded(parameter), f"u{parameter.dtype.size}", image, start)
        return rows[..., : self._shape(parameter)[-1]] if parameter.shape else rows

    def problem(self, inputs: Mapping[str, Array], outputs: Mapping[str, Array], tolerance: float) -> str:
        """All arrays hold bits."""
        formula = self._formula
        given = {name: self._typed(name, bits) for name, bits in inputs.items()}
        given |= {name: np.ones(self._shape(one), numpy_dtype(one.dtype.name)) for name, one in formula.unused.items()}
        try:
            expected = evaluate(
                formula.text, given, self._sizes, shapes=formula.shapes, dtypes=formula.dtypes, emitters=self._offered
            )
        except TkError as error:
            return str(error)
        if expected.keys() != outputs.keys():
            return f"it writes {', '.join(outputs)}, where the formula gives {', '.join(expected)}"
        for name, wanted in expected.items():
            self.compared[name] += wanted.compared
            wanted = replace(wanted, tolerance=max(tolerance, wanted.tolerance))
            if problem := wanted.mismatch(self._typed(name, outputs[name])):
                return f"{name!r} {problem}"
        return ""

    def parameter(self, name: str) -> Parameter:
        return self._formula.inputs.get(name) or self._formula.outputs[name]

    def _typed(self, name: str, bits: Array) -> Array:
        return bits.copy().view(numpy_dtype(self.parameter(name).dtype.name))

    def _shape(self, parameter: Parameter) -> tuple[int, ...]:
        return tuple(int(size.evaluate(self._sizes)) for size in parameter.shape)

    def _padded(self, parameter: Parameter) -> tuple[int, ...]:
        shape, block = self._shape(parameter), BLOCK_BYTES // parameter.dtype.size
        if not self._formula.pad_rows or len(shape) < 2 or parameter.shape[-1] == 1:
            return shape
        return (*shape[:-1], -(-shape[-1] // block) * block)
