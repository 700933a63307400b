"""The graphs in Graphviz's language, with changed nodes, conflicts and vector functions marked."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ascir_opt.analysis.result import Analysis, Candidate
from ascir_opt.views.wording import label, node_lines

_STYLES = {"": "", "added": ', fillcolor="#d3f2dc", penwidth=2', "changed": ', fillcolor="#fdeec2"'}
_FUNCTION = 'style="rounded,filled"; fillcolor="#ddecff"'
_CONFLICT = 'color="#c62828", fontcolor="#c62828", penwidth=2.5, style=dashed'


def render_dot(analyses: Sequence[Analysis]) -> str:
    lines = [
        "digraph optimise {",
        '  graph [fontname="sans-serif"];',
        '  node [shape=box, style="rounded,filled", fillcolor=white, fontname="sans-serif", fontsize=10];',
        '  edge [fontname="sans-serif", fontsize=10];',
    ]
    candidates = [(analysis, candidate) for analysis in analyses for candidate in analysis.candidates]
    for index, (analysis, candidate) in enumerate(candidates):
        lines += [
            f"  subgraph cluster_{index} {{",
            f"    label={_quote(candidate.graph.name, label(analysis, candidate))};",
        ]
        lines += [*(f"    {statement};" for statement in _statements(candidate, f"g{index}")), "  }"]
    return "\n".join([*lines, "}", ""])


def _statements(candidate: Candidate, prefix: str) -> Iterator[str]:
    ids = {node.name: f"{prefix}_{index}" for index, node in enumerate(candidate.graph.nodes)}
    conflicts = {(conflict.producer, conflict.consumer): conflict for conflict in candidate.conflicts}
    parts = candidate.partition
    for node in candidate.graph.nodes:
        yield f"{ids[node.name]} [label={_quote(*node_lines(node, candidate))}{_STYLES[candidate.change(node)]}]"
        for name in node.inputs:
            style = ""
            if conflict := conflicts.get((name, node.name)):
                style = f" [label={_quote(*conflict.sides)}, {_CONFLICT}]"
            elif cut := parts.cuts.get((name, node.name)):
                style = f" [label={_quote(cut.rule)}, style=dotted]"
            yield f"{ids[name]} -> {ids[node.name]}{style}"
    for index, names in enumerate(parts.functions):
        members = " ".join(ids[name] for name in names)
        yield f'subgraph cluster_{prefix}_{index} {{ label="vector function {index}"; {_FUNCTION}; {members} }}'


def _quote(*lines: str) -> str:
    escaped = (line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines)
    return '"' + "\\n".join(escaped) + '"'
