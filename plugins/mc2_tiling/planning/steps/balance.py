"""Steps 2 and 3 of the split: size the long tile against the short one, then align it and count how many fit."""

from __future__ import annotations

from mc2_tiling.planning.matmul_model import own_rows_time
from mc2_tiling.planning.steps.cut import Cut
from mc2_tiling.planning.steps.regime import is_strongly_comm_bound


def match_the_other_stage(cut: Cut) -> None:
    """Give the long tile the rows that the cube, or the link, can finish while the other works on the short tile."""
    if cut.back:
        cut.long = cut.comm.rows_in(cut.matmul.time(cut.short))
    else:
        cut.long = cut.matmul.rows_in(cut.comm.time(cut.short))


def match_the_gather(cut: Cut) -> None:
    if cut.back and cut.work.ranks > 2:
        cut.long = cut.comm.rows_in(own_rows_time(cut.work, cut.matmul))
    elif is_strongly_comm_bound(cut):
        cut.long = cut.short
    else:
        match_the_other_stage(cut)


def match_the_all_to_all(cut: Cut) -> None:
    """For int8 communication."""
    m, short, k = cut.m, cut.short, cut.work.k
    if not cut.back or m < 2048:
        cut.long = cut.matmul.rows_in(cut.comm.slowed(1.4 if k <= 1024 else 1).time(short))
        _share_out_the_remainder(cut)
    elif cut.ratio <= 2:
        cut.long = cut.short = 2 * short if m > 4 * short else int(1.5 * short) if m > 3 * short else short
    else:
        cut.long = cut.comm.slowed(2 if k >= 4096 else 1).rows_in(cut.matmul.time(short))
        _share_out_the_remainder(cut)


def double_many_long_tiles(cut: Cut) -> None:
    cut.long = max(cut.long, cut.short)
    if (cut.m - cut.short) // cut.long >= 4:
        cut.long, cut.smallest = 2 * cut.long, 2 * cut.smallest


def align(cut: Cut) -> None:
    work = cut.work
    cut.clamp_long()
    is_small_on_two_ranks = work.ranks <= 2 and cut.back and min(work.n, work.k) < 2048
    is_near_the_next = cut.long % cut.block > cut.block * (0.5 if cut.back else 0.75)
    goes_up = cut.round_long_up or is_small_on_two_ranks or is_near_the_next
    cut.long = min(cut.down(cut.long) + (cut.block if goes_up else 0), cut.matmul.largest_tile or cut.m)
    kept_for_short = int((0.25 if work.int8_comm else 0.75) * cut.short)
    cut.long_count = max(1, (cut.m - kept_for_short) // cut.long)


def _share_out_the_remainder(cut: Cut) -> None:
    cut.clamp_long()
    count, remainder = divmod(cut.m - cut.short, cut.long)
    if remainder > 1.25 * cut.short:
        cut.long = (cut.m - cut.short) // (count + 1) if 2 * remainder > cut.long else cut.long + remainder // count
    cut.round_long_up = True
