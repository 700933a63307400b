"""The state that the steps of a split work on."""

from __future__ import annotations

from mc2_tiling.ops.arithmetic import round_down, round_up
from mc2_tiling.ops.workload import Workload
from mc2_tiling.planning.cost_model import CostModel


class Cut:
    """`m` rows, cut into `long_count` tiles of `long` rows and, unless `short` is 0, one short tile."""

    def __init__(self, work: Workload, model: CostModel) -> None:
        self.work, self.matmul, self.comm = work, model.matmul, model.comm
        self.m = work.rows

        self.block = model.matmul.block
        """Tiles are aligned to this many rows."""
        self.smallest = model.matmul.smallest_tile
        self.most_tiles = 16
        self.keep_whole = False

        self.matmul_time = self.comm_time = 0.0
        """Of all the rows."""
        self.back = False
        """Compute-bound: the short tile goes last, not first."""

        self.short = self.long = self.long_count = 0
        self.round_long_up = False

    @property
    def ratio(self) -> float:
        """The time of the slower stage over that of the faster."""
        return max(self.matmul_time, self.comm_time) / min(self.matmul_time, self.comm_time)

    @property
    def count(self) -> int:
        return self.long_count + (self.short > 0)

    @property
    def left_over(self) -> int:
        return self.m - self.long_count * self.long

    def up(self, rows: int) -> int:
        return round_up(rows, self.block)

    def down(self, rows: int) -> int:
        return round_down(rows, self.block)

    def clamp_long(self) -> None:
        self.long = min(max(self.long, self.short), self.m - self.short)

    def settle(self) -> None:
        """The short tile takes what is left; if that is under half a block, it takes a long tile too."""
        if 0 < self.left_over < self.block // 2 and self.long_count > 1:
            self.long_count -= 1
        self.short = self.left_over

    def recut(self, long: int) -> None:
        self.long = min(long, self.m)
        self.long_count = self.m // self.long
        self.settle()
