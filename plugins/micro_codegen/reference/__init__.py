"""What the text of a formula computes, in numpy.

It is a second reading of the text. It imports nothing from the rest of the plugin, so that a formula that the graph
writer misreads fails verification.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from micro_codegen.reference.interpreter import Interpreter, PluginOp
from micro_codegen.reference.values import Array, is_float, numpy_dtype
from toolkit import TkError

__all__ = ["Expected", "evaluate", "numpy_dtype"]


@dataclass(frozen=True)
class Expected:
    """An output: for each element, the least and the greatest value that is right."""

    dtype: str
    low: Array
    high: Array
    undefined: Array
    tolerance: float = 0.0
    """What the ops of plugins allow, both relative and absolute."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.low.shape

    @property
    def compared(self) -> int:
        return int((~self.undefined).sum())

    def mismatch(self, got: Array) -> str:
        """What is wrong with `got`, if anything."""
        if (got.dtype.name, got.shape) != (self.dtype, self.shape):
            return f"is {got.dtype.name}{list(got.shape)}, where the formula gives {self.dtype}{list(self.shape)}"
        with np.errstate(all="ignore"):
            got = got.astype(np.float64) if is_float(self.dtype) else got.view(np.uint8) if got.dtype == bool else got
            right = self.undefined | ((self.low <= got) & (got <= self.high)) | (np.isnan(got) & np.isnan(self.low))
            if self.tolerance:
                right |= np.isclose(got, np.clip(got, self.low, self.high), self.tolerance, self.tolerance)
        if right.all():
            return ""
        first = tuple(map(int, np.unravel_index(np.argmin(right), self.shape)))
        held, least, most = (
            f"{x[first]:.9g}" if is_float(self.dtype) else str(int(x[first])) for x in (got, self.low, self.high)
        )
        wanted = least if least == most else f"{least} to {most}"
        return f"holds {held} at {list(first)}, where the formula gives {wanted}; {(~right).sum()} of {got.size} differ"


def evaluate(
    text: str,
    inputs: Mapping[str, Array],
    sizes: Mapping[str, int],
    *,
    shapes: Mapping[str, Sequence[int | str]] | None = None,
    dtypes: Mapping[str, str] | None = None,
    emitters: Iterable[PluginOp] = (),
) -> dict[str, Expected]:
    """The outputs of a text that `parse_formula` accepts with the same `shapes`, `dtypes` and `emitters`.

    Each input has its own dtype and shape. `sizes` gives the names in shapes their values, of which none is 0.
    """
    interpreter = Interpreter(sizes, shapes or {}, dtypes or {}, emitters)
    try:
        with np.errstate(all="ignore"):
            outputs = interpreter.run(text, inputs)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise TkError(f"its text cannot be evaluated with numpy: {type(error).__name__}: {error}") from None
    return {name: Expected(x.dtype, x.low, x.high, x.undefined, interpreter.tolerance) for name, x in outputs.items()}
