"""The linear layers of a transformer, and how tensor parallelism (TP) divides them, as in Megatron and vLLM."""

from __future__ import annotations

from typing import Literal, NamedTuple


class Units(NamedTuple):
    """Heads or neurons: what the ranks share out, each one whole."""

    key: str
    """The key of the config that counts them."""
    number: int
    width: int = 1
    may_repeat: bool = False
    """With more ranks than key-value heads, several ranks hold the same one."""

    def is_divisible_by(self, tp: int) -> bool:
        return self.number % tp == 0 or (self.may_repeat and tp % self.number == 0)


class Projection(NamedTuple):
    name: str
    parallel: Literal["column", "row"]
    """A column-parallel layer divides N among the ranks, and a row-parallel one K."""
    whole: int
    """The other of K and N."""
    divided: tuple[Units, ...]

    def k_and_n(self, tp: int) -> tuple[int, int]:
        """On one rank."""
        share = sum(units.width * max(units.number // tp, 1) for units in self.divided)
        return (self.whole, share) if self.parallel == "column" else (share, self.whole)


class Transformer(NamedTuple):
    name: str
    dtype: str
    projections: list[Projection]
    not_covered: list[str]
    """Its other layers."""
    notes: list[str]
