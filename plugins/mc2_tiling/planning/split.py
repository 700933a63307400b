"""Cut the rows into tiles, so that one tile is sent while another is multiplied.

Every op finds its regime, balances a long tile against a short one, aligns it and repairs the result.
The tables here are all that differs between them.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from mc2_tiling.ops.hardware import Platform
from mc2_tiling.ops.workload import Workload
from mc2_tiling.planning.cost_model import CostModel, cost_model, has_own_fit_on_950
from mc2_tiling.planning.steps import balance, regime, repair
from mc2_tiling.planning.steps.cut import Cut


class RowSplit(NamedTuple):
    """Tiles run before tails. When the short piece goes first, the "tails" are the long ones."""

    tile_m: int
    tile_cnt: int
    tail_m: int = 0
    tail_cnt: int = 0

    @property
    def pieces(self) -> list[int]:
        """The rows of each, in running order."""
        return [self.tile_m] * self.tile_cnt + [self.tail_m] * self.tail_cnt


NO_SPLIT = RowSplit(0, 1)
"""What tiling reports when K is 0."""


class _Steps(NamedTuple):
    regime: tuple[Callable[[Cut], None], ...]
    balance: tuple[Callable[[Cut], None], ...]
    repair: tuple[Callable[[Cut], None], ...]


_ALL_REDUCE = _Steps(
    regime=(regime.halve_for_a_large_weight,),
    balance=(balance.match_the_other_stage,),
    repair=(
        repair.spread_the_excess,
        repair.enlarge_small_tiles,
        repair.limit_the_count,
        repair.even_out_a_long_short_tile,
        repair.absorb_a_long_short_tile,
        repair.align_the_first_of_two,
        repair.put_an_unaligned_tile_last_on_310p,
    ),
)
_INT8_ALL_REDUCE = _ALL_REDUCE._replace(regime=(regime.halve_if_comm_bound,), balance=(balance.match_the_all_to_all,))
_REDUCE_SCATTER = _Steps(
    regime=(regime.shrink_to_a_block_for_a_wide_result, regime.grow_if_deterministic, regime.grow_if_compute_bound),
    balance=(balance.match_the_other_stage,),
    repair=(
        repair.use_up_the_rest,
        repair.prefer_equal_tiles_at_the_limit,
        repair.limit_the_count,
        repair.fit_the_short_tile,
    ),
)
_ALL_GATHER = _Steps(
    regime=(
        regime.allow_fewer_tiles_under_contention,
        regime.shrink_to_a_block_if_comm_bound,
        regime.keep_whole_if_own_rows_hide_the_gather,
    ),
    balance=(balance.match_the_gather,),
    repair=(*_REDUCE_SCATTER.repair, repair.put_the_short_tile_last),
)
_ALL_REDUCE_WITH_950_FIT = _Steps(
    regime=(regime.size_by_time,),
    balance=(balance.match_the_other_stage, balance.double_many_long_tiles),
    repair=(*_REDUCE_SCATTER.repair, repair.cut_in_two_if_far_comm_bound),
)


def split_rows(work: Workload, model: CostModel) -> RowSplit:
    """Raises UndefinedSplit for a few calls on 950."""
    steps, cut = _steps_of(work), Cut(work, model)
    if not _is_split(cut, steps):
        return RowSplit(cut.m, 1)
    cut.short = cut.smallest
    for step in (*steps.balance, balance.align, *steps.repair, repair.merge_equal_tiles):
        step(cut)
    if not cut.short:
        return RowSplit(cut.long, cut.long_count)
    long, short = (cut.long, cut.long_count), (cut.short, 1)
    return RowSplit(*long, *short) if cut.back else RowSplit(*short, *long)


def first_m_that_splits(work: Workload, start: int = 1) -> int | None:
    """The least M, from `start` up, that gives several tiles. None where the smallest tile itself changes with M."""
    if work.collective != "all-reduce" or work.platform is Platform.A5:
        return None
    steps, cut = _steps_of(work), Cut(work, cost_model(work))
    smallest = cut.smallest
    if work.int8_comm or regime.has_large_weight(work):  # The smallest tile may be halved.
        for m in range(max(start, smallest // 2 * 2), 2 * smallest):
            cut.m, cut.smallest = m, smallest
            if _is_split(cut, steps):
                return m
    return max(start, 2 * smallest)


def _is_split(cut: Cut, steps: _Steps) -> bool:
    """Finds the regime."""
    regime.compare_stages(cut)
    for step in steps.regime:
        step(cut)
    return cut.m >= 2 * cut.smallest and not cut.keep_whole


def _steps_of(work: Workload) -> _Steps:
    if work.collective != "all-reduce":
        return _ALL_GATHER if work.collective == "all-gather" else _REDUCE_SCATTER
    if has_own_fit_on_950(work):
        return _ALL_REDUCE_WITH_950_FIT
    return _INT8_ALL_REDUCE if work.int8_comm else _ALL_REDUCE
