"""The memory that a plan uses: its workspace, and the buffer that the all-reduce reads."""

from __future__ import annotations

from typing import Literal, NamedTuple

from mc2_tiling.ops.arithmetic import MIB, round_down, round_up
from mc2_tiling.ops.hardware import Platform
from mc2_tiling.ops.workload import Workload
from mc2_tiling.planning.cost_model import has_own_fit_on_950
from mc2_tiling.planning.split import RowSplit
from mc2_tiling.planning.tiling_key import casts_bias, converts_x1, converts_x2

Buffer = Literal["window_in", "output"]


class Memory(NamedTuple):
    """Sizes are in bytes, and None where they do not apply."""

    workspace: int
    is_lower_bound: bool = False
    """Whether cube tiling, which is not modelled, adds to the workspace."""
    bias_len: int | None = None
    comm_bytes: int | None = None
    add_x3_ub_cnt: int | None = None
    """How many elements of x3 are added at a time."""


def plan_memory(work: Workload, split: RowSplit) -> Memory | None:
    """None on 310P, where it comes from cube tiling."""
    if work.platform is Platform.ASCEND_310P:
        return None
    bias_len = 4 * round_up(work.n, 256) if casts_bias(work) else 0
    if work.collective != "all-reduce":
        return Memory(work.hardware.system_workspace + bias_len + _gather_or_scatter_bytes(work), bias_len=bias_len)
    if work.platform is Platform.A5:
        workspace = work.hardware.system_workspace + 2048 + bias_len + _result_bytes_on_950(work, split)
        return Memory(workspace, is_lower_bound=True, bias_len=bias_len or None)
    return _all_reduce_on_a2(work, split, bias_len)


def choose_buffer(work: Workload, split: RowSplit) -> Buffer | None:
    """Known only for an all-reduce on A2 and 310P."""
    if work.collective != "all-reduce" or work.platform is Platform.A5:
        return None
    if work.platform is Platform.ASCEND_310P or work.k == 0:
        return "output"
    sent = _comm_bytes(work, split) if work.int8_comm else work.m * work.row_bytes
    return "window_in" if sent < work.environment.buffsize * MIB else "output"


def _all_reduce_on_a2(work: Workload, split: RowSplit, bias_len: int) -> Memory:
    mmr, system = work.mmr, work.hardware.system_workspace
    is_bfloat16 = mmr.y.dtype == "bfloat16"
    comm_bytes = _comm_bytes(work, split) if work.int8_comm else 0
    x3_chunk = round_down(work.hardware.usable_ub // (20 if is_bfloat16 else 12), 32) if mmr.x3 else None
    if work.path == "plain":
        workspace, is_lower_bound = max(system + 2048 + bias_len, _cube_workspace(work, split)), False
    elif work.path == "quant":
        workspace, is_lower_bound = system + comm_bytes, is_bfloat16 or bool(mmr.pertoken_scale)
    else:
        workspace, is_lower_bound = system + bias_len, work.k != 0
    return Memory(workspace + (256 if work.arn else 0), is_lower_bound, bias_len or None, comm_bytes or None, x3_chunk)


def _gather_or_scatter_bytes(work: Workload) -> int:
    """The weight in NZ, and whatever lies between the matmul and the collective."""
    weight, gather_out = 2 * round_up(work.k, 128) * round_up(work.n, 128), work.mmr.gather_out
    if work.collective == "reduce-scatter":
        return weight + round_up(2 * work.m * work.n, 512)
    return weight + (0 if gather_out and gather_out.elements else work.ranks * round_up(2 * work.m * work.k, 512))


def _result_bytes_on_950(work: Workload, split: RowSplit) -> int:
    padded = 2 * (work.m * work.n + 512 * len(split.pieces))
    return 2 * work.m * work.n + (3 * padded + padded // work.ranks if has_own_fit_on_950(work) else 0)


def _comm_bytes(work: Workload, split: RowSplit) -> int:
    return work.n * sum(round_up(rows, work.ranks) for rows in split.pieces)


def _cube_workspace(work: Workload, split: RowSplit) -> int:
    if work.k == 0:
        return 0
    x1_rows = round_up(max(split.tile_m, split.tail_m), 16) if converts_x1(work) else 0
    x2_rows = round_up(work.n, 16) if converts_x2(work, split) else 0
    return 20 * MIB + 2 * round_up(work.k, 16) * (x1_rows + x2_rows)
