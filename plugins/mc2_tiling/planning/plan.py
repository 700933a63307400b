"""The plan of a call that tiling accepts."""

from __future__ import annotations

from typing import NamedTuple

from mc2_tiling.ops.workload import Workload
from mc2_tiling.planning.comm_model import UndefinedSplit
from mc2_tiling.planning.cost_model import cost_model
from mc2_tiling.planning.memory import Buffer, Memory, choose_buffer, plan_memory
from mc2_tiling.planning.norm_tiling import NormTiling, tile_norm
from mc2_tiling.planning.split import NO_SPLIT, RowSplit, split_rows
from mc2_tiling.planning.tiling_key import TilingKey, tiling_key
from mc2_tiling.planning.timeline import Timeline, schedule


class TilingPlan(NamedTuple):
    """None stands for what does not apply, or is not covered."""

    split: RowSplit
    timeline: Timeline | None
    buffer: Buffer | None
    key: TilingKey | None
    memory: Memory | None
    norm_tile: NormTiling | None = None
    norm_tail: NormTiling | None = None


def make_plan(work: Workload) -> TilingPlan | None:
    """None if there is no rule for the split: for a V2 op, an all-gather with N = 0, and a few calls on 950."""
    if work.op.is_v2 or work.n == 0:
        return None
    split, timeline = NO_SPLIT, None
    if work.k:
        model = cost_model(work)
        try:
            split = split_rows(work, model)
        except UndefinedSplit:
            return None
        timeline = schedule(work, split, model)
    norms = [tile_norm(work, rows) for rows in (split.tile_m, split.tail_m) if rows] if work.arn else []
    return TilingPlan(
        split, timeline, choose_buffer(work, split), tiling_key(work, split), plan_memory(work, split), *norms
    )
