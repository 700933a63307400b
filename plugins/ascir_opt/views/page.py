"""The findings as one HTML file, with no scripts and nothing to fetch."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files

from ascir_opt.analysis.study import Study, Version
from ascir_opt.views import svg
from ascir_opt.views.wording import buffer_caption, buffer_table, findings, label, summary

_MOST_ROWS = 500


def render_html(studies: Sequence[Study]) -> str:
    style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    links = "".join(
        f'<li class="{_tone(study)}"><a href="#case{index}">{escape(study.kernel.graph.name)}</a></li>'
        for index, study in enumerate(studies)
    )
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>tk optimise: {escape(studies[0].kernel.graph.name)}</title>
<style>{style}</style>
<h1>tk optimise</h1>
<p>{escape(summary(studies))}</p>
{f"<nav><ul>{links}</ul></nav>" if len(studies) > 1 else ""}
{"".join(_section(study, index) for index, study in enumerate(studies))}
</html>
"""


def _section(study: Study, index: int) -> str:
    origin = f", origin {study.case.origin.name}" if study.case.origin else ""
    items = "".join(f'<li class="{tone}">{escape(text)}</li>' for tone, text in findings(study))
    return f"""<section id="case{index}">
<h2>{escape(study.kernel.graph.name)}</h2>
<p class="quiet">{escape(study.case.source + origin)}</p>
<ul>{items}</ul>
<p class="legend quiet"><span class="changed">strides changed</span> <span class="added">added</span>
<span class="conflict">layout conflict</span> Vectorized strides are in brackets, in elements.</p>
<div class="figures">{"".join(_figure(study, version) for version in study.versions)}</div>
{_table(study)}
</section>
"""


def _figure(study: Study, version: Version) -> str:
    count = len(version.graph.nodes)
    excuse = f"<p>Not drawn: it has {count} nodes, and a page takes 1 to {svg.MAX_NODES}. --dot has no limit.</p>"
    drawing = svg.draw(version) if 0 < count <= svg.MAX_NODES else excuse
    return f"<figure><figcaption>{escape(label(study, version))}</figcaption>{drawing}</figure>"


def _table(study: Study) -> str:
    header, rows, closing = buffer_table(study, _MOST_ROWS)
    if not rows:
        return ""
    parts = f"<thead>{_rows([header], 'th')}</thead><tbody>{_rows(rows)}</tbody><tfoot>{_rows(closing)}</tfoot>"
    return f'<h3>{escape(buffer_caption(study))}</h3><div class="scroll"><table>{parts}</table></div>'


def _rows(rows: Iterable[Sequence[str]], tag: str = "td") -> str:
    return "".join(f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in row)}</tr>" for row in rows)


def _tone(study: Study) -> str:
    tones = {tone for tone, _ in findings(study)}
    return next((tone for tone in ("bad", "doubt", "good") if tone in tones), "note")
