"""Step 4 of the split: fix what aligning made uneven.

The split must equal upstream's, so the conditions follow `hccl_formulaic_tiling.cpp` of ops-transformer branch for
branch.
"""

from __future__ import annotations

from mc2_tiling.ops.arithmetic import ceil_div
from mc2_tiling.ops.hardware import Platform
from mc2_tiling.planning.steps.cut import Cut
from mc2_tiling.planning.steps.regime import has_large_weight

# For every op.


def spread_the_excess(cut: Cut) -> None:
    if cut.left_over > 2 * cut.short:
        cut.long += cut.down((cut.left_over - cut.short) // (cut.long_count + 1))
    cut.settle()


def limit_the_count(cut: Cut) -> None:
    if cut.count > cut.most_tiles:
        cut.recut(cut.up(cut.m // (cut.most_tiles - 1)))


def merge_equal_tiles(cut: Cut) -> None:
    if cut.short == cut.long:
        cut.short, cut.long_count = 0, cut.long_count + 1


# For MatmulAllReduce, but not with 950's own fits.


def enlarge_small_tiles(cut: Cut) -> None:
    work = cut.work
    is_310p = work.platform is Platform.ASCEND_310P
    best = cut.smallest if is_310p else 2 * cut.smallest
    if cut.long < best and cut.m > 8 * cut.long and (is_310p or (cut.back and work.k > work.n)):
        cut.recut(cut.down(max(best, cut.m // 8)))


def even_out_a_long_short_tile(cut: Cut) -> None:
    if cut.short >= cut.long + cut.block * (2 if cut.work.platform is Platform.ASCEND_310P else 1):
        cut.recut(cut.up(cut.m // cut.count))


def absorb_a_long_short_tile(cut: Cut) -> None:
    fits = cut.block * (cut.long_count + 2) <= cut.short <= 2 * cut.block * cut.long_count
    if cut.ratio > 1.75 and cut.short >= cut.long + cut.block and fits:
        cut.recut(cut.up(cut.long + cut.block))


def align_the_first_of_two(cut: Cut) -> None:
    aligned = cut.up(cut.short)
    if not cut.back and cut.long_count == 1 and (cut.short % cut.block <= 16 or aligned <= 512 < cut.long):
        cut.short, cut.long = aligned, cut.m - aligned


def put_an_unaligned_tile_last_on_310p(cut: Cut) -> None:
    if cut.work.platform is Platform.ASCEND_310P and cut.short % cut.block:
        cut.back = True


# For the others.


def use_up_the_rest(cut: Cut) -> None:
    """Much may be left beside the short tile: then a few tiles become equal, or there is one more."""
    rest = cut.left_over - cut.short
    is_large = (rest < 0 or rest >= cut.short) and 2 * cut.short >= cut.long  # Upstream's `rest` is unsigned.
    if is_large and cut.long_count <= 2 and (not cut.back or has_large_weight(cut.work)):
        cut.long, cut.long_count, is_large = cut.short, max(1, (cut.m - cut.short) // cut.short), False
    if cut.long_count == 1 and cut.work.collective != "all-gather":
        spread_the_excess(cut)
    elif is_large and cut.long <= cut.left_over:
        cut.long_count += 1
        cut.settle()


def prefer_equal_tiles_at_the_limit(cut: Cut) -> None:
    if cut.count > cut.most_tiles and cut.m % (cut.most_tiles * cut.block) == 0:
        cut.recut(cut.m // cut.most_tiles)


def fit_the_short_tile(cut: Cut) -> None:
    cut.short = cut.left_over
    if cut.long > 1024:  # Tiles this long need no alignment, so the short one gets it.
        cut.long = ceil_div(cut.m - cut.up(cut.short), cut.long_count)
        cut.short = cut.left_over
        return
    is_too_short = 0 < cut.short < cut.smallest and cut.long > 2 * cut.smallest
    if is_too_short and cut.short + cut.block * cut.long_count <= cut.long:
        cut.long -= cut.block
        cut.short = cut.left_over
    if cut.short > cut.long and cut.m // cut.count > cut.block * cut.count:
        cut.long = cut.up(cut.m // cut.count)
        cut.short = cut.left_over


def cut_in_two_if_far_comm_bound(cut: Cut) -> None:
    if cut.m > 1024 and not cut.back and cut.ratio >= 4 and cut.matmul_time >= 60:
        cut.short = cut.up((cut.m + 1) // 3)
        cut.long, cut.long_count = cut.m - cut.short, 1


def put_the_short_tile_last(cut: Cut) -> None:
    cut.back = True
