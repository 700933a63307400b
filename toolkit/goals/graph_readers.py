"""Graphs from the user's files, in tk's JSON or in a format that a plugin reads."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from toolkit.errors import TkError, did_you_mean, located
from toolkit.text import input_name, read_text

if TYPE_CHECKING:
    from toolkit.ir import Graph
    from toolkit.workspace.workspace import Workspace


@dataclass(frozen=True)
class GraphFile:
    name: str
    """What messages call it."""
    text: str
    path: str
    """Where it is, for a reader that needs the files beside it; `-` is stdin."""


@dataclass(frozen=True)
class GraphInput:
    """A graph to optimise or generate code for."""

    source: str
    """The name of its file."""
    graph: Graph
    origin: Graph | None = None
    """The graph before tiling, if it is at hand."""


@dataclass(frozen=True)
class GraphReader:
    """A file format for graphs."""

    name: str
    """As it reads in a list of formats, such as `an Autofuse text dump`."""
    read: Callable[[GraphFile], Iterable[GraphInput] | None]
    """None if the file is not in this format. Its errors must name the file."""
    in_folders: tuple[str, ...] = ()
    """Globs for the names of the files to read when the user gives a folder."""
    by_products: tuple[str, ...] = ()
    """Globs for the names of other files that come with those. They are left out of a list that holds both kinds."""
    folder_hint: str = ""
    """How to get such a folder."""


def load_graphs(workspace: Workspace, *paths: str, root: str | os.PathLike[str] = "") -> list[GraphInput]:
    """The graphs in these files and folders, of which each has at least one. Paths start at `root`; `-` is stdin."""
    offered = workspace.plugins.unique("tk_graph_readers", "graph reader", lambda one: one.name, workspace=workspace)
    readers = list(offered.values())
    files = []
    for path in _without_by_products(paths, readers):
        is_folder = path != "-" and os.path.isdir(os.path.join(root, path))
        files += _files_in(path, root, readers) if is_folder else [path]
    inputs = []
    for path in files:
        place, name = path if path == "-" else os.path.join(root, path), input_name(path)
        inputs += _read(workspace, GraphFile(name, read_text(place, shown=name), place), readers)
    for found in inputs:
        with located(found.source):
            _require_declared_axes(found.graph)
    return inputs


def _matches(path: str, globs: Iterable[str]) -> bool:
    return any(fnmatchcase(os.path.basename(path).lower(), glob.lower()) for glob in globs)


def _without_by_products(paths: Sequence[str], readers: Sequence[GraphReader]) -> Sequence[str]:
    for reader in readers:
        if any(_matches(path, reader.in_folders) for path in paths):
            paths = [
                path for path in paths if _matches(path, reader.in_folders) or not _matches(path, reader.by_products)
            ]
    return paths


def _files_in(folder: str, root: str | os.PathLike[str], readers: Sequence[GraphReader]) -> list[str]:
    def refuse(error: OSError) -> None:
        raise TkError(f"cannot read {error.filename}: {error.strerror}")

    top, globs = os.path.join(root, folder), [glob for reader in readers for glob in reader.in_folders]
    files = [
        os.path.join(folder, os.path.relpath(os.path.join(parent, name), top))
        for parent, _, names in sorted(os.walk(top, onerror=refuse))
        for name in sorted(names)
        if _matches(name, globs)
    ]
    if not files:
        wanted = f"holds no base case ({', '.join(globs)})" if globs else "is a folder"
        hints = ["name graph files one by one", *(reader.folder_hint for reader in readers if reader.folder_hint)]
        raise TkError(f"{folder} {wanted}; {', or '.join(hints)}")
    return files


def _read(workspace: Workspace, file: GraphFile, readers: Sequence[GraphReader]) -> list[GraphInput]:
    from toolkit.ir import parse_graph

    if not file.text.lstrip().startswith(("{", "[")):
        for reader in readers:
            with workspace.plugins.blame(workspace.plugins.owner(reader), f"reading {file.name} as {reader.name}"):
                found = reader.read(file)
                inputs = None if found is None else list(found)
            if inputs == []:
                raise TkError(f"{file.name} holds no graph")
            if inputs:
                return inputs
        if not file.name.lower().endswith(".json") and '"nodes"' not in file.text:
            formats = ", ".join(["tk's JSON", *(reader.name for reader in readers)])
            raise TkError(f"{file.name} holds no graph in a format that tk reads: {formats}")
    return [GraphInput(file.name, parse_graph(file.text, file.name))]


def _require_declared_axes(graph: Graph) -> None:
    """A graph with no table of axes declares them in its nodes."""
    declared = {axis.name for axis in graph.axes} or {axis for node in graph.nodes for axis in node.axis}
    for node in graph.nodes:
        for axis in (*node.axis, *node.vectorized_axis):
            if axis not in declared:
                hint = did_you_mean(axis, sorted(declared)[:100]) if declared else "add it to its axis"
                raise TkError(f"node {node.name!r:.80} names the axis {axis!r:.80}, which is not declared; {hint}")
