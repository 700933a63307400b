"""Timelines as one SVG picture, with a panel for each call."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from mc2_tiling.inputs.entries import Outcome
from mc2_tiling.planning.planner import CheckedCall
from mc2_tiling.planning.timeline import CAVEAT, Span, Timeline
from mc2_tiling.views.plan_text import describe_call, describe_split, problems_of, status_word

_WIDTH, _MARGIN, _PLOT_LEFT, _PLOT_WIDTH = 960, 24, 112, 800
_LINE, _BAR, _LANE = 20, 26, 34
_LETTERS_A_LINE = 120
_SHADES = {"matmul": ("#1f5fa8", "#3f7fc4"), "all-reduce": ("#a84b0c", "#c96a24")}
_INK, _FAINT_INK, _GRID, _ALARM = "#1f2328", "#59636e", "#dfe3e8", "#b3261e"


def plans_svg(outcomes: Sequence[Outcome[CheckedCall]]) -> str:
    picture = _Picture()
    for outcome in outcomes:
        picture.panel(outcome)
    picture.paragraph(f"All {CAVEAT}. The number on a tile is its rows.", _FAINT_INK)
    return picture.finish()


class _Picture:
    """Drawn from the top down."""

    def __init__(self) -> None:
        self._root = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "font-family": "sans-serif"})
        self._root.set("font-size", "13")
        self._y = _MARGIN
        _add(self._root, "title", "Modelled timelines of matmul and all-reduce")
        _add(self._root, "rect", width="100%", height="100%", fill="white")

    def finish(self) -> str:
        height = self._y + _MARGIN // 2
        self._root.attrib |= {"width": str(_WIDTH), "height": str(height), "viewBox": f"0 0 {_WIDTH} {height}"}
        indent(self._root)
        return tostring(self._root, encoding="unicode") + "\n"

    def paragraph(self, text: str, colour: str, weight: str = "normal") -> None:
        for line in textwrap.wrap(text, _LETTERS_A_LINE):
            _add(self._root, "text", line, x=_MARGIN, y=self._y + 12, fill=colour, font_weight=weight)
            self._y += _LINE

    def panel(self, outcome: Outcome[CheckedCall]) -> None:
        checked = outcome.result
        self.paragraph(f"{outcome.title}: {status_word(outcome)}", _INK, "bold")
        if checked:
            self.paragraph(describe_call(checked), _INK)
        for fault in problems_of(outcome):
            self.paragraph(fault, _ALARM)
        if checked and checked.valid and checked.plan:
            if timeline := checked.plan.timeline:
                self.paragraph(f"{describe_split(checked.plan.split)} rows; modelled {timeline.comparison}", _INK)
                self._plot(timeline)
            for note in checked.notes:
                self.paragraph(note, _FAINT_INK)
        self._y += _MARGIN

    def _plot(self, timeline: Timeline) -> None:
        tiles, uncut = timeline
        lanes = {
            "matmul": [("matmul", tile.rows, tile.matmul) for tile in tiles],
            "all-reduce": [("all-reduce", tile.rows, tile.all_reduce) for tile in tiles],
        }
        if len(tiles) > 1:
            lanes["no overlap"] = [("matmul", uncut.rows, uncut.matmul), ("all-reduce", uncut.rows, uncut.all_reduce)]
        longest = max(timeline.time, timeline.uncut_time)
        self._y += 8
        self._axis(longest, bottom=self._y + _LANE * len(lanes))
        for label, bars in lanes.items():
            _add(self._root, "text", label, x=_PLOT_LEFT - 10, y=self._y + 17, fill=_INK, text_anchor="end")
            for index, (stage, rows, span) in enumerate(bars):
                self._bar(stage, rows, span, longest, shade=0 if label == "no overlap" else index % 2)
            self._y += _LANE
        self._y += _LINE + 4

    def _axis(self, longest: float, bottom: int) -> None:
        decade = 10 ** math.floor(math.log10(longest / 8))
        step = next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= longest / 8)
        for tick in range(int(longest / step) + 1):
            x = _PLOT_LEFT + _PLOT_WIDTH * tick * step / longest
            _add(self._root, "line", x1=x, x2=x, y1=self._y - 4, y2=bottom, stroke=_GRID)
            label = f"{tick * step:,.8g} µs"
            _add(self._root, "text", label, x=x, y=bottom + 13, fill=_FAINT_INK, font_size=11, text_anchor="middle")

    def _bar(self, stage: str, rows: int, span: Span, longest: float, shade: int) -> None:
        start, end = span
        x, width = _PLOT_LEFT + _PLOT_WIDTH * start / longest, _PLOT_WIDTH * (end - start) / longest
        fill = _SHADES[stage][shade]
        bar = _add(self._root, "rect", x=x, y=self._y, width=max(width - 1, 1.0), height=_BAR, rx=2, fill=fill)
        _add(bar, "title", f"{stage} of {rows} rows: {start:,.1f} to {end:,.1f} µs")
        if width > 7 * len(str(rows)) + 4:
            centre = x + width / 2
            _add(
                self._root,
                "text",
                str(rows),
                x=centre,
                y=self._y + 17,
                fill="white",
                font_size=11,
                text_anchor="middle",
            )


def _add(parent: Element, tag: str, text: str | None = None, **attributes: str | float) -> Element:
    element = SubElement(parent, tag)
    element.text = text
    for name, value in attributes.items():
        element.set(name.replace("_", "-"), f"{value:.1f}" if isinstance(value, float) else str(value))
    return element
