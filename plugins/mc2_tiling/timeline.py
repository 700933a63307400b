"""When each tile is multiplied and reduced, by the model that chose the split."""

from __future__ import annotations

from typing import NamedTuple

from mc2_tiling.cost_model import CostModel
from mc2_tiling.split import Split

CAVEAT = "times are from upstream's planning model, not measured"


class Span(NamedTuple):
    """In µs from the start of the call."""

    start: float
    end: float


class Tile(NamedTuple):
    rows: int
    matmul: Span
    all_reduce: Span


class Timeline(NamedTuple):
    tiles: list[Tile]
    uncut: Tile
    """All of M at once: no overlap."""

    @property
    def time(self) -> float:
        return self.tiles[-1].all_reduce.end

    @property
    def uncut_time(self) -> float:
        return self.uncut.all_reduce.end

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
    pieces = split.pieces
    return Timeline(_pipeline(pieces, model), _pipeline([sum(pieces)], model)[0])


def _pipeline(pieces: list[int], model: CostModel) -> list[Tile]:
    """Matmuls run back to back. An all-reduce waits for its own matmul and for the all-reduce before it."""
    tiles, cube_free, link_free = [], 0.0, 0.0
    times = {rows: (model.matmul.time(rows), model.all_reduce.time(rows)) for rows in set(pieces)}
    for rows in pieces:
        multiplying, reducing = times[rows]
        matmul = Span(cube_free, cube_free + multiplying)
        start = max(matmul.end, link_free)
        cube_free, link_free = matmul.end, start + reducing
        tiles.append(Tile(rows, matmul, Span(start, link_free)))
    return tiles
