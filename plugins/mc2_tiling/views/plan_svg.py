"""Timelines as one SVG picture, with a panel for each call."""

from __future__ import annotations

from collections.abc import Sequence

from mc2_tiling.inputs.entries import Answer
from mc2_tiling.planning.planner import Checked, CheckedMatmul
from mc2_tiling.planning.timeline import CAVEAT, Bar, Timeline
from mc2_tiling.views.picture import FAINT_INK, GRID, INK, LINE, MARGIN, Picture, tick_step
from mc2_tiling.views.plan_text import (
    describe_call,
    describe_split,
    describe_times,
    problems_of,
    status_word,
    whose_rows,
)

_MOST_CALLS = 500
_PLOT_LEFT, _PLOT_WIDTH, _BAR, _LANE = 132, 780, 26, 34
_MATMUL_SHADES, _COMM_SHADES, _ALARM = ("#1f5fa8", "#3f7fc4"), ("#a84b0c", "#c96a24"), "#b3261e"


def plans_svg(answers: Sequence[Answer[Checked]]) -> str:
    picture = Picture("Modelled timelines of matmul and communication")
    if len(answers) > _MOST_CALLS:
        picture.paragraph(f"Only the first {_MOST_CALLS} of {len(answers)} calls are drawn.", _ALARM)
    for answer in answers[:_MOST_CALLS]:
        _draw_call(picture, answer)
    picture.paragraph(f"All {CAVEAT}. The number on a tile is its rows.", FAINT_INK)
    return picture.finish()


def _draw_call(picture: Picture, answer: Answer[Checked]) -> None:
    checked = answer.result
    picture.paragraph(f"{answer.title}: {status_word(answer)}", weight="bold")
    if checked:
        picture.paragraph(describe_call(checked))
    for problem in problems_of(answer):
        picture.paragraph(problem, _ALARM)
    if isinstance(checked, CheckedMatmul) and checked.plan and (timeline := checked.timeline):
        picture.paragraph(
            f"{describe_split(checked.plan.split)} rows{whose_rows(timeline)}; modelled {describe_times(timeline)}"
        )
        _draw_timeline(picture, timeline)
    for note in checked.notes if checked and checked.valid else ():
        picture.paragraph(note, FAINT_INK)
    picture.y += MARGIN


def _draw_timeline(picture: Picture, timeline: Timeline) -> None:
    lanes, longest = timeline.lanes, max(timeline.time, timeline.unfused_time)
    picture.y += 8
    step, bottom = tick_step(longest, 8), picture.y + _LANE * len(lanes)
    for tick in range(int(longest / step) + 1):
        x = _PLOT_LEFT + _PLOT_WIDTH * tick * step / longest
        picture.add("line", x1=x, x2=x, y1=picture.y - 4, y2=bottom, stroke=GRID)
        picture.label(f"{tick * step:,.8g} µs", x, bottom + 13)
    for label, bars in lanes.items():
        picture.add("text", label, x=_PLOT_LEFT - 10, y=picture.y + 17, fill=INK, text_anchor="end")
        for bar in bars:
            _draw_bar(picture, bar, _PLOT_WIDTH / longest)
        picture.y += _LANE
    picture.y += LINE + 4


def _draw_bar(picture: Picture, bar: Bar, scale: float) -> None:
    x, width = _PLOT_LEFT + scale * bar.start, scale * (bar.end - bar.start)
    fill = (_MATMUL_SHADES if bar.stage == "matmul" else _COMM_SHADES)[bar.tile % 2]
    tooltip = f"{bar.stage} of {bar.rows} rows: {bar.start:,.1f} to {bar.end:,.1f} µs"
    picture.add("rect", x=x, y=picture.y, width=max(width - 1, 1.0), height=_BAR, rx=2, fill=fill, tooltip=tooltip)
    if width > 7 * len(str(bar.rows)) + 4:
        picture.label(str(bar.rows), x + width / 2, picture.y + 17, colour="white")
