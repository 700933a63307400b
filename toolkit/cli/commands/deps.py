"""`tk deps`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from toolkit.commands import Report
from toolkit.logs import log
from toolkit.workspace.targets import Target
from toolkit.workspace.workspace import Workspace

Edges = dict[str, list[str]]


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("specs", nargs="*", metavar="SPEC", help="::, dir::, dir:name, a file or an op; by default all")
    add("--dependents", action="store_true", help="show what depends on them instead")
    add("--transitive", action="store_true", help="follow the edges all the way")
    add("--dot", action="store_true", help="print the whole graph around them, for Graphviz")


def run(workspace: Workspace, options: Namespace) -> Report:
    selection = workspace.select(options.specs or ["::"])
    edges = _edges(workspace)
    if options.dependents:
        edges = _reversed(edges)
    roots = [target.address for target in selection.targets] + [op.id for op in selection.ops if not op.address]

    reached = list(dict.fromkeys(roots))
    seen = set(reached)
    for node in reached if options.transitive or options.dot else ():
        reached += [other for other in edges.get(node, ()) if other not in seen]
        seen.update(edges.get(node, ()))
    graph = {node: edges.get(node, []) for node in reached}
    found = sorted({other for others in graph.values() for other in others})
    key = "dependents" if options.dependents else "dependencies"
    if not found and not options.dot:
        log.info(f"no {key}")
    text = _dot(_reversed(graph) if options.dependents else graph) if options.dot else "\n".join(found)
    return Report(text, {key: found, "graph": graph})


def _edges(workspace: Workspace) -> Edges:
    """Between targets, declared or inferred, and between the ops that plugins discovered."""

    def addresses(targets: list[Target]) -> list[str]:
        return [target.address for target in targets]

    graph = workspace.targets
    graph.closure(graph)  # Refuses a cycle.
    edges = {target.address: addresses(graph.dependencies(target)) for target in graph}
    for answer in workspace.plugins.call("tk_inferred_dependencies", workspace=workspace):
        edges |= {address: list(dict.fromkeys([*edges.get(address, ()), *more])) for address, more in answer.items()}
    return edges | {op.id: list(op.dependencies) for op in workspace.ops.values() if not op.address}


def _reversed(edges: Edges) -> Edges:
    turned: Edges = {node: [] for node in edges}
    for node, others in edges.items():
        for other in others:
            turned.setdefault(other, []).append(node)
    return turned


def _dot(edges: Edges) -> str:
    def quoted(name: str) -> str:
        return '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'

    lines = [f"  {quoted(node)};" for node in edges]
    lines += [f"  {quoted(node)} -> {quoted(other)};" for node, others in edges.items() for other in others]
    return "\n".join(["digraph deps {", "  rankdir=LR;", "  node [shape=box];", *lines, "}"])
