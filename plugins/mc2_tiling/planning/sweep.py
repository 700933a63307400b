"""One call over ranges of M, ranks and chips."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from mc2_tiling.inputs import values
from mc2_tiling.inputs.parse import parse_call
from mc2_tiling.model.call import Call
from mc2_tiling.planning.cost_model import cost_model
from mc2_tiling.planning.planner import CheckedCall
from mc2_tiling.planning.split import first_m_that_splits
from mc2_tiling.planning.timeline import CAVEAT
from mc2_tiling.views.plan_json import call_json
from mc2_tiling.views.plan_text import describe_split
from toolkit import TkError, format_table, plural

MOST_POINTS = 20_000

_RESULT_COLUMNS = ("valid", "tiles", "tile_m", "tile_cnt", "tail_m", "tail_cnt", "model_us", "no_overlap_us")


class Series(NamedTuple):
    """The points of one SoC and rank count."""

    soc: str
    ranks: int
    points: dict[int, CheckedCall]
    overlap_from: int | None
    """The least M that gives several tiles, in the range or not; None if no point is valid with K above 0."""


def split_list(text: str, flag: str) -> list[str]:
    words = [word for word in re.split(r"[\s,;，]+", text) if word]
    if not words:
        raise TkError(f"{flag} is empty; give at least one value")
    return words


def parse_numbers(text: str, flag: str) -> list[int]:
    """A list of numbers and ranges: `FIRST:LAST:STEP`, or `FIRST:LAST`, which doubles. LAST is included."""
    numbers: dict[int, None] = {}
    for word in split_list(text, flag):
        span = _expand(word, flag)
        if len(numbers) + len(span[: MOST_POINTS + 1]) > MOST_POINTS:
            raise TkError(f"{flag} {values.shown(text)} has more than {MOST_POINTS} values; take a larger step")
        numbers |= dict.fromkeys(span)
    return sorted(numbers)


def _expand(word: str, flag: str) -> Sequence[int]:
    parts = re.split(r":|\.\.|(?<=\d)-", values.fold(word))
    if re.fullmatch(r"0\d\d", parts[0]):  # The end of 4,096, cut off at its comma.
        raise TkError(f"{flag} has {word!r}; commas separate values, so write numbers without them")
    match [values.size(part, f"a number in {flag} {values.shown(word)}") for part in parts]:
        case [only]:
            return [only]
        case [first, last] if 0 < first <= last:
            return [*(first << power for power in range((last // first).bit_length())), last]
        case [first, last, step] if first <= last and step > 0:
            return range(first, last + 1, step)
    raise TkError(f"{flag} has the range {values.shown(word)}; write a rising one, as 256:4096:256, or 1:8 to double")


def sweep(
    fields: Mapping[str, object],
    rows: Sequence[int],
    rank_counts: Sequence[int],
    socs: Sequence[str],
    check_call: Callable[[Call], CheckedCall],
) -> list[Series]:
    if (count := len(rows) * len(rank_counts) * len(socs)) > MOST_POINTS:
        raise TkError(f"the sweep has {count} points, and the limit is {MOST_POINTS}; take a larger step")

    def series(soc: str, ranks: int) -> Series:
        points = {m: check_call(parse_call({**fields, "m": m, "rank_size": ranks, "soc": soc})) for m in rows}
        work = next((point.work for point in points.values() if point.valid), None)
        return Series(soc, ranks, points, first_m_that_splits(work, cost_model(work)) if work and work.k else None)

    return [series(soc, ranks) for soc in socs for ranks in rank_counts]


def sweep_json(all_series: Sequence[Series]) -> dict[str, Any]:
    return {
        "calls": [call_json(point) for series in all_series for point in series.points.values()],
        "overlap": [{"soc": s.soc, "rank_size": s.ranks, "from_m": s.overlap_from} for s in all_series],
    }


def sweep_csv(all_series: Sequence[Series], fields: Mapping[str, object]) -> str:
    """Each row holds the whole call, so `tk mc2 plan` can read the file."""
    stream = io.StringIO()
    columns = ("chip", "ranks", "m", *fields, *_RESULT_COLUMNS, "overlap_from_m", "problem")
    writer = csv.DictWriter(stream, columns, lineterminator="\n")
    writer.writeheader()
    for series in all_series:
        shared = {"chip": series.soc, "ranks": series.ranks, **fields, "overlap_from_m": series.overlap_from}
        for m, point in series.points.items():
            row = {**shared, "m": m, "valid": point.valid, "problem": _problem(point)}
            if point.valid and point.plan and (timeline := point.plan.timeline):
                row |= {"tiles": len(timeline.tiles), **point.plan.split._asdict()}
                row |= {"model_us": f"{timeline.time:.1f}", "no_overlap_us": f"{timeline.uncut_time:.1f}"}
            writer.writerow({key: str(cell).lower() if isinstance(cell, bool) else cell for key, cell in row.items()})
    return stream.getvalue()


def sweep_text(all_series: Sequence[Series]) -> str:
    return "\n\n".join([*("\n".join(_series_lines(series)) for series in all_series), f"All {CAVEAT}."])


def _series_lines(series: Series) -> Iterator[str]:
    heading = f"{series.soc}, {plural(series.ranks, 'rank')}"
    yield f"{heading}: overlap begins at M = {series.overlap_from}" if series.overlap_from else heading
    rows = []
    problems: dict[str, list[int]] = {}
    for m, point in series.points.items():
        if point.valid and point.plan and (timeline := point.plan.timeline):
            times = (f"{timeline.time:,.0f}", f"{timeline.uncut_time:,.0f}")
            change = f"{timeline.change:+.0%}" if len(timeline.tiles) > 1 else "single tile"
            rows.append((f"  {m}", len(timeline.tiles), describe_split(point.plan.split), *times, change))
        else:
            problems.setdefault(_problem(point) or "K is 0, so there is no split", []).append(m)
    if rows:
        yield format_table(("  M", "tiles", "rows", "modelled µs", "no overlap µs", "change"), rows)
    for problem, failing in problems.items():
        every = len(failing) == len(series.points)
        yield f"  {'every M' if every else 'M = ' + ', '.join(map(str, failing))}: {problem}"


def _problem(point: CheckedCall) -> str:
    if point.valid:
        return ""
    return "breaks {}: {}".format(*point.violations[0]) if point.violations else point.notes[0]
