"""The memory that a plan uses on A2: its workspace, and the buffer that the all-reduce reads."""

from __future__ import annotations

from typing import Literal, NamedTuple

from mc2_tiling.model.arithmetic import MIB, round_down, round_up
from mc2_tiling.model.workload import Workload
from mc2_tiling.planning.split import Split
from mc2_tiling.planning.tiling_key import converts_x1, converts_x2

Buffer = Literal["window_in", "output"]


class Memory(NamedTuple):
    """Sizes are in bytes, and 0 where they do not apply."""

    workspace: int
    is_lower_bound: bool
    """Whether cube tiling, which is not modelled, adds to the workspace."""
    bias_len: int
    comm_bytes: int
    add_x3_ub_cnt: int
    """How many elements of x3 are added at a time."""


def plan_memory(work: Workload, split: Split) -> Memory:
    mmr, system = work.mmr, work.hardware.system_workspace
    is_bfloat16 = mmr.y.dtype == "bfloat16"
    bias_len = 4 * round_up(work.n, 256) if mmr.bias and mmr.bias.dtype == "bfloat16" else 0
    comm_bytes = _comm_bytes(work, split) if work.int8_comm else 0
    x3_chunk = round_down(work.hardware.usable_ub // (20 if is_bfloat16 else 12), 32) if mmr.x3 else 0
    if work.path == "plain":
        workspace, is_lower_bound = max(system + 2048 + bias_len, _cube_workspace(work, split)), False
    elif work.path == "quant":
        workspace, is_lower_bound = system + comm_bytes, is_bfloat16 or bool(mmr.pertoken_scale)
    else:
        workspace, is_lower_bound = system + bias_len, work.k != 0
    return Memory(workspace + (256 if work.arn else 0), is_lower_bound, bias_len, comm_bytes, x3_chunk)


def choose_buffer(work: Workload, split: Split, hccl_buffsize: int) -> Buffer:
    """`hccl_buffsize` is the size of HCCL's window, in MiB."""
    if work.hardware.is_310p or work.k == 0:
        return "output"
    sent = _comm_bytes(work, split) if work.int8_comm else work.m * work.row_bytes
    return "window_in" if sent < hccl_buffsize * MIB else "output"


def _comm_bytes(work: Workload, split: Split) -> int:
    return work.n * sum(round_up(rows, work.ranks) for rows in split.pieces)


def _cube_workspace(work: Workload, split: Split) -> int:
    if work.k == 0:
        return 0
    x1_rows = round_up(max(split.tile_m, split.tail_m), 16) if converts_x1(work) else 0
    x2_rows = round_up(work.n, 16) if converts_x2(work, split) else 0
    return 20 * MIB + 2 * round_up(work.k, 16) * (x1_rows + x2_rows)
