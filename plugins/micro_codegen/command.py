"""`tk codegen vector`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from micro_codegen.function import generate
from micro_codegen.kernels import NPU_ARCHS, offered_emitters
from micro_codegen.ops import with_builtin
from micro_codegen.verification import include_dir, verify
from toolkit import Chip, Report, TkError, Workspace, format_table, log
from toolkit.ir import parse_sizes, read_graph


def add_arguments(parser: ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("graph", metavar="GRAPH", nargs="?", help="a graph in tk's JSON form; - is stdin")
    what.add_argument("--list-ops", action="store_true", help="list the ops that have an emitter")
    what.add_argument("--include-dir", action="store_true", help="print the folder of the host model's headers")
    parser.add_argument("--chip", default="A5", help="the chip, by any of its names (default: A5)")
    parser.add_argument("--verify", action="store_true", help="run it on the host model and compare with numpy")
    parser.add_argument("--size", metavar="NAME=N", action="append", default=[], help="fix a symbol during --verify")


def run(workspace: Workspace, options: Namespace) -> Report:
    if options.include_dir:
        return Report(str(include_dir()), {"include_dir": str(include_dir())})
    if options.list_ops:
        return _list_ops(workspace)
    if options.size and not options.verify:
        raise TkError("--size only chooses what --verify runs; add --verify, or write the number in the graph")
    chip = _capable_chip(workspace, options.chip)

    emitters = offered_emitters(workspace)
    shown = "stdin" if options.graph == "-" else options.graph
    graph = read_graph(options.graph, shown=shown)
    try:
        function = generate(graph, emitters, chip=chip)
        for warning in function.warnings:
            log.warning(f"{shown}: {warning}")
        sizes = parse_sizes(options.size, function._tile.symbols)
        verdicts = verify([function], sizes=sizes) if options.verify else []
    except TkError as error:
        raise TkError(f"{shown}: {error}") from None

    data: dict[str, object] = {"name": function.name, "warnings": function.warnings}
    for verdict in verdicts:
        data["verification"] = {
            key: getattr(verdict, key) for key in ("ok", "runs", "compared", "undefined", "problem", "max_error")
        }
        if not verdict.ok:  # No text, so that `> FILE` does not keep a function that is wrong.
            log.error(f"{shown}: {verdict}")
            return Report("", data, ok=False)
        log.info(f"{shown}: {verdict}")
    return Report(function.text, data)


def _capable_chip(workspace: Workspace, name: str) -> Chip:
    chip = workspace.chips.get(name)
    if chip.npu_arch not in NPU_ARCHS:
        able = ", ".join(other.name for other in workspace.chips if other.npu_arch in NPU_ARCHS)
        raise TkError(f"{chip.name} has no vector register API; pass --chip with one of {able}")
    return chip


def _list_ops(workspace: Workspace) -> Report:
    emitters = sorted(with_builtin(offered_emitters(workspace)).items())
    rows = [(op, emitter.operands, " ".join(emitter.dtypes) or "any") for op, emitter in emitters]
    ops = [{"op": op, "inputs": emitter.operands, "dtypes": emitter.dtypes} for op, emitter in emitters]
    return Report(format_table(("op", "inputs", "dtypes"), rows), {"ops": ops})
