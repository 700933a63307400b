"""`tk optimise`."""

from __future__ import annotations

import gc
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ascir_opt.analysis.study import Study, study
from ascir_opt.analysis.tile import symbols_of
from ascir_opt.formats.writing import FORMATS, candidate_files
from ascir_opt.views.data import as_data
from ascir_opt.views.dot import render_dot
from ascir_opt.views.terminal import render_text
from toolkit import (
    GraphInput,
    Kernel,
    Report,
    TkError,
    Workspace,
    did_you_mean,
    load_graphs,
    log,
    run_passes,
    write_text,
)
from toolkit.ir import parse_sizes


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a dump folder, or a graph as JSON, text dump or protobuf text")
    add("--chip", required=True, help="a chip or SoC, by any of its names")
    add("--origin", metavar="GRAPH", help="the graph before tiling; a dump folder has its own")
    add("--size", action="append", default=[], metavar="NAME=N", help="the value of a size symbol; may be repeated")
    add("--check", action="store_true", help="exit 1 if a candidate has a layout conflict")
    add("--strict", action="store_true", help="refuse a template that has one, and keep its base case")
    add("--verify", action="store_true", help="run a tile on numpy; exit 1 if a candidate computes wrong values")
    add("-o", "--output", type=Path, metavar="DIR", help="write the candidates into DIR")
    add("--format", action="append", default=[], help=f"of those files: {', '.join(FORMATS)}; default json")
    add("--dot", type=Path, metavar="FILE", help="draw the graphs for Graphviz")
    add("--html", type=Path, metavar="FILE", help="write a report with drawings, as one file")


def run(workspace: Workspace, options: Namespace) -> Report:
    gc.disable()  # Graphs hold no cycles, and looking for some takes a third of the time on a large one.
    chip, soc = workspace.chips.get(options.chip), workspace.chips.soc(options.chip)
    ub_bytes = soc.ub_kib and soc.ub_kib * 1024
    formats = _formats(options)
    cases = _read(workspace, options.paths, options.origin)
    sizes = _sizes(options.size, cases)

    studies = []
    for case in cases:
        try:
            kernel = Kernel(chip=chip, graph=case.graph, origin=case.origin, strict=options.strict)
            studies.append(study(case, run_passes(workspace, kernel), sizes, ub_bytes, run=options.verify))
        except TkError as error:
            raise TkError(f"{case.source}: {error}") from None

    files = _files(studies, options, formats)
    _write(files, inputs=[*(case.source for case in cases), *filter(None, [options.origin])])
    for unchecked in (s for s in studies if options.check and not s.checked):
        log.warning(f"--check: the layouts of {unchecked.kernel.graph.name} were not checked; the report says why")
    ok = not any(s.wrong or (options.check and s.kernel.problems) for s in studies)
    if options.json:
        return Report(data={"graphs": list(map(as_data, studies)), "files": list(map(str, files))}, ok=ok)
    return Report("\n".join([render_text(studies), *(f"wrote {path}" for path in files)]), ok=ok)


def _read(workspace: Workspace, paths: Sequence[str], origin_path: str | None) -> list[GraphInput]:
    cases = [case for path in dict.fromkeys(paths) for case in load_graphs(workspace, path)]
    if origin_path is None:
        return cases
    origin, *others = load_graphs(workspace, origin_path)
    if others:
        raise TkError(f"--origin: {origin_path} holds {1 + len(others)} graphs; give a file with one")
    return [replace(case, origin=origin.graph) for case in cases]


def _words(values: Iterable[str]) -> list[str]:
    return re.findall(r"[^\s,;，]+", re.sub(r"\s*=\s*", "=", " ".join(values)))


def _formats(options: Namespace) -> list[str]:
    names = list(dict.fromkeys(word.lower() for word in _words(options.format)))
    for name in names:
        if name not in FORMATS:
            raise TkError(f"--format: unknown format {name!r}; {did_you_mean(name, FORMATS)}")
    if names and not options.output:
        raise TkError("--format applies to the files of -o; add -o DIR")
    return names or ["json"]


def _sizes(values: Sequence[str], cases: Sequence[GraphInput]) -> dict[str, int]:
    return parse_sizes(values, {symbol for case in cases for symbol in symbols_of(case.graph)}) if values else {}


def _files(studies: Sequence[Study], options: Namespace, formats: Sequence[str]) -> dict[Path, str]:
    files = candidate_files(studies, options.output, formats) if options.output else {}
    if options.dot:
        files[options.dot] = render_dot(studies)
    if options.html:
        from ascir_opt.views.page import render_html  # It imports rich.

        if options.html in files:
            raise TkError(f"--html: {options.html} is also another output; choose another file")
        files[options.html] = render_html(studies)
    return files


def _write(files: Mapping[Path, str], inputs: Sequence[str]) -> None:
    """All texts are made, and all paths checked, before the first file is touched."""
    precious = {Path(path).resolve() for path in inputs}
    for path in files:
        if path.resolve() in precious:
            raise TkError(f"writing {path} would replace an input; choose another place")
        if str(path) == "-":
            raise TkError("stdout holds the findings; give --dot and --html a file")
    for path, text in files.items():
        write_text(path, text)
