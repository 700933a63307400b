"""Draw a graph in layers, as SVG. A report must open anywhere, so this needs neither Graphviz nor scripts."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from html import escape
from itertools import pairwise
from statistics import fmean

from rich.cells import cell_len, set_cell_size

from ascir_opt.analysis.result import Candidate
from ascir_opt.views.wording import node_lines
from toolkit.ir import Node

MAX_NODES = 300

_CELL, _LINE, _BOX_HEIGHT, _LAYER_HEIGHT, _GAP, _MARGIN = 6.7, 15, 56, 88, 20, 8
_MOST_CELLS = 46
_COLOURS = 3
"""How many page.css has for vector functions."""


@dataclass(eq=False)
class _Slot:
    """A node's box or, with no node, the place where a long edge crosses a layer."""

    layer: int
    node: Node | None = None
    width: float = 0
    x: float = 0
    above: list[_Slot] = field(default_factory=list)
    below: list[_Slot] = field(default_factory=list)

    @property
    def top(self) -> int:
        return _MARGIN + self.layer * _LAYER_HEIGHT


def draw(candidate: Candidate) -> str:
    boxes, edges = _slots(candidate)
    slots = list(dict.fromkeys([*boxes, *(slot for path in edges.values() for slot in path)]))
    _place(slots)
    width = max(slot.x + slot.width / 2 for slot in slots) + _MARGIN
    height = max(slot.top for slot in slots) + _BOX_HEIGHT + _MARGIN
    marks = {ends: ("cut", f"{cut.rule}: {cut.why}") for ends, cut in candidate.partition.cuts.items()}
    marks |= {(conflict.producer, conflict.consumer): ("conflict", str(conflict)) for conflict in candidate.conflicts}
    shapes = [_edge(edges[ends], *marks.get(ends, ())) for ends in sorted(edges, key=marks.__contains__)]
    shapes += [_box(slot, slot.node, candidate) for slot in boxes if slot.node]
    size = f'width="{width:.0f}" viewBox="0 0 {width:.0f} {height}" style="min-width:{width * 0.7:.0f}px"'
    return f'<svg {size} role="img" aria-label="{escape(candidate.graph.name)}">{"".join(shapes)}</svg>'


def _slots(candidate: Candidate) -> tuple[list[_Slot], dict[tuple[str, str], list[_Slot]]]:
    """Each node stands just above its first consumer."""
    graph = candidate.graph
    order = graph.in_dependency_order()
    heights: dict[str, int] = {}
    for node in reversed(order):
        heights[node.name] = max((heights[consumer.name] + 1 for consumer in graph.consumers[node.name]), default=0)
    tallest = max(heights.values())
    boxes = {
        n.name: _Slot(tallest - heights[n.name], n, max(map(cell_len, _lines(n, candidate))) * _CELL + 20)
        for n in order
    }
    trunks = {name: [box] for name, box in boxes.items()}  # The long edges of one producer run together.
    edges = {}
    for node in order:
        for name in dict.fromkeys(node.inputs):
            trunk, length = trunks[name], boxes[node.name].layer - boxes[name].layer
            while len(trunk) < length:
                trunk.append(_Slot(trunk[-1].layer + 1))
                _link(*trunk[-2:])
            _link(trunk[length - 1], boxes[node.name])
            edges[name, node.name] = [*trunk[:length], boxes[node.name]]
    return list(boxes.values()), edges


def _link(upper: _Slot, lower: _Slot) -> None:
    upper.below.append(lower)
    lower.above.append(upper)


def _place(slots: list[_Slot]) -> None:
    """Sweep down and up, pulling each slot towards its neighbours in the layer before."""
    by_layer: dict[int, list[_Slot]] = defaultdict(list)
    for slot in slots:
        by_layer[slot.layer].append(slot)
    layers = [by_layer[index] for index in sorted(by_layer)]
    for downwards in (True, False, True, False):
        for layer in layers if downwards else reversed(layers):
            wanted = {s: fmean(n.x for n in (s.above if downwards else s.below) or [s]) for s in layer}
            layer.sort(key=wanted.__getitem__)
            layer[0].x = wanted[layer[0]]
            for left, slot in pairwise(layer):
                slot.x = max(wanted[slot], left.x + (left.width + slot.width) / 2 + _GAP)
            drift = fmean(slot.x - wanted[slot] for slot in layer)
            for slot in layer:
                slot.x -= drift
    edge = min(slot.x - slot.width / 2 for slot in slots)
    for slot in slots:
        slot.x += _MARGIN - edge


def _edge(path: list[_Slot], mark: str = "", why: str = "") -> str:
    steps = [f"M{path[0].x:.0f} {path[0].top}"]
    for upper, lower in pairwise(path):
        start, end = upper.top + _BOX_HEIGHT, lower.top - 7
        middle = (start + end) // 2
        steps.append(f"V{start}C{upper.x:.0f} {middle} {lower.x:.0f} {middle} {lower.x:.0f} {end}")
    tip = f"M{path[-1].x:.0f} {path[-1].top}l-4 -7h8z"
    opening = f'<g class="edge {mark}"><title>{escape(why)}</title>' if mark else '<g class="edge">'
    return f'{opening}<path d="{"".join(steps)}"/><path class="tip" d="{tip}"/></g>'


def _box(slot: _Slot, node: Node, candidate: Candidate) -> str:
    lines, change, parts = _lines(node, candidate), candidate.change(node), candidate.partition
    first = slot.top + (_BOX_HEIGHT - _LINE * (len(lines) - 1)) / 2 + 4
    texts = (f'<text x="{slot.x:.0f}" y="{first + i * _LINE:.0f}">{escape(t)}</text>' for i, t in enumerate(lines))
    frame = f'x="{slot.x - slot.width / 2:.0f}" y="{slot.top}" width="{slot.width:.0f}" height="{_BOX_HEIGHT}" rx="6"'
    why = parts.outside[node.name].why if node.name in parts.outside else ""
    title = escape("\n".join(filter(None, [*node_lines(node, candidate), change, why])))
    function = f" function{parts.function_of[node.name] % _COLOURS}" if node.name in parts.function_of else ""
    return f'<g class="node {change}{function}"><title>{title}</title><rect {frame}/>{"".join(texts)}</g>'


def _lines(node: Node, candidate: Candidate) -> list[str]:
    lines = node_lines(node, candidate)
    return [line if cell_len(line) <= _MOST_CELLS else set_cell_size(line, _MOST_CELLS - 1) + "…" for line in lines]
