"""One call of an op, as the user stated it: well formed, but not yet known to be valid."""

from __future__ import annotations

from collections.abc import Mapping
from math import prod
from typing import NamedTuple

from mc2_tiling.ops.prototypes import AttrValue, Prototype

Shape = tuple[int, ...]

ND, NZ = "ND", "FRACTAL_NZ"
LAYOUTS = ("compact", "padded", "bias_slot")


class TensorArg(NamedTuple):
    name: str
    shape: Shape
    dtype: str
    format: str = ND
    is_output: bool = False

    @property
    def label(self) -> str:
        """Its name in a message. The in-place op has both an input and an output named `residual`."""
        return f"output {self.name}" if self.is_output else self.name

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def elements(self) -> int:
        return prod(self.shape)


class BareDesc(NamedTuple):
    """A slot that has a desc but no shape, and so holds no tensor."""

    name: str


Slot = TensorArg | BareDesc


class MatmulCall(NamedTuple):
    op: Prototype
    via_torch: bool
    """Whether the user named a torch function, which has rules of its own. Shapes here are as stored all the same."""
    soc: str | None
    ranks: int | None
    inputs: Mapping[str, Slot]
    outputs: Mapping[str, Slot] | None
    """None if the user left them to be inferred."""
    n: int | None
    """The columns of the result, if the short form stated them."""
    out_dtype: str
    """Of the result; empty unless stated apart from `outputs`."""
    attrs: Mapping[str, AttrValue]
    layout: str
    attr_count: int | None
    """How many attributes the runtime passes; None if it passes no attribute block."""
    ignored_keys: tuple[str, ...]
