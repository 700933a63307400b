"""The analysis of a model as text, JSON, CSV and a chart."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from mc2_tiling.planning.gain import Gain
from mc2_tiling.planning.model_analysis import ModelAnalysis, Placement
from mc2_tiling.planning.timeline import CAVEAT
from mc2_tiling.views.csv_text import csv_text
from mc2_tiling.views.gain_chart import Panel, gain_chart
from toolkit import format_table

_HEADER = ("  projection", "op", "M", "K", "N", "call", "gains from", "first", "best")
_LEGEND = """T is the tokens of a batch, and SP is sequence parallelism. Fusing gains at every
T from `gains from` up; `first` is the least T that gains."""


def model_json(analysis: ModelAnalysis) -> dict[str, Any]:
    model = analysis.model
    placements = [{**_fields(placement), "gains": _curve(placement.gain)} for placement in analysis.placements]
    head = {"model_type": model.name, "dtype": model.dtype, "soc": analysis.soc}
    head |= {"comm_mode": analysis.comm_mode, "caveat": CAVEAT}
    return {**head, "projections": placements, "not_covered": model.not_covered, "notes": analysis.notes}


def model_csv(analysis: ModelAnalysis) -> str:
    rows = [
        {
            "chip": analysis.soc,
            **_fields(placement),
            "caveat": CAVEAT if placement.gain else "",
            "comm_mode": analysis.comm_mode,
        }
        for placement in analysis.placements
    ]
    return csv_text(list(rows[0]), rows)


def model_text(analysis: ModelAnalysis) -> str:
    header, *rows = format_table(_HEADER, map(_cells, analysis.placements)).splitlines()
    blocks = [f"{_title(analysis)}\n{_LEGEND}"]
    for way, group in groupby(zip(analysis.placements, rows, strict=True), key=lambda pair: _way(pair[0])):
        placements, lines = zip(*group, strict=True)
        blocks.append("\n".join([way, header, *lines, *(f"  {line}" for line in _problems(placements))]))
    tokens = analysis.tokens
    footer = [
        f"not covered: {'; '.join(analysis.model.not_covered)}",
        *(f"note: {note}" for note in analysis.notes),
        f"All {CAVEAT}. T was tried at {len(tokens)} sizes from {tokens[0]} to {tokens[-1]}.",
    ]
    return "\n\n".join([*blocks, "\n".join(footer)])


def model_svg(analysis: ModelAnalysis) -> str:
    lines: dict[str, dict[str, Gain]] = {}
    for placement in sorted(analysis.placements, key=lambda placement: not placement.sequence_parallel):
        if placement.checked and placement.gain:
            op = placement.checked.call.op.name + ", with SP" * placement.sequence_parallel
            lines.setdefault(f"{placement.projection.name}: {op}", {})[f"TP {placement.tp}"] = placement.gain
    notes = [*_problems(analysis.placements), f"not covered: {'; '.join(analysis.model.not_covered)}", *analysis.notes]
    return gain_chart(_title(analysis), [Panel(*item) for item in lines.items()], "tokens", notes)


def _title(analysis: ModelAnalysis) -> str:
    return f"{analysis.model.name} in {analysis.model.dtype} on {analysis.soc}, with comm_mode {analysis.comm_mode}"


def _fields(placement: Placement) -> dict[str, object]:
    k, n = (None, None) if placement.undivided else placement.projection.k_and_n(placement.tp)
    gain = placement.gain
    return {
        "projection": placement.projection.name,
        "tp": placement.tp,
        "sequence_parallel": placement.sequence_parallel,
        "op": placement.checked and placement.checked.call.op.name,
        "m": None if placement.undivided else _rows(placement),
        "k": k,
        "n": n,
        "valid": None if _status(placement) in ("-", "not covered") else not placement.problem,
        "verdict": gain and gain.verdict,
        "gains_from_tokens": gain and gain.steady_from,
        "first_gain_tokens": gain and gain.first,
        "best_gain": gain and round(gain.best, 4),
        "problem": placement.problem or None,
    }


def _curve(gain: Gain | None) -> list[tuple[int, float]]:
    return [(tokens, round(saved, 4)) for tokens, saved in gain.by_size.items()] if gain else []


def _way(placement: Placement) -> str:
    return f"TP {placement.tp}, {'with' if placement.sequence_parallel else 'without'} SP"


def _cells(placement: Placement) -> tuple[object, ...]:
    op = placement.checked.call.op.name if placement.checked else "-" if placement.undivided else "nothing is sent"
    sizes = ("-", "-", "-") if placement.undivided else (_rows(placement), *placement.projection.k_and_n(placement.tp))
    gains: tuple[object, ...] = ("no model" if _status(placement) == "valid" else "-", "-", "-")
    if gain := placement.gain:
        gains = (gain.steady_from or gain.verdict, gain.first or "-", f"{gain.best:.0%}" if gain.first else "-")
    return f"  {placement.projection.name}", op, *sizes, _status(placement), *gains


def _rows(placement: Placement) -> str:
    return f"T/{placement.tp}" if placement.sequence_parallel and placement.projection.parallel == "column" else "T"


def _status(placement: Placement) -> str:
    if placement.checked and placement.checked.status == "not_covered":
        return "not covered"
    return "invalid" if placement.problem else "valid" if placement.checked else "-"


def _problems(placements: Sequence[Placement]) -> Iterator[str]:
    """Each once, after the projections that have it."""
    names_by_problem: dict[str, list[str]] = {}
    for placement in placements:
        if problem := placement.problem:
            names_by_problem.setdefault(problem, []).append(placement.projection.name)
    for problem, names in names_by_problem.items():
        yield f"{', '.join(dict.fromkeys(names))}: {problem}"
