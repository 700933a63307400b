"""Write the candidates of each base case into a folder."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from pathlib import Path

from ascir_opt.analysis.result import Analysis
from ascir_opt.formats.ascgraph import format_ascgraph
from ascir_opt.formats.dump import format_dump
from ascir_opt.formats.reading import DumpedCase
from ascir_opt.passes.unaligned import SUFFIX
from toolkit import GraphInput, located, log
from toolkit.ir import Graph, graph_to_json

FORMATS: dict[str, tuple[str, Callable[[Graph, GraphInput], str]]] = {
    "json": (".json", lambda graph, case: json.dumps(graph_to_json(graph), indent=1, ensure_ascii=False) + "\n"),
    "view2": (".txt", lambda graph, case: format_dump(graph)),
    "proto": (".textproto", lambda graph, case: format_ascgraph(graph, respell=not isinstance(case, DumpedCase))),
}


def candidate_files(analyses: Sequence[Analysis], folder: Path, formats: Sequence[str]) -> dict[Path, str]:
    """The text of each file. Warns of files that an earlier run left for graphs that are candidates no more."""
    files: dict[Path, str] = {}
    rejected: list[Path] = []
    for suffix, write in (FORMATS[name] for name in formats):
        for analysis in analyses:
            for graph in analysis.kernel.candidates:
                with located(analysis.case.source):
                    text = write(graph, analysis.case)
                files[next(path for path in _paths(folder, graph.name, suffix) if path not in files)] = text
            if not Path(analysis.case.source).resolve().is_relative_to(folder.resolve()):
                rejected.append(next(_paths(folder, analysis.case.graph.name, suffix)))
            rejected.append(next(_paths(folder, analysis.case.graph.name + SUFFIX, suffix)))
    for path in dict.fromkeys(rejected):
        if path not in files and os.path.exists(path):
            log.warning(f"{path} is not a candidate of this run, but is left from before; remove it")
    return files


def _paths(folder: Path, name: str, suffix: str) -> Iterator[Path]:
    """File names for a graph, best first: graphs of different folders may share a name."""
    stem = re.sub(r"[^\w.+-]", "_", name).lstrip(".")
    yield folder / f"{stem}{suffix}"
    yield from (folder / f"{stem}-{n}{suffix}" for n in count(2))
