"""Text for a terminal: labelled rows, and a timeline as rows of blocks."""

from __future__ import annotations

import shutil
import sys
import textwrap
from typing import NamedTuple

from mc2_tiling.planning.timeline import Bar, Timeline
from toolkit import paint, wants_colour

_LABEL_WIDTH = 18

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
        return paint(text, colour) if self.colour else text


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
    cells_per_us = (screen.columns - _LABEL_WIDTH - 14) / max(timeline.time, timeline.unfused_time)

    def lane(bars: list[Bar]) -> str:
        drawn, at = "", 0
        for bar in bars:
            start = max(at, round(bar.start * cells_per_us))
            end = max(start + 1, round(bar.end * cells_per_us))  # The briefest tile still shows.
            blocks = screen.paint("█▒"[bar.tile % 2] * (end - start), "blue" if bar.stage == "matmul" else "yellow")
            drawn, at = drawn + " " * (start - at) + blocks, end
        return f"{drawn} {bars[-1].end:,.0f} µs"

    return [_labelled(label, lane(bars)) for label, bars in timeline.lanes.items()]
