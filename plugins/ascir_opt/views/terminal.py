"""The findings as text for a terminal or a log."""

from __future__ import annotations

import sys
import textwrap
from collections.abc import Sequence

from ascir_opt.analysis.study import Study
from ascir_opt.views.wording import buffer_caption, buffer_table, findings, summary
from toolkit import format_table, wants_colour

_MOST_ROWS = 40
_STYLES = {"title": 1, "bad": 31, "good": 32, "doubt": 33}


def render_text(studies: Sequence[Study]) -> str:
    return "\n\n".join([*map(_section, studies), summary(studies)])


def _section(study: Study) -> str:
    origin = f", origin {study.case.origin.name}" if study.case.origin else ""
    lines = [f"{_paint('title', study.kernel.graph.name)} ({study.case.source}{origin})"]
    lines += [f"  {_paint(tone, text)}" for tone, text in findings(study)]
    header, rows, closing = buffer_table(study, _MOST_ROWS)
    if rows:
        lines += ["", f"  {buffer_caption(study)}:", textwrap.indent(format_table(header, rows + closing), "    ")]
    return "\n".join(lines)


def _paint(style: str, text: str) -> str:
    coloured = style in _STYLES and wants_colour(sys.stdout)
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if coloured else text
