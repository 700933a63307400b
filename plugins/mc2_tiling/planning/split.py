"""Cut M into tiles, so that the all-reduce of one runs while the next is multiplied.

The cut is some long tiles and at most one short one. It takes four steps: regime, balance, align, repair.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from mc2_tiling.model.arithmetic import MIB, round_down, round_up
from mc2_tiling.model.workload import Workload
from mc2_tiling.planning.cost_model import CostModel

_BLOCK = 128
_MOST_TILES = 16


class Split(NamedTuple):
    """Tiles run before tails. When the short piece goes first, the "tails" are the long ones."""

    tile_m: int
    tile_cnt: int
    tail_m: int = 0
    tail_cnt: int = 0

    @property
    def pieces(self) -> list[int]:
        """The rows of each, in running order."""
        return [self.tile_m] * self.tile_cnt + [self.tail_m] * self.tail_cnt


NO_SPLIT = Split(0, 1)
"""What tiling reports when K is 0."""


class _Regime(NamedTuple):
    smallest: int
    back: bool
    """Compute-bound: the short tile goes last, not first."""
    ratio: float
    """The time of the slower stage over that of the faster."""


class _Balance(NamedTuple):
    short: int
    long: int
    force: bool
    """Whether aligning must add a block to the long tile."""


@dataclass(slots=True)
class _Cut:
    m: int
    short: int
    long: int
    long_count: int
    back: bool

    @property
    def count(self) -> int:
        return self.long_count + (self.short > 0)

    @property
    def left_over(self) -> int:
        return self.m - self.long_count * self.long

    def settle(self) -> None:
        """The short tile takes what is left; if that is a sliver, it takes a long tile too."""
        if 0 < self.left_over < 64 and self.long_count > 1:
            self.long_count -= 1
        self.short = self.left_over

    def recut(self, long: int) -> None:
        self.long = min(long, self.m)
        self.long_count = self.m // self.long
        self.settle()


def split_rows(work: Workload, model: CostModel) -> Split:
    regime = _choose_regime(work, model, work.m)
    if work.m < 2 * regime.smallest:
        return Split(work.m, 1)
    cut = _align(work, model, regime, _balance(work, model, regime))
    _repair(work, regime, cut)
    return _in_running_order(cut)


def first_m_that_splits(work: Workload, model: CostModel, start: int = 1) -> int:
    """The least M, from `start` up, that gives more than one tile when all else stays as it is."""
    smallest = model.matmul.smallest_tile
    doubtful = range(max(start, smallest // 2 * 2), 2 * smallest) if _may_halve(work) else ()
    found = (m for m in doubtful if m >= 2 * _choose_regime(work, model, m).smallest)
    return next(found, max(start, 2 * smallest))


# Step 1: which stage is the slower, and how small a tile may be.


def _choose_regime(work: Workload, model: CostModel, m: int) -> _Regime:
    matmul, all_reduce, smallest = model.matmul.time(m), model.all_reduce.time(m), model.matmul.smallest_tile
    ratio = max(matmul, all_reduce) / min(matmul, all_reduce)
    if work.int8_comm:
        back = matmul >= all_reduce * 0.7
        halve = not back
    else:
        back = matmul >= all_reduce
        halve = m < 2 * smallest
    return _Regime(smallest // 2 if halve and ratio < 2 and _may_halve(work) else smallest, back, ratio)


def _may_halve(work: Workload) -> bool:
    return work.int8_comm or work.n * work.k >= 32 * MIB


# Step 2: size the long tile so that one of its stages lasts as long as the short tile's other stage.


def _balance(work: Workload, model: CostModel, regime: _Regime) -> _Balance:
    (matmul, all_reduce), m, short = model, work.m, regime.smallest
    force = work.ranks <= 2 and regime.back and min(work.n, work.k) < 2048
    if not work.int8_comm:
        long = all_reduce.rows_in(matmul.time(short)) if regime.back else matmul.rows_in(all_reduce.time(short))
        return _Balance(short, long, force)

    if not regime.back or m < 2048:
        all_reduce = all_reduce.slowed(1.4) if work.k <= 1024 else all_reduce
        return _smooth(m, short, matmul.rows_in(all_reduce.time(short)))
    if regime.ratio <= 2:
        even = 2 * short if m > 4 * short else int(1.5 * short) if m > 3 * short else short
        return _Balance(even, even, force)
    all_reduce = all_reduce.slowed(2) if work.k >= 4096 else all_reduce
    return _smooth(m, short, all_reduce.rows_in(matmul.time(short)))


def _smooth(m: int, short: int, long: int) -> _Balance:
    """Share a large remainder out among the long tiles."""
    long = _clamp(long, short, m - short)
    count, remainder = divmod(m - short, long)
    if remainder > 1.25 * short:
        long = (m - short) // (count + 1) if 2 * remainder > long else long + remainder // count
    return _Balance(short, long, force=True)


# Step 3: make the long tile whole blocks, and count how many fit.


def _align(work: Workload, model: CostModel, regime: _Regime, balance: _Balance) -> _Cut:
    long = _clamp(balance.long, balance.short, work.m - balance.short)
    goes_up = balance.force or long % _BLOCK > (64 if regime.back else 96)
    long = round_down(long, _BLOCK) + (_BLOCK if goes_up else 0)
    long = min(long, model.matmul.largest_tile or work.m)
    kept_for_short = int((0.25 if work.int8_comm else 0.75) * balance.short)
    return _Cut(work.m, balance.short, long, max(1, (work.m - kept_for_short) // long), regime.back)


def _clamp(value: int, least: int, most: int) -> int:
    return min(max(value, least), most)


# Step 4: mend what aligning upset.


def _repair(work: Workload, regime: _Regime, cut: _Cut) -> None:
    _spread_the_excess(cut)  # a
    cut.settle()  # b
    _enlarge_small_tiles(work, regime, cut)  # c
    _limit_the_count(cut)  # d
    _even_out_a_long_short_tile(work, cut)  # e
    _absorb_a_long_short_tile(regime, cut)  # f
    _align_the_first_of_two(cut)  # g
    _put_an_unaligned_tile_last(work, cut)  # h
    _merge_equal_tiles(cut)  # i


def _spread_the_excess(cut: _Cut) -> None:
    if cut.left_over > 2 * cut.short:
        cut.long += round_down((cut.left_over - cut.short) // (cut.long_count + 1), _BLOCK)


def _enlarge_small_tiles(work: Workload, regime: _Regime, cut: _Cut) -> None:
    is_310p = work.hardware.is_310p
    best = regime.smallest if is_310p else 2 * regime.smallest
    if cut.long < best and cut.m > 8 * cut.long and (is_310p or (cut.back and work.k > work.n)):
        cut.recut(round_down(max(best, cut.m // 8), _BLOCK))


def _limit_the_count(cut: _Cut) -> None:
    if cut.count > _MOST_TILES:
        cut.recut(round_up(cut.m // (_MOST_TILES - 1), _BLOCK))


def _even_out_a_long_short_tile(work: Workload, cut: _Cut) -> None:
    if cut.short >= cut.long + (2 * _BLOCK if work.hardware.is_310p else _BLOCK):
        cut.recut(round_up(cut.m // cut.count, _BLOCK))


def _absorb_a_long_short_tile(regime: _Regime, cut: _Cut) -> None:
    fits = _BLOCK * (cut.long_count + 2) <= cut.short <= 2 * _BLOCK * cut.long_count
    if regime.ratio > 1.75 and cut.short >= cut.long + _BLOCK and fits:
        cut.recut(round_up(cut.long + _BLOCK, _BLOCK))


def _align_the_first_of_two(cut: _Cut) -> None:
    aligned = round_up(cut.short, _BLOCK)
    if not cut.back and cut.long_count == 1 and (cut.short % _BLOCK <= 16 or aligned <= 512 < cut.long):
        cut.short, cut.long = aligned, cut.m - aligned


def _put_an_unaligned_tile_last(work: Workload, cut: _Cut) -> None:
    if work.hardware.is_310p and cut.short % _BLOCK:
        cut.back = True


def _merge_equal_tiles(cut: _Cut) -> None:
    if cut.short == cut.long:
        cut.short, cut.long_count = 0, cut.long_count + 1


def _in_running_order(cut: _Cut) -> Split:
    if not cut.short:
        return Split(cut.long, cut.long_count)
    return Split(cut.long, cut.long_count, cut.short, 1) if cut.back else Split(cut.short, 1, cut.long, cut.long_count)
