"""The findings as text for a terminal or a log."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence

from ascir_opt.analysis.result import Analysis
from ascir_opt.views.wording import buffer_caption, buffer_table, findings, summary
from toolkit import format_table, paint

_MOST_ROWS = 40
_STYLES = {"bad": "red", "good": "green", "doubt": "yellow"}


def render_text(analyses: Sequence[Analysis]) -> str:
    return "\n\n".join([*map(_section, analyses), summary(analyses)])


def _section(analysis: Analysis) -> str:
    origin = f", origin {analysis.case.origin.name}" if analysis.case.origin else ""
    lines = [f"{paint(analysis.kernel.graph.name, 'bold')} ({analysis.case.source}{origin})"]
    lines += [f"  {paint(text, _STYLES[tone]) if tone in _STYLES else text}" for tone, text in findings(analysis)]
    header, rows, closing = buffer_table(analysis, _MOST_ROWS)
    if rows:
        lines += ["", f"  {buffer_caption(analysis)}:", textwrap.indent(format_table(header, rows + closing), "    ")]
    return "\n".join(lines)
