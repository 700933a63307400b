"""A timeline as rows of blocks."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Sequence
from typing import NamedTuple

from mc2_tiling.timeline import Span, Timeline

BLUE, YELLOW, GREEN, RED = "34", "33", "32", "31"
LABEL_WIDTH = 14


class Screen(NamedTuple):
    columns: int = 100
    colour: bool = False

    def paint(self, text: str, colour: str) -> str:
        return f"\x1b[{colour}m{text}\x1b[0m" if self.colour else text


def stdout_screen() -> Screen:
    if not sys.stdout.isatty():
        return Screen()
    colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return Screen(min(max(shutil.get_terminal_size().columns, 50), 140), colour)


def draw_timeline(timeline: Timeline, screen: Screen) -> list[tuple[str, str]]:
    """Labelled lanes on one scale. Neighbouring tiles alternate in shade, and a tile keeps its shade in both lanes."""
    tiles, uncut = timeline
    cells_per_us = (screen.columns - LABEL_WIDTH - 14) / max(timeline.time, timeline.uncut_time)

    def lane(spans: Sequence[Span], colours: Sequence[str]) -> str:
        drawn, at = "", 0
        for index, span in enumerate(spans):
            start = max(at, round(span.start * cells_per_us))
            end = max(start + 1, round(span.end * cells_per_us))  # The briefest tile still shows.
            blocks = "█▒"[index % 2] * (end - start)
            drawn, at = drawn + " " * (start - at) + screen.paint(blocks, colours[index % len(colours)]), end
        return f"{drawn} {spans[-1].end:,.0f} µs"

    lanes = [
        ("matmul", lane([tile.matmul for tile in tiles], [BLUE])),
        ("all-reduce", lane([tile.all_reduce for tile in tiles], [YELLOW])),
    ]
    if len(tiles) > 1:
        lanes.append(("no overlap", lane([uncut.matmul, uncut.all_reduce], [BLUE, YELLOW])))
    return lanes
