"""From what size a fused call is faster than the unfused one, by upstream's model."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import Literal, NamedTuple

from mc2_tiling.ops.workload import Workload
from mc2_tiling.planning.comm_model import UndefinedSplit
from mc2_tiling.planning.cost_model import cost_model
from mc2_tiling.planning.split import split_rows
from mc2_tiling.planning.timeline import schedule

SIZES = range(128, 32768 + 1, 128)
"""Those tried by default. The gain rises and falls with the split, so no search can skip any."""


class Gain(NamedTuple):
    by_size: dict[int, float]
    """The share of the unfused time that fusing saves, by rising size. It is negative for a loss."""

    @property
    def first(self) -> int | None:
        """The least size that gains."""
        return next((size for size, gain in self.by_size.items() if gain > 0), None)

    @property
    def steady_from(self) -> int | None:
        """The least size from which every size gains."""
        return min(takewhile(lambda size: self.by_size[size] > 0, reversed(self.by_size)), default=None)

    @property
    def best(self) -> float:
        return max(self.by_size.values())

    @property
    def verdict(self) -> Literal["gains", "sometimes", "never"]:
        return "gains" if self.steady_from else "sometimes" if self.first else "never"


def gain_over(work: Workload, m_by_size: Mapping[int, int]) -> Gain | None:
    """The same call with each M in turn. None if upstream's split is undefined for all of them."""
    by_size = {}
    for size, m in sorted(m_by_size.items()):
        resized = replace(work, m=m)
        model = cost_model(resized)
        with suppress(UndefinedSplit):
            by_size[size] = 0.0 - schedule(resized, split_rows(resized, model), model).change
    return Gain(by_size) if by_size else None
