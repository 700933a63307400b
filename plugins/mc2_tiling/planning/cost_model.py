"""Upstream's estimates of how long a matmul and an all-reduce take. They are planning heuristics, in µs.

The split truncates these doubles, so regrouping an expression can move a tile boundary.
"""

from __future__ import annotations

from math import sqrt
from typing import NamedTuple

from mc2_tiling.model.arithmetic import MIB, ceil_div, round_up
from mc2_tiling.model.dtypes import element_bytes
from mc2_tiling.model.workload import Workload


class MatmulModel(NamedTuple):
    smallest_tile: int
    largest_tile: int | None
    slope: float
    """The time of one row."""

    def time(self, rows: int) -> float:
        return max(rows, 128) * self.slope

    def rows_in(self, time: float) -> int:
        return max(128, int(time / self.slope))


class _Fit(NamedTuple):
    """Time against size in MiB: constant up to the first knee, a parabola up to the second, then a line."""

    size_knees: tuple[float, float]
    time_knees: tuple[float, float]
    line: tuple[float, float]
    parabola: tuple[float, float, float] = (0, 0, 0)
    inverse_parabola: tuple[float, float, float] = (0, 0, 0)

    def time(self, size: float) -> float:
        (gradient, offset), (p1, p2, p3) = self.line, self.parabola
        if size > self.size_knees[1]:
            return gradient * size + offset
        return p1 * size * size + p2 * size + p3 if size > self.size_knees[0] else self.time_knees[0]

    def size(self, time: float) -> float:
        (gradient, offset), (q1, q2, q3) = self.line, self.inverse_parabola
        if time > self.time_knees[1]:
            return (time - offset) / gradient
        return q3 - sqrt(q1 * (time + q2)) if time > self.time_knees[0] else self.size_knees[0]


_FIT_A2 = _Fit(
    size_knees=(0.0625, 8),
    time_knees=(18, 170),
    line=(13.58491263, 61.508333),
    parabola=(-0.9698202, 27.0622573, 14.769),
    inverse_parabola=(-1.03111896, -203.558059, 13.9522034),
)
_FIT_310P_TWO_RANKS = _Fit(size_knees=(0.0625, 0.0625), time_knees=(10, 10), line=(72.04417474, 6.693209))
_FIT_310P_FOUR_RANKS = _Fit(
    size_knees=(0.03125, 1.8),
    time_knees=(42.8674248, 229.080845),
    line=(153.555534, -48.264442),
    parabola=(-89.115824, 268.473025, 34.56467),
    inverse_parabola=(-0.011221, -236.767157, 1.506315),
)


class AllReduceModel(NamedTuple):
    fit: _Fit
    row_bytes: int
    speed: float
    """Relative to the fit."""

    def time(self, rows: int) -> float:
        return self.fit.time(rows * self.row_bytes / MIB) / self.speed

    def rows_in(self, time: float) -> int:
        return int(self.fit.size(time * self.speed) * MIB) // self.row_bytes

    def slowed(self, factor: float) -> AllReduceModel:
        return self._replace(speed=self.speed / factor)


class CostModel(NamedTuple):
    matmul: MatmulModel
    all_reduce: AllReduceModel


def cost_model(work: Workload) -> CostModel:
    """For a workload that tiling accepts, with K above 0."""
    speed = (1 / 0.6) / 0.5 if work.int8_comm else 1 / 1.15
    if work.hardware.is_310p:
        fit = _FIT_310P_FOUR_RANKS if work.ranks == 4 else _FIT_310P_TWO_RANKS
        return CostModel(_matmul_on_310p(work), AllReduceModel(fit, work.row_bytes, speed))
    return CostModel(_matmul_on_a2(work), AllReduceModel(_FIT_A2, work.row_bytes, speed))


def _matmul_on_310p(work: Workload) -> MatmulModel:
    int8 = work.mmr.x1.dtype == "int8"
    utilisation = 1 / (1.5 + (1.25 if int8 else 0.5) * 1024 / work.k)
    if work.k % 128:
        utilisation *= 0.8
    slope = _slope(work, 8192 if int8 else 4096, 1.08 * 1024, utilisation)
    return MatmulModel(_smallest_tile(work, 512, 1 << 32, 6 * MIB), None, slope)


def _matmul_on_a2(work: Workload) -> MatmulModel:
    cores, k_bytes = work.hardware.cube_cores, work.k * element_bytes(work.mmr.x1.dtype)
    # Upstream knows the 910B4 by the size of its L2, and only there has figures of its own for int8.
    b4_int8 = work.hardware.l2_mib == 96 and work.mmr.x1.dtype == "int8"
    smallest = _smallest_tile(work, 384, (1 << 32) // 20 * cores, 6 * MIB // 20 * cores)

    row_blocks, column_blocks = ceil_div(smallest, 128), ceil_div(work.n, 256)
    l2_use_mib = (128 * min(row_blocks, cores) + 256 * min(column_blocks, cores)) * k_bytes // MIB
    utilisation, room_mib = _l2_tier(l2_use_mib, b4_int8)
    utilisation *= min(row_blocks * column_blocks, cores) / cores
    k_multiple, k_penalty = (256, 0.8) if b4_int8 else (128, 0.7)
    if work.k % k_multiple:
        utilisation *= k_penalty

    would_spill = room_mib is not None and row_blocks < cores < column_blocks and 128 * k_bytes // MIB > room_mib
    slope = _slope(work, 8192 if b4_int8 else 4096, 1.8 * 1024, utilisation)
    return MatmulModel(smallest, round_up(smallest, 128) if would_spill else None, slope)


def _l2_tier(use_mib: int, b4_int8: bool) -> tuple[float, int | None]:
    """The cube's utilisation at this use of L2, and the room left in that tier; None beyond the last."""
    tiers, beyond = (((96, 0.4),), 0.35) if b4_int8 else (((128, 0.85), (192, 0.75)), 0.65)
    for limit_mib, utilisation in tiers:
        if use_mib <= limit_mib:
            return utilisation, limit_mib - use_mib
    return beyond, None


def _smallest_tile(work: Workload, floor: int, least_compute: int, least_traffic: int) -> int:
    n, k = max(work.n, 128), max(work.k, 128)
    return max(floor, 65536 // work.row_bytes, least_compute // (n * k), least_traffic // (n * k // 1024 + n))


def _slope(work: Workload, macs_per_cycle: int, cycles_per_us: float, utilisation: float) -> float:
    macs_per_row = max(work.n, 128) * max(work.k, 128)
    return macs_per_row / (macs_per_cycle * cycles_per_us * work.hardware.cube_cores * utilisation)
