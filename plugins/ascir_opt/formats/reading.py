"""Base cases from files and dump folders, each paired with what else the folder holds about it."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ascir_opt.formats.ascgraph import parse_ascgraphs
from ascir_opt.formats.dump import graph_name, is_dump, parse_dump
from ascir_opt.passes.unaligned import SUFFIX
from toolkit import TkError, read_text
from toolkit.ir import Graph, parse_graph

_ORIGIN, _BASE, _FINAL = "BeforeAutoSchedule", "AfterDoTiling", "AutoFuseAfterOptimize"
_DUMP_FILE = re.compile(rf"ascgraph_(\d+)_.*_({_ORIGIN}|{_BASE}|{_FINAL})_\d+\.txt", re.IGNORECASE)
_TILING = re.compile(r"_B\d+(X\d+)?Y-?\d+(R\d+)?$")
_RANK = re.compile(r"_S\d+G\d+C\d+$")
_NAME_LIMIT = 60


@dataclass(frozen=True)
class Case:
    """A base case, and where it came from."""

    source: str
    graph: Graph
    origin: Graph | None = None
    from_autofuse: bool = False
    """Whether its sizes are spelt as Autofuse spells them."""
    upstream_templates: tuple[Graph, ...] = ()
    """Autofuse's own unaligned templates of a base case of this name."""
    upstream_kept_base: bool = False


def read_graphs(path: str | os.PathLike[str]) -> list[Graph]:
    """The graphs in a file of tk's JSON, a text dump or protobuf text, told apart by content."""
    return [case.graph for case in _read_file(os.fspath(path))]


def read_cases(path: str) -> list[Case]:
    if os.path.isdir(path):
        folders = _dumps_by_folder(sorted(Path(path).rglob("*")))
        cases = [_pair(dump, dumps) for dumps in folders.values() for dump in dumps if dump.stage == _BASE]
        if not cases:
            raise TkError(
                f"{path} holds no base case (ascgraph_*_{_BASE}_*.txt); name graph files one by one, or have Autofuse"
                ' dump with AUTOFUSE_DFX_FLAGS="--codegen_compile_debug=true;--debug_dir=DIR"'
            )
        return cases
    file = Path(path)
    if _DUMP_FILE.fullmatch(file.name) and file.is_file():
        dumps = _dumps_by_folder(list(file.parent.iterdir()))[file.parent]
        if base := next((dump for dump in dumps if dump.path == file and dump.stage == _BASE), None):
            return [_pair(base, dumps)]
    return _read_file(path)


def _read_file(path: str) -> list[Case]:
    shown = "stdin" if path == "-" else path
    text = read_text(path)
    if text.lstrip().startswith(("{", "[")):
        return [Case(shown, parse_graph(text, shown))]
    if "ascir.HintGraph(" in text:
        raise TkError(f"{shown} is a Python dump, which has no tiling; give the ascgraph_*_{_BASE}_*.txt beside it")
    graphs = [parse_dump(text, shown)] if is_dump(text) else parse_ascgraphs(text, shown)
    return [Case(shown, graph, from_autofuse=True) for graph in graphs]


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


def _dumps_by_folder(paths: list[Path]) -> dict[Path, list[_Dump]]:
    stages = {stage.lower(): stage for stage in (_ORIGIN, _BASE, _FINAL)}
    folders: dict[Path, list[_Dump]] = defaultdict(list)
    for path in paths:
        if found := _DUMP_FILE.fullmatch(path.name):
            folders[path.parent].append(_Dump(path, int(found[1]), stages[found[2].lower()]))
    return {folder: sorted(dumps, key=lambda dump: dump.sequence) for folder, dumps in folders.items()}


def _pair(base: _Dump, dumps: list[_Dump]) -> Case:
    """Names recur in a folder, so an origin is the last one before its base case, and final graphs come after."""
    group = _TILING.sub("", base.name)
    origins = [
        dump
        for dump in dumps
        if dump.stage == _ORIGIN and dump.sequence < base.sequence and group in (dump.name, dump.name[:_NAME_LIMIT])
    ]
    finals: dict[str, list[_Dump]] = defaultdict(list)
    for dump in dumps:
        if dump.stage == _FINAL and dump.sequence > base.sequence:
            finals[_RANK.sub("", dump.name)].append(dump)
    return Case(
        str(base.path),
        base.graph,
        origins[-1].graph if origins else None,
        from_autofuse=True,
        upstream_templates=tuple(dump.graph for dump in finals[base.name + SUFFIX]),
        upstream_kept_base=bool(finals[base.name]),
    )
