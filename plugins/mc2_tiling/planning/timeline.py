"""When each tile is multiplied and sent, by the model that chose the split; and the same call unfused."""

from __future__ import annotations

from typing import NamedTuple

from mc2_tiling.ops.prototypes import Collective
from mc2_tiling.ops.workload import Workload
from mc2_tiling.planning.cost_model import CostModel
from mc2_tiling.planning.matmul_model import own_rows_time
from mc2_tiling.planning.split import RowSplit

CAVEAT = "times are from upstream's planning model, not measured"


class Bar(NamedTuple):
    """One stage of one tile. Times are in µs from the start of the call."""

    stage: str
    """`matmul`, or the collective."""
    tile: int
    """From 0; an all-gather's own rows are -1."""
    rows: int
    """For an all-gather or a reduce-scatter, of each rank."""
    start: float
    end: float


class Timeline(NamedTuple):
    collective: Collective
    matmul: list[Bar]
    comm: list[Bar]
    unfused: list[Bar]
    """One matmul and one collective, with no overlap."""

    @property
    def time(self) -> float:
        return max(self.matmul[-1].end, self.comm[-1].end)

    @property
    def unfused_time(self) -> float:
        return self.unfused[-1].end

    @property
    def change(self) -> float:
        """The time against no overlap: -0.3 is 30% less. Tiles have fixed costs and contend, so it can be more."""
        return self.time / self.unfused_time - 1

    @property
    def overlaps(self) -> bool:
        return len(self.matmul) > 1

    @property
    def lanes(self) -> dict[str, list[Bar]]:
        """By label. The stage that begins first comes first."""
        lanes = [("matmul", self.matmul), (self.collective, self.comm)]
        fused = dict(reversed(lanes) if self.collective == "all-gather" else lanes)
        return fused | ({"no overlap": self.unfused} if self.overlaps or self.change else {})


_Job = tuple[str, int, float]
"""A stage, its rows and its duration."""


def schedule(work: Workload, split: RowSplit, model: CostModel) -> Timeline:
    collective, pieces, gathers = work.collective, split.pieces, work.collective == "all-gather"
    phases = 2 if work.int8_comm else 1  # Upstream times the all-to-all, and takes the all-gather after it to match.
    comm = model.comm if gathers or len(pieces) > 1 else model.comm_alone
    matmuls: list[_Job] = [("matmul", rows, model.matmul.time(rows)) for rows in pieces]
    sends: list[_Job] = [(collective, rows, phases * comm.time(rows)) for rows in pieces]
    # Unfused, the rows of all ranks are one matmul, so no rank's share is padded to a block.
    unfused: list[_Job] = [
        ("matmul", work.rows, model.matmul.time(work.m * work.ranks if gathers else work.m, parts=1)),
        (collective, work.rows, phases * model.comm_alone.time(work.rows)),
    ]
    if gathers:
        own, gathered = Bar("matmul", -1, work.m, 0.0, own_rows_time(work, model.matmul)), _in_turn(sends)
        return Timeline(collective, [own, *_in_turn(matmuls, gathered, own.end)], gathered, _in_turn(unfused[::-1]))
    multiplied = _in_turn(matmuls)
    return Timeline(collective, multiplied, _in_turn(sends, multiplied), _in_turn(unfused))


def _in_turn(jobs: list[_Job], after: list[Bar] | None = None, free: float = 0.0) -> list[Bar]:
    """Each job waits for the one before it, and for its own tile in `after`."""
    bars = []
    for tile, (stage, rows, duration) in enumerate(jobs):
        start = max(free, after[tile].end) if after else free
        free = start + duration
        bars.append(Bar(stage, tile, rows, start, free))
    return bars
