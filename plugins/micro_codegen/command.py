"""`tk codegen vector`."""

from __future__ import annotations

import json
import re
import textwrap
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict

from micro_codegen.cpp.api import FLOATS, INTEGERS
from micro_codegen.formula import parse_formula
from micro_codegen.formula.libraries import LIBRARIES, METHOD
from micro_codegen.header.function import VectorFunction, generate
from micro_codegen.header.inputs import NPU_ARCHS, candidates, formula_name, offered_emitters
from micro_codegen.lowering.nodes import LOADS
from micro_codegen.lowering.tile import is_padded
from micro_codegen.ops import with_builtin
from micro_codegen.verification import include_dir, verify
from toolkit import (
    Chip,
    GraphInput,
    Report,
    TkError,
    Workspace,
    format_list,
    format_table,
    input_name,
    load_graphs,
    located,
    log,
    read_text,
    split_list,
)
from toolkit.ir import Graph, graph_to_json, parse_sizes

_FORMULA_FLAGS = ("shape", "dtype", "pad_rows", "name", "print_graph")


def add_arguments(parser: ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument(
        "graph", metavar="GRAPH", nargs="?", help="a .formula file, or what `tk optimise` reads; - is stdin"
    )
    what.add_argument("--expr", metavar="FORMULA", action="append", help='such as "y = gelu(x + bias)"; repeatable')
    what.add_argument("--list-ops", action="store_true", help="list the ops, and the functions of a formula")
    what.add_argument("--include-dir", action="store_true", help="print the folder of the host model's headers")
    parser.add_argument("--chip", default="A5", help="the chip, by any of its names (default: A5)")
    parser.add_argument(
        "--precise-division", action="store_true", help="round each float `/` correctly, at 39 instructions for 1"
    )
    parser.add_argument("--verify", action="store_true", help="run it on the host model and compare with numpy")
    parser.add_argument("--size", metavar="NAME=N", action="append", default=[], help="fix a symbol during --verify")

    group = parser.add_argument_group("for a formula")
    group.add_argument("--shape", metavar="NAME=SIZES", action="append", default=[], help="such as x=rows,cols")
    group.add_argument(
        "--dtype", metavar="[NAME=]DTYPE", action="append", default=[], help="of one tensor, or of T (default: float32)"
    )
    group.add_argument("--pad-rows", action="store_true", help="rows are padded to 32 bytes, not dense")
    group.add_argument("--name", help="of the function (default: the file's, or `kernel`)")
    group.add_argument("--print-graph", action="store_true", help="print its graph as JSON, in place of the header")


def run(workspace: Workspace, options: Namespace) -> Report:
    if options.include_dir:
        return Report(str(include_dir()), {"include_dir": str(include_dir())})
    if options.list_ops:
        return _list_ops(workspace)
    if options.size and not options.verify:
        raise TkError("--size only chooses what --verify runs; add --verify, or write the number in the graph")
    chip = _capable_chip(workspace, options.chip)
    inputs = _inputs(workspace, options)
    if options.print_graph:
        if options.verify:
            raise TkError("--print-graph makes no function to verify; leave out one of it and --verify")
        graph = graph_to_json(inputs[0].graph)
        return Report(json.dumps(graph, indent=1, ensure_ascii=False) + "\n", {"graph": graph})

    emitters = offered_emitters(workspace)
    functions: dict[str, VectorFunction] = {}
    sources: dict[str, str] = {}
    for found in inputs:
        with located(found.source):
            for candidate in candidates(workspace, found, chip):
                _warn_of_padding(found, candidate)
                function = generate(candidate, emitters, chip=chip, precise_division=options.precise_division)
                if functions.setdefault(function.name, function).text != function.text:
                    raise TkError(f"{sources[function.name]} has another graph named {function.name}; give one file")
                sources[function.name] = found.source
                for warning in function.warnings:
                    log.warning(f"{found.source}: {warning}")
    with located("--expr" if options.expr else input_name(options.graph)):
        return _report(list(functions.values()), sources, options)


def _warn_of_padding(found: GraphInput, candidate: Graph) -> None:
    """The kernel must lay out its tensors as the function expects, and the graph did not say so."""
    left_open = {
        node.name for node in found.graph.nodes if node.op in (*LOADS, "Store") and not node.vectorized_strides
    }
    if padded := [repr(node.name) for node in candidate.nodes if node.name in left_open and is_padded(node)]:
        log.warning(
            f"{found.source}: the passes padded {format_list(padded)}, as the comment above Call shows; "
            "to choose the layout yourself, write vectorized_strides"
        )


def _report(functions: Sequence[VectorFunction], sources: dict[str, str], options: Namespace) -> Report:
    entries: list[dict[str, object]] = [{"name": one.name, "warnings": one.warnings} for one in functions]
    sizes = parse_sizes(options.size, {symbol for function in functions for symbol in function._tile.symbols})
    verdicts = verify(functions, sizes=sizes) if options.verify else []
    for entry, verdict in zip(entries, verdicts, strict=False):
        entry["verification"] = {"ok": verdict.ok} | {k: v for k, v in asdict(verdict).items() if k != "name"}
        (log.info if verdict.ok else log.error)(f"{sources[verdict.name]}: {verdict}")
    failed = [entry for entry, verdict in zip(entries, verdicts, strict=False) if not verdict.ok]
    # With a failure there is no text, so that `> FILE` does not keep a function that is wrong.
    text = "" if failed else "\n".join(function.text for function in functions)
    return Report(text, {**(failed or entries)[0], "functions": entries}, ok=not failed)


def _inputs(workspace: Workspace, options: Namespace) -> list[GraphInput]:
    flags = [f"--{flag.replace('_', '-')}" for flag in _FORMULA_FLAGS if getattr(options, flag)]
    if options.expr:
        source, name, text = "--expr", "kernel", "\n".join(options.expr)
    elif not flags:
        return load_graphs(workspace, options.graph)
    elif name := formula_name(options.graph) or "":
        source, text = options.graph, read_text(options.graph)
    else:
        raise TkError(f"{flags[0]} is for --expr or a .formula file, not {input_name(options.graph)}; leave it out")

    shapes = {key: _sizes(value) for key, value in _pairs("--shape", options.shape).items()}
    dtypes = _pairs("--dtype", [word if "=" in word else f"T={word}" for word in _words(options.dtype)])
    with located(source):
        graph = parse_formula(
            text,
            options.name or name,
            shapes=shapes,
            dtypes=dtypes,
            pad_rows=options.pad_rows,
            emitters=offered_emitters(workspace),
        )
    return [GraphInput(source, graph)]


def _words(values: Sequence[str]) -> list[str]:
    return split_list(re.sub(r"\s*=\s*", "=", " ".join(values)))


def _pairs(flag: str, values: Sequence[str]) -> dict[str, str]:
    pairs = [value.partition("=") for value in values]
    if wrong := [name for name, equals, _ in pairs if not equals]:
        raise TkError(f"{flag} {wrong[0]:.80}: expected a name before the sizes, as in x=rows,cols")
    if twice := [name for name, count in Counter(name.strip() for name, _, _ in pairs).items() if count > 1]:
        raise TkError(f"{flag} is given twice for {twice[0]:.80}; give one")
    return {name.strip(): value for name, _, value in pairs}


def _sizes(text: str) -> list[str]:
    """Of `rows,cols`, `[rows, cols]` or `4x8`."""
    bare = re.sub(r"^[\[(](.*)[])]$", r"\1", text.strip())
    return [size.strip() for size in re.split(r"[,，×]|(?<=\d)x(?=\d)", bare) if size.strip()]


def _capable_chip(workspace: Workspace, name: str) -> Chip:
    chip = workspace.chips.get(name)
    if chip.npu_arch not in NPU_ARCHS:
        able = ", ".join(other.name for other in workspace.chips if other.npu_arch in NPU_ARCHS)
        raise TkError(f"{chip.name} has no vector register API; pass --chip with one of {able}")
    return chip


def _list_ops(workspace: Workspace) -> Report:
    emitters = sorted(with_builtin(offered_emitters(workspace)).items())
    rows = [(op, one.operands, " ".join(one.attrs or ()), _in_short(one.dtypes)) for op, one in emitters]
    ops = [{"op": op, "inputs": one.operands, "dtypes": one.dtypes, "attrs": one.attrs} for op, one in emitters]
    functions = {library: sorted(names) for library, names in LIBRARIES.items()}
    paragraphs = [format_table(("op", "inputs", "attrs", "dtypes"), rows).rstrip()]
    for library, names in functions.items():
        heading = "Methods of a tensor:" if library == METHOD else f"Functions of {library}:"
        paragraphs.append("\n  ".join([heading, *textwrap.wrap(" ".join(names), 100)]))
    text = "\n\n".join(paragraphs)
    return Report(text, {"ops": ops, "functions": functions})


def _in_short(dtypes: Sequence[str]) -> str:
    return " ".join(dtypes).replace(" ".join(INTEGERS), "integers").replace(" ".join(FLOATS), "floats") or "any"
