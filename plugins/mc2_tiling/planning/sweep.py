"""One call over ranges of M, ranks and chips."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from mc2_tiling.inputs.parse import parse_call
from mc2_tiling.inputs.ranges import MOST_POINTS
from mc2_tiling.ops.call import MatmulCall
from mc2_tiling.ops.workload import Workload
from mc2_tiling.planning.gain import SIZES, Gain, gain_over
from mc2_tiling.planning.notes import note_on_ignored_settings, notes_on_the_evidence
from mc2_tiling.planning.planner import CheckedMatmul
from mc2_tiling.planning.split import first_m_that_splits
from toolkit import TkError


class Series(NamedTuple):
    """The points of one SoC and rank count."""

    soc: str
    ranks: int
    points: dict[int, CheckedMatmul]
    work: Workload | None = None
    """That of a point with modelled times. The fields below are None if there is none."""
    gain: Gain | None = None
    """Over the points, and over the usual sizes too, so that a sparse range does not hide a loss."""
    first_split: int | None = None


def sweep(
    fields: Mapping[str, object],
    rows: Sequence[int],
    rank_counts: Sequence[int],
    socs: Sequence[str],
    check: Callable[[MatmulCall], CheckedMatmul],
) -> list[Series]:
    if (count := len(rows) * len(rank_counts) * len(socs)) > MOST_POINTS:
        raise TkError(f"the sweep has {count} points, and the limit is {MOST_POINTS}; take a larger step")

    def series(soc: str, ranks: int) -> Series:
        points = {m: check(parse_call({**fields, "m": m, "rank_size": ranks, "soc": soc})) for m in rows}
        timed = {m: point.work for m, point in points.items() if point.timeline and point.work}
        if not (work := next(iter(timed.values()), None)):
            return Series(soc, ranks, points)
        gain = gain_over(work, {m: m for m in (*SIZES, *timed)})
        return Series(soc, ranks, points, work, gain, first_m_that_splits(work))

    return [series(soc, ranks) for soc in socs for ranks in rank_counts]


def sweep_notes(all_series: Sequence[Series]) -> Iterator[str]:
    """Some may repeat."""
    for series in all_series:
        if series.work:
            yield from notes_on_the_evidence(series.work)
            yield note_on_ignored_settings(series.work)
    if len({series.ranks for series in all_series}) > 1:
        yield "K and N stay fixed as the ranks change; `tk mc2 model` divides a model's layers by each TP size"
