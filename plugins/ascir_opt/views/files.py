"""Write the candidates of each base case into a folder."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import count, product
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
    """The text of each file."""
    files: dict[Path, str] = {}
    for (suffix, write), analysis in product(map(FORMATS.__getitem__, formats), analyses):
        for graph in analysis.kernel.candidates:
            with located(analysis.case.source):
                text = write(graph, analysis.case)
            files[next(path for path in _paths(folder, graph.name, suffix) if path not in files)] = text
    return files


def clear_leftovers(
    analyses: Sequence[Analysis], folder: Path, formats: Sequence[str], written: Collection[Path]
) -> None:
    """Remove a file that holds a refused template byte for byte, and name the others that are candidates no more."""
    kept = {path.resolve() for path in (*written, *(Path(analysis.case.source) for analysis in analyses))}
    for (suffix, write), analysis in product(map(FORMATS.__getitem__, formats), analyses):
        case = analysis.case
        for path in (next(_paths(folder, case.graph.name + ending, suffix)) for ending in ("", SUFFIX)):
            if path.resolve() in kept or not path.is_file():
                continue
            if any(path.read_bytes() == write(graph, case).encode() for graph in analysis.kernel.refused):
                path.unlink()
                log.info(f"removed {path}, which held a refused template")
            else:
                log.warning(f"{path} is not a candidate of this run, but is left from before; remove it")


def _paths(folder: Path, name: str, suffix: str) -> Iterator[Path]:
    """File names for a graph, best first: graphs of different folders may share a name."""
    stem = re.sub(r"[^\w.+-]", "_", name).lstrip(".")
    yield folder / f"{stem}{suffix}"
    yield from (folder / f"{stem}-{n}{suffix}" for n in count(2))
