"""Upstream's estimate of how long the cube cores take to multiply some rows, in µs.

The split truncates these doubles, so regrouping an expression can move a tile boundary.
"""

from __future__ import annotations

from math import pow
from typing import NamedTuple

from mc2_tiling.ops.arithmetic import MIB, ceil_div, round_up
from mc2_tiling.ops.dtypes import ELEMENT_BYTES
from mc2_tiling.ops.hardware import Platform
from mc2_tiling.ops.workload import Workload

BLOCK = 128


class MatmulModel(NamedTuple):
    smallest_tile: int
    largest_tile: int | None
    utilisation: float
    slope: float
    """The time of one row."""
    parts: int = 1
    """A tile of r rows multiplies r rows of this many ranks."""
    block: int = BLOCK
    """Fewer rows take as long as this many."""

    def time(self, rows: int, parts: int | None = None) -> float:
        return max(rows, self.block) * (parts or self.parts) * self.slope

    def rows_in(self, time: float) -> int:
        return max(self.block, int(time / (self.parts * self.slope)))


class _L2Tiers(NamedTuple):
    utilisation_up_to_mib: dict[int, float]
    utilisation_beyond: float


_L2 = _L2Tiers({128: 0.85, 192: 0.75}, 0.65)
_L2_B4_INT8 = _L2Tiers({96: 0.4}, 0.35)
_L2_950 = _L2Tiers({80: 0.95, 128: 0.85}, 0.75)


def all_reduce_on_310p(work: Workload) -> MatmulModel:
    int8 = work.mmr.x1.dtype == "int8"
    utilisation = 1 / (1.5 + (1.25 if int8 else 0.5) * 1024 / work.k)
    if work.k % 128:
        utilisation *= 0.8
    smallest = max(512, _rows_worth_sending(work), _rows_worth_multiplying(work, 1 << 32, 6 * MIB))
    return MatmulModel(smallest, None, utilisation, _slope(work, utilisation, 1.08, 8192 if int8 else 4096))


def all_reduce_on_a2(work: Workload) -> MatmulModel:
    b4_int8 = has_int8_figures(work)
    smallest = _smallest_tile(work)
    utilisation, largest = _l2_fit(work, smallest, 1, _L2_B4_INT8 if b4_int8 else _L2)
    k_multiple, k_penalty = (256, 0.8) if b4_int8 else (128, 0.7)
    if work.k % k_multiple:
        utilisation *= k_penalty
    return MatmulModel(smallest, largest, utilisation, _slope(work, utilisation, 1.8, 8192 if b4_int8 else 4096))


def all_reduce_on_950(work: Workload) -> MatmulModel:
    smallest = _smallest_tile(work)
    utilisation = _utilisation_on_950(work) * (0.7 if work.k % 128 else 1)
    return MatmulModel(smallest, _l2_fit(work, smallest, 1, _L2_950)[1], utilisation, _slope(work, utilisation, 1.65))


def all_reduce_on_950_with_own_fit(work: Workload) -> MatmulModel:
    """Its smallest tile depends on the communication too, so a step of the split sets that."""
    utilisation = _utilisation_on_950(work)
    return MatmulModel(2 * BLOCK, None, utilisation, _slope(work, utilisation, 1.65, least_n=256), block=2 * BLOCK)


def gather_or_scatter(work: Workload) -> MatmulModel:
    gathers = work.collective == "all-gather"
    parts = work.ranks - 1 if gathers else work.ranks  # A rank multiplies its own rows before any arrive.
    smallest = _smallest_tile(work, work.ranks if gathers and work.platform is Platform.A2 else parts)
    utilisation, largest = _l2_fit(work, smallest, parts, _L2)
    return MatmulModel(smallest, largest, utilisation, _slope(work, utilisation, 1.8), parts)


def own_rows_time(work: Workload, matmul: MatmulModel) -> float:
    """Of the matmul that an all-gather begins with."""
    return matmul.time(work.m, 1) * matmul.utilisation / _l2_fit(work, work.m, 1, _L2)[0]


def has_int8_figures(work: Workload) -> bool:
    """Whether the model multiplies this x1 faster than a 16-bit one. It knows the 910B4 by the size of its L2."""
    return work.mmr.x1.dtype == "int8" and (work.platform is Platform.ASCEND_310P or work.hardware.l2_mib == 96)


def _smallest_tile(work: Workload, parts: int = 1) -> int:
    if parts > 2:
        rows = max(BLOCK, (10 << 30) // (max(work.n, BLOCK) * max(work.k, BLOCK) * parts))
    else:
        cores = work.hardware.cube_cores
        rows = max(3 * BLOCK, _rows_worth_multiplying(work, (1 << 32) // 20 * cores, 6 * MIB // 20 * cores) // parts)
    return max(rows, _rows_worth_sending(work))


def _rows_worth_sending(work: Workload) -> int:
    return 65536 // work.row_bytes


def _rows_worth_multiplying(work: Workload, least_compute: int, least_traffic: int) -> int:
    n, k = max(work.n, BLOCK), max(work.k, BLOCK)
    return max(least_compute // (n * k), least_traffic // (n * k // 1024 + n))


def _l2_fit(work: Workload, rows: int, parts: int, tiers: _L2Tiers) -> tuple[float, int | None]:
    """The cube's utilisation for a tile of `rows`; and the largest tile, if one more block would not fit its tier."""
    cores, k_bytes, block = work.hardware.cube_cores, work.k * ELEMENT_BYTES[work.mmr.x1.dtype], min(rows, BLOCK)
    row_blocks, column_blocks = ceil_div(rows, block) * parts, ceil_div(work.n, 256)
    use_mib = (block * min(row_blocks, cores) + 256 * min(column_blocks, cores)) * k_bytes // MIB
    busy = min(row_blocks * column_blocks, cores) / cores
    for limit_mib, utilisation in tiers.utilisation_up_to_mib.items():
        if use_mib <= limit_mib:
            growth_mib = (min(row_blocks + parts, cores) - min(row_blocks, cores)) * block * k_bytes // MIB
            spills = column_blocks > cores and use_mib + growth_mib > limit_mib
            return utilisation * busy, round_up(rows, BLOCK) if spills else None
    return tiers.utilisation_beyond * busy, None


def _utilisation_on_950(work: Workload) -> float:
    m = max(work.m, 1)  # Tiling accepts an empty x1 if y is not empty.
    size = m * work.n / (m + work.n)
    return min(0.95, 0.75 * min(1.4, pow(work.k, 0.7) / pow(1280, 0.7)) * min(1.4, pow(size, 0.7) / pow(820, 0.7)))


def _slope(work: Workload, utilisation: float, ghz: float, macs_per_cycle: int = 4096, least_n: int = BLOCK) -> float:
    """`ghz` is the model's one figure for the platform, not the SoC's clock."""
    macs_per_row = max(work.n, least_n) * max(work.k, BLOCK)
    return macs_per_row / (macs_per_cycle * (ghz * 1024) * work.hardware.cube_cores * utilisation)
