"""How the vector cores share the AddRmsNorm of one tile."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

from mc2_tiling.ops.arithmetic import ceil_div, round_up
from mc2_tiling.ops.workload import Workload

_UB_ELEMENTS = 12288
_UB_ELEMENTS_WHEN_SPLIT = 12096
_DEFAULT_ROWS = 64


class Mode(IntEnum):
    """The last digit of the key."""

    NORMAL = 0
    SPLIT_COLUMNS = 1
    MERGE_ROWS = 2
    SINGLE_ROW = 3
    MULTI_ROW = 4


class NormTiling(NamedTuple):
    key: int
    block_dim: int
    num_row: int
    num_col: int
    block_factor: int
    row_factor: int
    ub_factor: int

    @property
    def mode(self) -> Mode:
        return Mode(self.key % 10)


def tile_norm(work: Workload, rows: int) -> NormTiling:
    rows_per_core = ceil_div(rows, work.hardware.vector_cores)
    mode, row_factor, ub_factor = _choose_mode(work, rows_per_core)
    key = (10 if work.mmr.y.dtype == "float16" else 30) + mode
    return NormTiling(key, ceil_div(rows, rows_per_core), rows, work.n, rows_per_core, row_factor, ub_factor)


def _choose_mode(work: Workload, rows_per_core: int) -> tuple[Mode, int, int]:
    n, ub, aligned = work.n, work.hardware.usable_ub, round_up(work.n, 16)
    if n > _UB_ELEMENTS:
        return Mode.SPLIT_COLUMNS, _DEFAULT_ROWS, 16 * ceil_div(n, 16 * ceil_div(n, _UB_ELEMENTS_WHEN_SPLIT))
    if rows_per_core == 1:
        return Mode.SINGLE_ROW, _DEFAULT_ROWS, _UB_ELEMENTS
    if aligned <= 2000:
        rows = ub // (18 * aligned + 260)
        return Mode.MERGE_ROWS, rows, rows * aligned
    rows = (ub - 1280 - 2 * aligned) // (16 * aligned + 64)
    if work.mmr.y.dtype == "float16" and n == aligned and rows > 0:
        return Mode.MULTI_ROW, rows, rows * aligned
    return Mode.NORMAL, _DEFAULT_ROWS, _UB_ELEMENTS
