"""`tk optimise`."""

from __future__ import annotations

import gc
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ascir_opt.analysis.result import Analysis, analyse
from ascir_opt.analysis.sizes import symbols_of
from ascir_opt.passes.layout import ARCHS_950
from ascir_opt.passes.one_tile import as_one_tile, without_generator_layout
from ascir_opt.views.data import as_data
from ascir_opt.views.dot import render_dot
from ascir_opt.views.files import FORMATS, candidate_files, clear_leftovers
from ascir_opt.views.terminal import render_text
from toolkit import (
    Chip,
    GraphInput,
    Kernel,
    Report,
    TkError,
    Workspace,
    check_output_file,
    did_you_mean,
    format_list,
    load_graphs,
    located,
    log,
    run_passes,
    split_list,
    write_text,
)
from toolkit.ir import parse_sizes

_FOR_950 = (
    (without_generator_layout, "its own layout is set aside, as that covers only the Loads and Stores"),
    (as_one_tile, "taken as one tile, as the graph is not tiled"),
)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a dump folder, or a graph in any format that tk reads")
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

    analyses = []
    for case in cases:
        with located(case.source):
            kernel = run_passes(workspace, _kernel(case, chip, options.strict))
            analyses.append(analyse(case, kernel, sizes, ub_bytes, run=options.verify))

    files = _files(analyses, options, formats)
    _write(files, options, inputs=[*(case.source for case in cases), options.origin])
    if options.output:
        clear_leftovers(analyses, options.output, formats, written=files)
    ok = _passed(analyses, options)
    if options.json:
        return Report(data={"graphs": list(map(as_data, analyses)), "files": list(map(str, files))}, ok=ok)
    return Report("\n".join([render_text(analyses), *(f"wrote {path}" for path in files)]), ok=ok)


def _read(workspace: Workspace, paths: Sequence[str], origin_path: str | None) -> list[GraphInput]:
    cases = [case for path in dict.fromkeys(paths) for case in load_graphs(workspace, path)]
    if origin_path is None:
        return cases
    origin, *others = load_graphs(workspace, origin_path)
    if others:
        raise TkError(f"--origin: {origin_path} holds {1 + len(others)} graphs; give a file with one")
    return [replace(case, origin=origin.graph) for case in cases]


def _kernel(case: GraphInput, chip: Chip, strict: bool) -> Kernel:
    kernel = Kernel(chip=chip, graph=case.graph, origin=case.origin, strict=strict)
    for prepare, note in _FOR_950 if chip.npu_arch in ARCHS_950 else ():
        if (graph := prepare(kernel.graph)) is not kernel.graph:
            kernel = replace(kernel, graph=graph, notes=(*kernel.notes, note))
    return kernel


def _passed(analyses: Sequence[Analysis], options: Namespace) -> bool:
    """A check that was asked for, and that could be made on no graph at all, has not passed."""
    ok = not any(one.wrong or (options.check and one.kernel.problems) for one in analyses)
    for flag, asked, missed in (
        ("--check", options.check, [one.kernel.graph.name for one in analyses if not one.checked]),
        ("--verify", options.verify, [one.kernel.graph.name for one in analyses if not one.verified]),
    ):
        if asked and missed:
            log.warning(f"{flag}: the layouts of {format_list(missed)} were not checked; the report says why")
            ok = ok and len(missed) < len(analyses)
    return ok


def _formats(options: Namespace) -> list[str]:
    names = list(dict.fromkeys(split_list(" ".join(options.format).lower())))
    for name in names:
        if name not in FORMATS:
            raise TkError(f"--format: unknown format {name!r}; {did_you_mean(name, FORMATS)}")
    if names and not options.output:
        raise TkError("--format applies to the files of -o; add -o DIR")
    return names or ["json"]


def _sizes(values: Sequence[str], cases: Sequence[GraphInput]) -> dict[str, int]:
    return parse_sizes(values, {symbol for case in cases for symbol in symbols_of(case.graph)}) if values else {}


def _files(analyses: Sequence[Analysis], options: Namespace, formats: Sequence[str]) -> dict[Path, str]:
    files = candidate_files(analyses, options.output, formats) if options.output else {}
    if options.dot:
        files[options.dot] = render_dot(analyses)
    if options.html:
        from ascir_opt.views.page import render_html  # It imports rich.

        if options.html in files:
            raise TkError(f"--html: {options.html} is also another output; choose another file")
        files[options.html] = render_html(analyses)
    return files


def _write(files: Mapping[Path, str], options: Namespace, inputs: Sequence[str | None]) -> None:
    """All texts are made, and all paths checked, before the first file is touched."""
    reports = {options.dot: ("--dot", "digraph optimise"), options.html: ("--html", "<title>tk optimise")}
    for path, text in files.items():
        if str(path) == "-":
            raise TkError("stdout holds the findings; give --dot and --html a file")
        # A candidate takes its file's name from its graph, so it may replace only a file that starts as it does.
        flag, mark = reports.get(path, ("-o", "".join(text.splitlines(True)[:3])))
        check_output_file(flag, str(path), inputs, mark=mark)
    for path, text in files.items():
        write_text(path, text)
