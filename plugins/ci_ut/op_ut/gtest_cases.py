"""The cases of a call, from googletest's output and XML, in parts that can be handed to one op each."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

_MARK = re.compile(r"\[ +(RUN|OK|FAILED|SKIPPED) +\] (?:\x1b\[m)?([\w/]+)\.([\w/]+)")


@dataclass
class GtestCase:
    suite: str
    name: str
    file: str = ""
    ending: str = "OK"
    """googletest's last word on it. `RUN` means that it never ended."""
    lines: list[str] = field(default_factory=list)
    elements: list[Element] = field(default_factory=list)


def read_gtest_cases(output: str, xml_folder: Path | None = None) -> list[GtestCase]:
    """A program that crashes writes no XML."""
    cases: dict[tuple[str, str], GtestCase] = {}
    running = None
    for line in output.split("\n"):
        if (mark := _MARK.search(line)) and mark[1] == "RUN":
            running = cases.setdefault((mark[2], mark[3]), GtestCase(mark[2], mark[3]))
        if running:
            running.lines.append(line)
            running.ending = mark[1] if mark else running.ending
            running = running if running.ending == "RUN" else None
    for suite, element in _elements(xml_folder) if xml_folder else ():
        name = element.get("name", "")
        case = cases.setdefault((suite, name), GtestCase(suite, name))
        case.elements.append(element)
        case.file = element.get("file", "")
        if element.find("failure") is not None or element.find("error") is not None:
            case.ending = "FAILED"
    return list(cases.values())


def as_xml(cases: Iterable[GtestCase]) -> bytes:
    """A cached pass has no log, so the passes that only the log shows are written too."""
    report = Element("testsuites")
    for case in cases:
        suite = ElementTree.SubElement(report, "testsuite", name=case.suite)
        suite.extend(case.elements)
        if not case.elements and case.ending in ("OK", "SKIPPED"):
            result = "completed" if case.ending == "OK" else "skipped"
            ElementTree.SubElement(suite, "testcase", name=case.name, result=result)
    return ElementTree.tostring(report, encoding="unicode").encode()


def _elements(folder: Path) -> Iterator[tuple[str, Element]]:
    for path in sorted(folder.glob("*.xml")):
        with suppress(ElementTree.ParseError):  # Its cases are then known by the log, or their op runs alone.
            for suite in ElementTree.fromstring(path.read_text("utf-8", "replace")).iter("testsuite"):
                yield from ((case.get("classname", suite.get("name", "")), case) for case in suite.iterfind("testcase"))
