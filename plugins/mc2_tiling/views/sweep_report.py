"""A sweep as text, JSON, CSV and a chart."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mc2_tiling.planning.gain import SIZES, Gain
from mc2_tiling.planning.sweep import Series, sweep_notes
from mc2_tiling.planning.timeline import CAVEAT
from mc2_tiling.views.csv_text import csv_text
from mc2_tiling.views.gain_chart import Panel, gain_chart
from mc2_tiling.views.plan_json import call_json
from mc2_tiling.views.plan_text import describe_split
from toolkit import format_table, plural

_PLAN_COLUMNS = ("tiles", "tile_m", "tile_cnt", "tail_m", "tail_cnt", "model_us", "no_overlap_us")


def sweep_json(all_series: Sequence[Series]) -> dict[str, Any]:
    return {
        "calls": [call_json(point) for series in all_series for point in series.points.values()],
        "overlap": [
            {
                "soc": series.soc,
                "rank_size": series.ranks,
                "from_m": series.first_split,
                "gains_from_m": series.gain and series.gain.steady_from,
                "first_gain_m": series.gain and series.gain.first,
            }
            for series in all_series
        ],
        "notes": _notes(all_series),
    }


def sweep_csv(all_series: Sequence[Series], fields: Mapping[str, object]) -> str:
    """Each row holds the whole call, so `tk mc2 plan` can read the file."""
    rows = []
    for series in all_series:
        shared = {"chip": series.soc, "ranks": series.ranks, **fields, "overlap_from_m": series.first_split}
        shared["gains_from_m"] = series.gain and (series.gain.steady_from or series.gain.verdict)
        for m, point in series.points.items():
            row = {**shared, "m": m, "valid": point.valid, "problem": point.problem}
            if point.plan and (timeline := point.timeline):
                row |= {"tiles": len(timeline.comm), **point.plan.split._asdict()}
                row |= {"model_us": f"{timeline.time:.1f}", "no_overlap_us": f"{timeline.unfused_time:.1f}"}
            rows.append(row)
    columns = ("chip", "ranks", "m", *fields, "valid", *_PLAN_COLUMNS, "overlap_from_m", "problem", "gains_from_m")
    return csv_text(columns, rows)


def sweep_text(all_series: Sequence[Series]) -> str:
    tables = ["\n".join(_series_lines(series)) for series in all_series]
    tried = f"Gains were tried at each M above, and at every multiple of {SIZES.step} up to {SIZES[-1]}."
    footer = [*(f"note: {note}" for note in _notes(all_series)), f"All {CAVEAT}. {tried}"]
    return "\n\n".join([*tables, "\n".join(footer)])


def sweep_svg(all_series: Sequence[Series], fields: Mapping[str, object]) -> str:
    panels = [
        Panel(soc, {plural(one.ranks, "rank"): one.gain for one in all_series if one.soc == soc and one.gain})
        for soc in dict.fromkeys(series.soc for series in all_series)
    ]
    title = " ".join(f"{key}={value}" for key, value in fields.items())
    return gain_chart(title, panels, "M", _notes(all_series))


def _notes(all_series: Sequence[Series]) -> list[str]:
    return list(dict.fromkeys(sweep_notes(all_series)))


def _describe_gain(gain: Gain) -> str:
    if gain.first is None:
        return "fusing never gains"
    if gain.steady_from is None:
        return f"fusing gains only sometimes, first at M = {gain.first}"
    earlier = f" (sometimes from {gain.first})" if gain.first < gain.steady_from else ""
    return f"fusing gains from M = {gain.steady_from}{earlier}"


def _series_lines(series: Series) -> Iterator[str]:
    heading = f"{series.soc}, {plural(series.ranks, 'rank')}"
    yield f"{heading}: {_describe_gain(series.gain)}" if series.gain else heading
    rows = []
    untimed: dict[str, list[int]] = {}
    for m, point in series.points.items():
        if point.plan and (timeline := point.timeline):
            times = (f"{timeline.time:,.0f}", f"{timeline.unfused_time:,.0f}")
            change = f"{timeline.change:+.0%}" if timeline.overlaps or timeline.change else "single tile"
            rows.append((f"  {m}", len(timeline.comm), describe_split(point.plan.split), *times, change))
        else:
            untimed.setdefault(point.problem or f"valid; {'; '.join(point.notes)}", []).append(m)
    if rows:
        yield format_table(("  M", "tiles", "rows", "modelled µs", "no overlap µs", "change"), rows)
    for reason, sizes in untimed.items():
        every = len(sizes) == len(series.points)
        yield f"  {'every M' if every else 'M = ' + ', '.join(map(str, sizes))}: {reason}"
