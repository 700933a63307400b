"""Gain against size as an SVG chart: small panels on the same axes, with a line for each group size."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from typing import NamedTuple

from mc2_tiling.planning.gain import Gain
from mc2_tiling.planning.timeline import CAVEAT
from mc2_tiling.views.picture import FAINT_INK, GRID, INK, LINE, MARGIN, WIDTH, Picture

_COLUMNS, _GUTTER, _PLOT_HEIGHT = 2, 56, 180
_PLOT_WIDTH = (WIDTH - 2 * MARGIN) // _COLUMNS - _GUTTER - 12
_LIMIT = 0.5
"""Two stages that overlap fully save half the time at most. A loss has no such limit, so it is cut off."""
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")  # Safe for the colour-blind.
_LOSS = "#fbf1f0"


class Panel(NamedTuple):
    title: str
    lines: Mapping[str, Gain]


def gain_chart(title: str, panels: Sequence[Panel], unit: str, notes: Iterable[str]) -> str:
    picture = Picture(f"Modelled gain against {unit}")
    picture.paragraph(title, weight="bold")
    picture.paragraph(f"Time saved by fusing, against {unit}. All {CAVEAT}.")
    if panels := [panel for panel in panels if panel.lines]:
        colours = dict(zip(dict.fromkeys(name for panel in panels for name in panel.lines), cycle(_COLOURS)))
        sizes = {size for panel in panels for gain in panel.lines.values() for size in gain.by_size}
        first = min(sizes).bit_length() - 1
        powers = range(first, max((max(sizes) - 1).bit_length(), first + 1) + 1)
        _draw_legend(picture, colours)
        for start in range(0, len(panels), _COLUMNS):
            for column, panel in enumerate(panels[start : start + _COLUMNS]):
                left = MARGIN + _GUTTER + column * (WIDTH - 2 * MARGIN) // _COLUMNS
                _draw_panel(picture, panel, left, powers, colours, unit)
            picture.y += _PLOT_HEIGHT + 4 * LINE
        picture.paragraph(f"A loss of more than {_LIMIT:.0%} is drawn at the lower edge.", FAINT_INK)
    else:
        picture.paragraph("No call here has modelled times, so there is nothing to draw.")
    for note in notes:
        picture.paragraph(note, FAINT_INK)
    return picture.finish()


def _draw_legend(picture: Picture, colours: Mapping[str, str]) -> None:
    for index, (name, colour) in enumerate(colours.items()):
        x, y = MARGIN + 110 * index, picture.y + 12
        picture.add("line", x1=x, x2=x + 22, y1=y, y2=y, stroke=colour, stroke_width=3)
        picture.add("text", name, x=x + 28, y=y + 4, fill=INK)
    picture.y += LINE + 12


def _draw_panel(
    picture: Picture, panel: Panel, left: int, powers: range, colours: Mapping[str, str], unit: str
) -> None:
    """The axis of sizes is logarithmic, and spans these powers of two."""
    top = picture.y + LINE + 4

    def x_of(size: int) -> float:
        return left + _PLOT_WIDTH * (math.log2(size) - powers[0]) / (len(powers) - 1)

    def y_of(gain: float) -> float:
        return top + _PLOT_HEIGHT * (_LIMIT - min(max(gain, -_LIMIT), _LIMIT)) / (2 * _LIMIT)

    picture.add("text", panel.title, x=left, y=picture.y + 14, fill=INK, font_weight="bold")
    picture.add("rect", x=left, y=y_of(0), width=_PLOT_WIDTH, height=_PLOT_HEIGHT / 2, fill=_LOSS)
    for power in powers[:: math.ceil(len(powers) / 9)]:
        x = x_of(1 << power)
        picture.add("line", x1=x, x2=x, y1=top, y2=top + _PLOT_HEIGHT, stroke=GRID)
        picture.label(str(1 << power), x, top + _PLOT_HEIGHT + 14)
    picture.label(unit, left + _PLOT_WIDTH / 2, top + _PLOT_HEIGHT + 30)
    for level in (-_LIMIT, -_LIMIT / 2, 0, _LIMIT / 2, _LIMIT):
        y = y_of(level)
        picture.add("line", x1=left, x2=left + _PLOT_WIDTH, y1=y, y2=y, stroke=GRID if level else FAINT_INK)
        picture.label(f"{level:+.0%}" if level else "0", left - 6, y + 4, "end")
    for name, gain in panel.lines.items():
        points = [f"{x_of(size):.1f},{y_of(saved):.1f}" for size, saved in gain.by_size.items()]
        picture.add(
            "polyline",
            points=" ".join([*points, points[-1]]),  # So that a single point shows, as a round cap.
            fill="none",
            stroke=colours[name],
            stroke_width=1.6,
            stroke_linecap="round",
            stroke_linejoin="round",
            tooltip=name,
        )
