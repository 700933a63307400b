"""A timeline as rows of blocks."""

from __future__ import annotations

import shutil
import sys
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from mc2_tiling.planning.timeline import Span, Timeline
from toolkit import wants_colour

BLUE, YELLOW, GREEN, RED = "34", "33", "32", "31"
_LABEL_WIDTH = 14

_ASCII = {"█": "#", "▒": "=", "µ": "u", "×": "x"}


class Screen(NamedTuple):
    columns: int = 100
    colour: bool = False
    wraps: bool = False
    """Only a terminal does: in a pipe or a file, a message stays on one line for grep."""

    def row(self, label: str, text: str) -> str:
        lines = textwrap.wrap(text, self.columns - _LABEL_WIDTH) if self.wraps else [text]
        return _labelled(label, f"\n{' ' * _LABEL_WIDTH}".join(lines))

    def paint(self, text: str, colour: str) -> str:
        return f"\x1b[{colour}m{text}\x1b[0m" if self.colour else text


def _labelled(label: str, text: str) -> str:
    return f"  {label}".ljust(_LABEL_WIDTH) + text


def stdout_screen() -> Screen:
    if not sys.stdout.isatty():
        return Screen()
    colour = wants_colour(sys.stdout)
    return Screen(min(max(shutil.get_terminal_size().columns, 50), 140), colour, wraps=True)


def fit_for_stdout(text: str) -> str:
    """With ASCII in place of those of our symbols that stdout's encoding lacks, as GBK lacks two."""
    for symbol, ascii_symbol in _ASCII.items():
        if not symbol.encode(sys.stdout.encoding or "utf-8", "ignore"):
            text = text.replace(symbol, ascii_symbol)
    return text


def draw_timeline(timeline: Timeline, screen: Screen) -> list[str]:
    """Labelled lanes on one scale. Neighbouring tiles alternate in shade, and a tile keeps its shade in both lanes."""
    tiles, uncut = timeline
    cells_per_us = (screen.columns - _LABEL_WIDTH - 14) / max(timeline.time, timeline.uncut_time)

    def lane(spans: Sequence[Span], colours: Sequence[str]) -> str:
        drawn, at = "", 0
        for index, (begins, ends) in enumerate(spans):
            start = max(at, round(begins * cells_per_us))
            end = max(start + 1, round(ends * cells_per_us))  # The briefest tile still shows.
            blocks = "█▒"[index % 2] * (end - start)
            drawn, at = drawn + " " * (start - at) + screen.paint(blocks, colours[index % len(colours)]), end
        return f"{drawn} {spans[-1][1]:,.0f} µs"

    lanes = [
        ("matmul", lane([tile.matmul for tile in tiles], [BLUE])),
        ("all-reduce", lane([tile.all_reduce for tile in tiles], [YELLOW])),
    ]
    if len(tiles) > 1:
        lanes.append(("no overlap", lane([uncut.matmul, uncut.all_reduce], [BLUE, YELLOW])))
    return [_labelled(label, drawn) for label, drawn in lanes]
