"""Autofuse's files as graph readers. A base case is paired with what else its folder holds about it."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path

from ascir_opt.formats.ascgraph import parse_ascgraphs
from ascir_opt.formats.dump import graph_name, is_dump, parse_dump
from ascir_opt.passes.unaligned import SUFFIX
from toolkit import GraphFile, GraphInput, GraphReader, TkError, input_name, read_text
from toolkit.ir import Graph, parse_graph

_ORIGIN, _BASE, _FINAL = "BeforeAutoSchedule", "AfterDoTiling", "AutoFuseAfterOptimize"
_DUMP_FILE = re.compile(rf"ascgraph_(\d+)_.*_({_ORIGIN}|{_BASE}|{_FINAL})_\d+\.txt", re.IGNORECASE)
_TILING = re.compile(r"_B\d+(X\d+)?Y-?\d+(R\d+)?$")
_RANK = re.compile(r"_S\d+G\d+C\d+$")
_NAME_LIMIT = 60


@dataclass(frozen=True)
class DumpedCase(GraphInput):
    """A base case that Autofuse wrote, with what Autofuse went on to make of it."""

    upstream_templates: tuple[Graph, ...] = ()
    """Autofuse's own unaligned templates of a base case of this name."""
    upstream_kept_base: bool = False


def readers() -> list[GraphReader]:
    folders = cache(lambda folder: _Folder(folder.glob("*")))  # One listing serves all base cases of a folder.
    return [
        GraphReader(
            "an Autofuse text dump",
            partial(_read_dump, folders),
            in_folders=(f"ascgraph_*_{_BASE}_*.txt",),
            by_products=("ascgraph_*.txt", "py_code_*", "ge_onnx_*.pbtxt"),
            folder_hint='have Autofuse dump with AUTOFUSE_DFX_FLAGS="--codegen_compile_debug=true;--debug_dir=DIR"',
        ),
        GraphReader("an AscGraphDef in protobuf text", _read_ascgraphs),
    ]


def read_graphs(path: str | os.PathLike[str]) -> list[Graph]:
    """The graphs in a file of tk's JSON, a text dump or protobuf text, told apart by content."""
    name, text = input_name(path), read_text(path)
    if text.lstrip().startswith(("{", "[")) or '"nodes":' in text:
        return [parse_graph(text, name)]
    _refuse_python_dump(text, name)
    return [parse_dump(text, name)] if is_dump(text) else parse_ascgraphs(text, name)


def _read_dump(folders: Callable[[Path], _Folder], file: GraphFile) -> list[DumpedCase] | None:
    _refuse_python_dump(file.text, file.name)
    if not is_dump(file.text):
        return None
    case, path = DumpedCase(file.name, parse_dump(file.text, file.name)), Path(file.path)
    name = _DUMP_FILE.fullmatch(path.name)
    is_base = name and name[2].lower() == _BASE.lower()
    return [folders(path.parent).paired(case, int(name[1])) if name and is_base else case]


def _read_ascgraphs(file: GraphFile) -> list[DumpedCase] | None:
    if not re.search(r'\b(asc_node|asc_graph_attr)[\s:]*[{<[]|"ascgraph"', file.text):
        return None
    return [DumpedCase(file.name, graph) for graph in parse_ascgraphs(file.text, file.name)]


def _refuse_python_dump(text: str, name: str) -> None:
    if "ascir.HintGraph(" in text:
        raise TkError(f"{name} is a Python dump, which has no tiling; give the ascgraph_*_{_BASE}_*.txt beside it")


@dataclass
class _Dump:
    path: Path
    sequence: int
    stage: str

    @cached_property
    def name(self) -> str:
        # A file with no name in it is broken, and parsing it says how.
        return graph_name(read_text(self.path)) or self.graph.name

    @cached_property
    def graph(self) -> Graph:
        return parse_dump(read_text(self.path), str(self.path))


class _Folder:
    """The dumps of one fused graph. Only those that a base case needs are parsed."""

    def __init__(self, paths: Iterable[Path]) -> None:
        found = ((path, _DUMP_FILE.fullmatch(path.name)) for path in paths)
        dumps = [_Dump(path, int(name[1]), name[2].lower()) for path, name in found if name]
        self._origins: dict[str, list[_Dump]] = defaultdict(list)
        self._finals: dict[str, list[_Dump]] = defaultdict(list)
        for dump in sorted(dumps, key=lambda dump: (dump.sequence, dump.path)):
            if dump.stage == _FINAL.lower():
                self._finals[_RANK.sub("", dump.name)].append(dump)
            elif dump.stage == _ORIGIN.lower():
                for name in {dump.name, dump.name[:_NAME_LIMIT]}:
                    self._origins[name].append(dump)

    def paired(self, case: DumpedCase, sequence: int) -> DumpedCase:
        """Names recur in a folder, so an origin is the last one before its base case, and final graphs come after."""
        name = case.graph.name
        origins = [dump for dump in self._origins[_TILING.sub("", name)] if dump.sequence < sequence]
        return replace(
            case,
            origin=origins[-1].graph if origins else None,
            upstream_templates=tuple(dump.graph for dump in self._finals[name + SUFFIX] if dump.sequence > sequence),
            upstream_kept_base=any(dump.sequence > sequence for dump in self._finals[name]),
        )
