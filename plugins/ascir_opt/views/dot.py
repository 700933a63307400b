"""The graphs in Graphviz's language, with changed nodes and conflicts marked."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ascir_opt.analysis.study import Study, Version
from ascir_opt.views.wording import label, node_lines

_STYLES = {"": "", "added": ', fillcolor="#d3f2dc", penwidth=2', "changed": ', fillcolor="#fdeec2"'}
_CONFLICT = 'color="#c62828", fontcolor="#c62828", penwidth=2.5, style=dashed'


def render_dot(studies: Sequence[Study]) -> str:
    lines = [
        "digraph optimise {",
        '  graph [fontname="sans-serif"];',
        '  node [shape=box, style="rounded,filled", fillcolor=white, fontname="sans-serif", fontsize=10];',
        '  edge [fontname="sans-serif", fontsize=10];',
    ]
    versions = [(study, version) for study in studies for version in study.versions]
    for index, (study, version) in enumerate(versions):
        lines += [f"  subgraph cluster_{index} {{", f"    label={_quote(version.graph.name, label(study, version))};"]
        lines += [*(f"    {statement};" for statement in _statements(version, f"g{index}")), "  }"]
    return "\n".join([*lines, "}", ""])


def _statements(version: Version, prefix: str) -> Iterator[str]:
    ids = {node.name: f"{prefix}_{index}" for index, node in enumerate(version.graph.nodes)}
    conflicts = {(conflict.producer, conflict.consumer): conflict for conflict in version.conflicts}
    for node in version.graph.nodes:
        yield f"{ids[node.name]} [label={_quote(*node_lines(node))}{_STYLES[version.change(node)]}]"
        for name in node.inputs:
            conflict = conflicts.get((name, node.name))
            style = f" [label={_quote(*conflict.sides)}, {_CONFLICT}]" if conflict else ""
            yield f"{ids[name]} -> {ids[node.name]}{style}"


def _quote(*lines: str) -> str:
    escaped = (line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines)
    return '"' + "\\n".join(escaped) + '"'
