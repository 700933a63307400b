"""Step 1 of the split: find the slower stage, and how small a tile may be."""

from __future__ import annotations

from mc2_tiling.ops.arithmetic import MIB
from mc2_tiling.ops.hardware import Platform
from mc2_tiling.ops.workload import Workload
from mc2_tiling.planning.cost_model import heavy_contention, is_deterministic
from mc2_tiling.planning.matmul_model import own_rows_time
from mc2_tiling.planning.steps.cut import Cut


def has_large_weight(work: Workload) -> bool:
    return work.n * work.k >= 32 * MIB


def is_strongly_comm_bound(cut: Cut) -> bool:
    return cut.comm_time > 2 * cut.matmul_time and cut.work.k >= 8192


def compare_stages(cut: Cut) -> None:
    work, matmul_rows, comm_rows = cut.work, cut.m, cut.m
    ranks = 1 if work.collective == "all-reduce" else work.ranks
    if work.platform is Platform.A3 and ranks > 2:  # A ring. These two only choose the regime, and are no durations.
        matmul_rows, comm_rows = cut.m * cut.matmul.parts, cut.m * ranks
    cut.matmul_time, cut.comm_time = cut.matmul.time(matmul_rows, ranks), cut.comm.time(comm_rows)
    cut.back = cut.matmul_time >= cut.comm_time * (0.7 if work.int8_comm else 1)


# MatmulAllReduce


def halve_for_a_large_weight(cut: Cut) -> None:
    if cut.ratio < 2 and cut.m < 2 * cut.smallest and has_large_weight(cut.work):
        cut.smallest //= 2


def halve_if_comm_bound(cut: Cut) -> None:
    if cut.ratio < 2 and not cut.back:
        cut.smallest //= 2


def size_by_time(cut: Cut) -> None:
    """A tile is worth 100 µs of communication and 60 µs of matmul; twice that if the operands overflow L2."""
    overflows = 2 * cut.work.k * (cut.m + cut.work.n) > 128 * MIB
    cut.smallest = max(cut.comm.rows_in(100), cut.matmul.rows_in(60)) * (2 if overflows else 1)


# AllGatherMatmul


def allow_fewer_tiles_under_contention(cut: Cut) -> None:
    if heavy_contention(cut.work, cut.matmul) > 1 and not 2048 < cut.m <= 4096:
        cut.most_tiles = 8


def shrink_to_a_block_if_comm_bound(cut: Cut) -> None:
    work = cut.work
    would_stay_whole = not cut.back and cut.m < 2 * cut.smallest and work.ranks > 2
    if would_stay_whole or (is_strongly_comm_bound(cut) and work.platform is Platform.A2):
        if work.n > 2048 and cut.m <= 512:
            cut.block //= 2
        cut.smallest = cut.block


def keep_whole_if_own_rows_hide_the_gather(cut: Cut) -> None:
    fits = cut.m <= (cut.matmul.largest_tile or cut.m) and cut.work.k <= 32768
    cut.keep_whole = fits and cut.comm_time < own_rows_time(cut.work, cut.matmul)


# MatmulReduceScatter


def shrink_to_a_block_for_a_wide_result(cut: Cut) -> None:
    if cut.comm_time > 1.5 * cut.matmul_time and cut.work.n >= 4096 and cut.work.k >= 1024:
        cut.smallest = cut.block


def grow_if_deterministic(cut: Cut) -> None:
    is_compute_bound = cut.matmul_time > 1.5 * cut.comm_time and cut.m >= 4 * cut.block
    if is_deterministic(cut.work) and cut.work.n <= 4096 and (cut.ratio < 1.15 or is_compute_bound):
        cut.smallest = max(cut.smallest, 2 * cut.block)


def grow_if_compute_bound(cut: Cut) -> None:
    if 2 * cut.comm_time <= cut.matmul_time < 3 * cut.comm_time:
        cut.smallest = max(cut.smallest, 4 * MIB // cut.work.n // cut.work.ranks)
