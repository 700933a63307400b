"""The analysis of a model as text, JSON, CSV and a chart."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from mc2_tiling.planning.gain import Gain
from mc2_tiling.planning.model_analysis import Layer, ModelAnalysis
from mc2_tiling.planning.timeline import CAVEAT
from mc2_tiling.views.csv_text import csv_text
from mc2_tiling.views.gain_chart import Panel, gain_chart
from toolkit import format_table

_HEADER = ("  projection", "op", "M", "K", "N", "call", "gains from", "first", "best")
_LEGEND = """T is the tokens of a batch, and SP is sequence parallelism. Fusing gains at every
T from `gains from` up; `first` is the least T that gains."""


def model_json(analysis: ModelAnalysis) -> dict[str, Any]:
    model = analysis.model
    layers = [{**_fields(layer), "gains": _curve(layer.gain)} for layer in analysis.layers]
    head = {"model_type": model.name, "dtype": model.dtype, "soc": analysis.soc, "caveat": CAVEAT}
    return {**head, "projections": layers, "not_covered": model.not_covered, "notes": analysis.notes}


def model_csv(analysis: ModelAnalysis) -> str:
    rows = [
        {"chip": analysis.soc, **_fields(layer), "caveat": CAVEAT if layer.gain else ""} for layer in analysis.layers
    ]
    return csv_text(list(rows[0]), rows)


def model_text(analysis: ModelAnalysis) -> str:
    header, *rows = format_table(_HEADER, map(_cells, analysis.layers)).splitlines()
    blocks = [f"{_title(analysis)}\n{_LEGEND}"]
    for way, group in groupby(zip(analysis.layers, rows, strict=True), key=lambda pair: _way(pair[0])):
        layers, lines = zip(*group, strict=True)
        blocks.append("\n".join([way, header, *lines, *(f"  {line}" for line in _problems(layers))]))
    tokens = analysis.tokens
    footer = [
        f"not covered: {'; '.join(analysis.model.not_covered)}",
        *(f"note: {note}" for note in analysis.notes),
        f"All {CAVEAT}. T was tried at {len(tokens)} sizes from {tokens[0]} to {tokens[-1]}.",
    ]
    return "\n\n".join([*blocks, "\n".join(footer)])


def model_svg(analysis: ModelAnalysis) -> str:
    lines: dict[str, dict[str, Gain]] = {}
    for layer in sorted(analysis.layers, key=lambda layer: not layer.sequence_parallel):
        if layer.checked and layer.gain:
            title = f"{layer.projection.name}: {layer.checked.call.op.name}{', with SP' * layer.sequence_parallel}"
            lines.setdefault(title, {})[f"TP {layer.tp}"] = layer.gain
    notes = [*_problems(analysis.layers), f"not covered: {'; '.join(analysis.model.not_covered)}", *analysis.notes]
    return gain_chart(_title(analysis), [Panel(*item) for item in lines.items()], "tokens", notes)


def _title(analysis: ModelAnalysis) -> str:
    return f"{analysis.model.name} in {analysis.model.dtype} on {analysis.soc}"


def _fields(layer: Layer) -> dict[str, object]:
    k, n = (None, None) if layer.undivided else layer.projection.k_and_n(layer.tp)
    gain = layer.gain
    return {
        "projection": layer.projection.name,
        "tp": layer.tp,
        "sequence_parallel": layer.sequence_parallel,
        "op": layer.checked and layer.checked.call.op.name,
        "m": None if layer.undivided else _rows(layer),
        "k": k,
        "n": n,
        "valid": None if _status(layer) in ("-", "not covered") else not layer.problem,
        "verdict": gain and gain.verdict,
        "gains_from_tokens": gain and gain.steady_from,
        "first_gain_tokens": gain and gain.first,
        "best_gain": gain and round(gain.best, 4),
        "problem": layer.problem or None,
    }


def _curve(gain: Gain | None) -> list[tuple[int, float]]:
    return [(tokens, round(saved, 4)) for tokens, saved in gain.by_size.items()] if gain else []


def _way(layer: Layer) -> str:
    return f"TP {layer.tp}, {'with' if layer.sequence_parallel else 'without'} SP"


def _cells(layer: Layer) -> tuple[object, ...]:
    op = layer.checked.call.op.name if layer.checked else "-" if layer.undivided else "nothing is sent"
    sizes = ("-", "-", "-") if layer.undivided else (_rows(layer), *layer.projection.k_and_n(layer.tp))
    gains: tuple[object, ...] = ("no model" if _status(layer) == "valid" else "-", "-", "-")
    if gain := layer.gain:
        gains = (gain.steady_from or gain.verdict, gain.first or "-", f"{gain.best:.0%}" if gain.first else "-")
    return f"  {layer.projection.name}", op, *sizes, _status(layer), *gains


def _rows(layer: Layer) -> str:
    return f"T/{layer.tp}" if layer.sequence_parallel and layer.projection.parallel == "column" else "T"


def _status(layer: Layer) -> str:
    if layer.checked and layer.checked.status == "not_covered":
        return "not covered"
    return "invalid" if layer.problem else "valid" if layer.checked else "-"


def _problems(layers: Sequence[Layer]) -> Iterator[str]:
    """Each once, after the projections that have it."""
    names_by_problem: dict[str, list[str]] = {}
    for layer in layers:
        if problem := layer.problem:
            names_by_problem.setdefault(problem, []).append(layer.projection.name)
    for problem, names in names_by_problem.items():
        yield f"{', '.join(dict.fromkeys(names))}: {problem}"
