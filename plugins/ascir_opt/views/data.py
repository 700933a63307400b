"""The findings as `--json` prints them."""

from __future__ import annotations

from dataclasses import asdict

from ascir_opt.analysis.footprint import total
from ascir_opt.analysis.study import Study, Version


def as_data(study: Study) -> dict[str, object]:
    case, kernel, differences = study.case, study.kernel, study.differences
    return {
        "graph": kernel.graph.name,
        "source": case.source,
        "origin": case.origin and case.origin.name,
        "chip": kernel.chip.name,
        **({"generated": False, "reason": "not_applicable"} if "generated" not in kernel.report else {}),
        **kernel.report,
        "candidates": [graph.name for graph in kernel.candidates],
        "notes": kernel.notes,
        "problems": kernel.problems,
        "memory": {
            "sizes": study.tile.sizes,
            "assumed": study.tile.assumed,
            "ub_bytes": study.ub_bytes,
            "graphs": {version.graph.name: _memory(version) for version in study.versions if version.buffers},
        },
        "upstream": None if differences is None else {"agrees": not differences, "differences": differences},
        "verify": [asdict(verdict) for verdict in study.verdicts],
    }


def _memory(version: Version) -> dict[str, object]:
    return {**total(version.buffers)._asdict(), "tensors": {name: b._asdict() for name, b in version.buffers.items()}}
