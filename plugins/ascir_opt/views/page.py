"""The findings as one HTML file, with no scripts and nothing to fetch."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files

from ascir_opt.analysis.result import Analysis, Candidate
from ascir_opt.views import svg
from ascir_opt.views.wording import buffer_caption, buffer_table, findings, label, summary

_MOST_ROWS = 500
_FUNCTION_LEGEND = '<span class="function">in a vector function</span> <span class="cut">cut by a rule</span> '


def render_html(analyses: Sequence[Analysis]) -> str:
    style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    links = "".join(
        f'<li class="{_tone(analysis)}"><a href="#case{index}">{escape(analysis.kernel.graph.name)}</a></li>'
        for index, analysis in enumerate(analyses)
    )
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>tk optimise: {escape(analyses[0].kernel.graph.name)}</title>
<style>{style}</style>
<h1>tk optimise</h1>
<p>{escape(summary(analyses))}</p>
{f"<nav><ul>{links}</ul></nav>" if len(analyses) > 1 else ""}
{"".join(_section(analysis, index) for index, analysis in enumerate(analyses))}
</html>
"""


def _section(analysis: Analysis, index: int) -> str:
    origin = f", origin {analysis.case.origin.name}" if analysis.case.origin else ""
    items = "".join(f'<li class="{tone}">{escape(text)}</li>' for tone, text in findings(analysis))
    functions = _FUNCTION_LEGEND if analysis.candidates[0].partition.functions else ""
    return f"""<section id="case{index}">
<h2>{escape(analysis.kernel.graph.name)}</h2>
<p class="quiet">{escape(analysis.case.source + origin)}</p>
<ul>{items}</ul>
<p class="legend quiet"><span class="changed">strides or dtype changed</span> <span class="added">added</span>
<span class="conflict">layout conflict</span> {functions}Vectorized strides are in brackets, in elements.</p>
<div class="figures">{"".join(_figure(analysis, candidate) for candidate in analysis.candidates)}</div>
{_table(analysis)}
</section>
"""


def _figure(analysis: Analysis, candidate: Candidate) -> str:
    count = len(candidate.graph.nodes)
    excuse = f"<p>Not drawn: it has {count} nodes, and a page takes 1 to {svg.MAX_NODES}. --dot has no limit.</p>"
    drawing = svg.draw(candidate) if 0 < count <= svg.MAX_NODES else excuse
    return f"<figure><figcaption>{escape(label(analysis, candidate))}</figcaption>{drawing}</figure>"


def _table(analysis: Analysis) -> str:
    header, rows, closing = buffer_table(analysis, _MOST_ROWS)
    if not rows:
        return ""
    parts = f"<thead>{_rows([header], 'th')}</thead><tbody>{_rows(rows)}</tbody><tfoot>{_rows(closing)}</tfoot>"
    return f'<h3>{escape(buffer_caption(analysis))}</h3><div class="scroll"><table>{parts}</table></div>'


def _rows(rows: Iterable[Sequence[str]], tag: str = "td") -> str:
    return "".join(f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in row)}</tr>" for row in rows)


def _tone(analysis: Analysis) -> str:
    tones = {tone for tone, _ in findings(analysis)}
    return next((tone for tone in ("bad", "doubt", "good") if tone in tones), "note")
