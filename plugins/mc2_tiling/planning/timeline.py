"""When each tile is multiplied and reduced, by the model that chose the split."""

from __future__ import annotations

from typing import NamedTuple

from mc2_tiling.planning.cost_model import CostModel
from mc2_tiling.planning.split import Split

CAVEAT = "times are from upstream's planning model, not measured"


Span = tuple[float, float]
"""A start and an end, in µs from the start of the call."""


class TimedTile(NamedTuple):
    rows: int
    matmul: Span
    all_reduce: Span


class Timeline(NamedTuple):
    tiles: list[TimedTile]
    uncut: TimedTile
    """All of M at once: no overlap."""

    @property
    def time(self) -> float:
        return self.tiles[-1].all_reduce[1]

    @property
    def uncut_time(self) -> float:
        return self.uncut.all_reduce[1]

    @property
    def change(self) -> float:
        """The time against no overlap: -0.3 is 30% less. Each all-reduce has a fixed cost, so it can be more."""
        return self.time / self.uncut_time - 1

    @property
    def comparison(self) -> str:
        if len(self.tiles) == 1:
            return f"{self.time:,.0f} µs, with no overlap"
        return f"{self.time:,.0f} µs, against {self.uncut_time:,.0f} µs with no overlap ({self.change:+.0%})"


def schedule(split: Split, model: CostModel) -> Timeline:
    groups = [(split.tile_m, split.tile_cnt), (split.tail_m, split.tail_cnt)]
    m = split.tile_m * split.tile_cnt + split.tail_m * split.tail_cnt
    multiplied = model.matmul.time(m)
    uncut = TimedTile(m, (0.0, multiplied), (multiplied, multiplied + model.all_reduce.time(m)))
    return Timeline(_pipeline(groups, model), uncut)


def _pipeline(groups: list[tuple[int, int]], model: CostModel) -> list[TimedTile]:
    """Each group is rows and a count. Matmuls run back to back; an all-reduce waits for its own and for the link."""
    tiles, cube_free, link_free = [], 0.0, 0.0
    for rows, count in groups:
        multiplying, reducing = model.matmul.time(rows), model.all_reduce.time(rows)
        for _ in range(count):
            multiplied = cube_free + multiplying
            sent = multiplied if multiplied > link_free else link_free
            tiles.append(TimedTile(rows, (cube_free, multiplied), (sent, sent + reducing)))
            cube_free, link_free = multiplied, sent + reducing
    return tiles
