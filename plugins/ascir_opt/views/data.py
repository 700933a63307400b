"""The findings as `--json` prints them."""

from __future__ import annotations

from dataclasses import asdict

from ascir_opt.analysis.footprint import total
from ascir_opt.analysis.result import Analysis, Candidate


def as_data(analysis: Analysis) -> dict[str, object]:
    case, kernel, differences = analysis.case, analysis.kernel, analysis.differences
    return {
        "graph": kernel.graph.name,
        "source": case.source,
        "origin": case.origin and case.origin.name,
        "chip": kernel.chip.name,
        "generated": False,
        "reason": "not_applicable",
        **kernel.report,
        "candidates": [graph.name for graph in kernel.candidates],
        "notes": kernel.notes,
        "problems": kernel.problems,
        "memory": {
            "sizes": analysis.tile.sizes,
            "assumed": analysis.tile.assumed,
            "ub_bytes": analysis.ub_bytes,
            "graphs": {
                candidate.graph.name: _memory(candidate) for candidate in analysis.candidates if candidate.buffers
            },
        },
        "upstream": None if differences is None else {"agrees": not differences, "differences": differences},
        "verify": [asdict(result) for result in analysis.verify_results],
    }


def _memory(candidate: Candidate) -> dict[str, object]:
    return {
        **total(candidate.buffers)._asdict(),
        "tensors": {name: b._asdict() for name, b in candidate.buffers.items()},
    }
