"""An SVG picture that is drawn from the top down."""

from __future__ import annotations

import math
import textwrap
from xml.etree.ElementTree import Element, SubElement, indent, tostring

WIDTH, MARGIN, LINE = 960, 24, 20
INK, FAINT_INK, GRID = "#1f2328", "#59636e", "#dfe3e8"
_LETTERS_A_LINE = 120


class Picture:
    def __init__(self, title: str) -> None:
        self.y = MARGIN
        """Where the next thing goes."""
        self._root = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "font-family": "sans-serif"})
        self._root.set("font-size", "13")
        self.add("title", title)
        self.add("rect", width="100%", height="100%", fill="white")

    def add(self, tag: str, text: str | None = None, *, tooltip: str = "", **attributes: str | float) -> None:
        element = SubElement(self._root, tag)
        element.text = text
        for name, value in attributes.items():
            element.set(name.replace("_", "-"), f"{value:.1f}" if isinstance(value, float) else str(value))
        if tooltip:
            SubElement(element, "title").text = tooltip

    def label(self, text: str, x: float, y: float, anchor: str = "middle", colour: str = FAINT_INK) -> None:
        self.add("text", text, x=x, y=y, fill=colour, font_size=11, text_anchor=anchor)

    def paragraph(self, text: str, colour: str = INK, weight: str = "normal") -> None:
        for line in textwrap.wrap(text, _LETTERS_A_LINE):
            self.add("text", line, x=MARGIN, y=self.y + 12, fill=colour, font_weight=weight)
            self.y += LINE

    def finish(self) -> str:
        height = self.y + MARGIN // 2
        self._root.attrib |= {"width": str(WIDTH), "height": str(height), "viewBox": f"0 0 {WIDTH} {height}"}
        indent(self._root)
        return tostring(self._root, encoding="unicode") + "\n"


def tick_step(span: float, most_ticks: int) -> float:
    """A round distance between the ticks of an axis."""
    decade: float = 10 ** math.floor(math.log10(span / most_ticks))
    return next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= span / most_ticks)
