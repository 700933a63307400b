"""Base cases from files and dump folders, each paired with what else the folder holds about it."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable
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
        tree = sorted(os.walk(path, onerror=_refuse_unreadable))
        folders = [_Folder(Path(parent, name) for name in names) for parent, _, names in tree]
        cases = [folder.case(base) for folder in folders for base in folder.bases]
        if not cases:
            raise TkError(
                f"{path} holds no base case (ascgraph_*_{_BASE}_*.txt); name graph files one by one, or have Autofuse"
                ' dump with AUTOFUSE_DFX_FLAGS="--codegen_compile_debug=true;--debug_dir=DIR"'
            )
        return cases
    file = Path(path)
    if _DUMP_FILE.fullmatch(file.name) and _BASE in file.name:
        folder = _Folder(file.parent.glob("*"))
        return [folder.case(base) for base in folder.bases if base.path == file] or _read_file(path)
    return _read_file(path)


def _refuse_unreadable(error: OSError) -> None:
    raise TkError(f"cannot read {error.filename}: {error.strerror}")


def _read_file(path: str) -> list[Case]:
    shown = "stdin" if path == "-" else path
    text = read_text(path)
    if text.lstrip().startswith(("{", "[")) or '"nodes":' in text:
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


class _Folder:
    """The dumps of one fused graph. Only those that a base case needs are parsed."""

    def __init__(self, paths: Iterable[Path]) -> None:
        found = ((path, _DUMP_FILE.fullmatch(path.name)) for path in paths)
        dumps = [_Dump(path, int(name[1]), name[2].lower()) for path, name in found if name]
        self.bases: list[_Dump] = []
        self._origins: dict[str, list[_Dump]] = defaultdict(list)
        self._finals: dict[str, list[_Dump]] = defaultdict(list)
        for dump in sorted(dumps, key=lambda dump: (dump.sequence, dump.path)):
            if dump.stage == _BASE.lower():
                self.bases.append(dump)
            elif dump.stage == _FINAL.lower():
                self._finals[_RANK.sub("", dump.name)].append(dump)
            else:
                for name in {dump.name, dump.name[:_NAME_LIMIT]}:
                    self._origins[name].append(dump)

    def case(self, base: _Dump) -> Case:
        """Names recur in a folder, so an origin is the last one before its base case, and final graphs come after."""
        origins = [dump for dump in self._origins[_TILING.sub("", base.name)] if dump.sequence < base.sequence]
        templates = [dump for dump in self._finals[base.name + SUFFIX] if dump.sequence > base.sequence]
        return Case(
            str(base.path),
            base.graph,
            origins[-1].graph if origins else None,
            from_autofuse=True,
            upstream_templates=tuple(dump.graph for dump in templates),
            upstream_kept_base=any(dump.sequence > base.sequence for dump in self._finals[base.name]),
        )
