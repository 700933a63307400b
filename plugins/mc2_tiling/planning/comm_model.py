"""Upstream's estimate of how long HCCL takes to move some rows: a curve fitted to each kind of link, in µs."""

from __future__ import annotations

from math import sqrt
from typing import NamedTuple

from mc2_tiling.ops.arithmetic import MIB


class UndefinedSplit(Exception):
    """Upstream's arithmetic is undefined for this call, so nobody can say how it is split."""


class Fit(NamedTuple):
    """Time against size in MiB: constant up to the first knee, a parabola up to the second, then a line."""

    size_knees: tuple[float, float]
    time_knees: tuple[float, float]
    line: tuple[float, float]
    parabola: tuple[float, float, float] = (0, 0, 0)
    inverse_parabola: tuple[float, float, float] | None = None

    def time(self, size: float) -> float:
        (gradient, offset), (p1, p2, p3) = self.line, self.parabola
        if size > self.size_knees[1]:
            return gradient * size + offset
        return p1 * size * size + p2 * size + p3 if size > self.size_knees[0] else self.time_knees[0]

    def size(self, time: float) -> float:
        gradient, offset = self.line
        if time > self.time_knees[1]:
            return (time - offset) / gradient
        if time <= self.time_knees[0]:
            return self.size_knees[0]
        if self.inverse_parabola is None:
            raise UndefinedSplit
        q1, q2, q3 = self.inverse_parabola
        return q3 - sqrt(q1 * (time + q2))


FIT_A2 = Fit(
    size_knees=(0.0625, 8),
    time_knees=(18, 170),
    line=(13.58491263, 61.508333),
    parabola=(-0.9698202, 27.0622573, 14.769),
    inverse_parabola=(-1.03111896, -203.558059, 13.9522034),
)
FIT_A3 = Fit(size_knees=(2, 2), time_knees=(250, 250), line=(11.38154641, 248.151561))
FIT_310P_TWO_RANKS = Fit(size_knees=(0.0625, 0.0625), time_knees=(10, 10), line=(72.04417474, 6.693209))
FIT_310P_FOUR_RANKS = Fit(
    size_knees=(0.03125, 1.8),
    time_knees=(42.8674248, 229.080845),
    line=(153.555534, -48.264442),
    parabola=(-89.115824, 268.473025, 34.56467),
    inverse_parabola=(-0.011221, -236.767157, 1.506315),
)
# Between its knees, upstream's inverse of this one divides by zero.
FIT_950 = Fit(
    size_knees=(0.032, 1.371), time_knees=(5.6997, 9.448), line=(2.59568, 5.8887), parabola=(0, 2.86702, 5.608)
)
FITS_950_BY_RANKS = {
    4: Fit(size_knees=(0, 0), time_knees=(0, 0), line=(13.3265, 36.1964)),
    8: Fit(size_knees=(0, 0), time_knees=(0, 0), line=(6.1588, 34.8712)),
}
"""For these rank counts 950 has a fit of its own, and its own steps in the split."""


class CommModel(NamedTuple):
    fit: Fit
    row_bytes: int
    speed: float = 1
    """Relative to the fit."""

    def time(self, rows: int) -> float:
        return self.fit.time(rows * self.row_bytes / MIB) / self.speed

    def rows_in(self, time: float) -> int:
        return int(self.fit.size(time * self.speed) * MIB) // self.row_bytes

    def slowed(self, *factors: float) -> CommModel:
        """One factor at a time: the split truncates these doubles, so their product could move a tile boundary."""
        speed = self.speed
        for factor in factors:
            speed /= factor
        return CommModel(self.fit, self.row_bytes, speed)
