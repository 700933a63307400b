"""Read the cases that a test ran: from JUnit or googletest XML, and from googletest's own output."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

from toolkit.errors import TkError
from toolkit.text import read_text, without_colour

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

Outcome = Literal["passed", "failed", "crashed", "timed out", "skipped"]

_LARGEST_REPORT = 256 << 20
_SECONDS = re.compile(r"\d{1,9}(?:\.\d*)?(?:e-\d+)?")
_GTEST_LINE = re.compile(
    r"\[ +(?P<word>RUN|OK|FAILED|SKIPPED) +\] (?P<name>[^\s.]+\.[^\s,]+)(?:.*\((?P<ms>\d{1,12}) ms\))?"
    r"|TIMEOUT \(\w*\): (?P<late>\S+)"  # From a runner that gives each case a process and a time limit.
    r"|^\[tk\] .* follows?$"  # Such as another attempt.
)
_GTEST_OUTCOMES: dict[str, Outcome] = {"RUN": "crashed", "OK": "passed", "FAILED": "failed", "SKIPPED": "skipped"}


class Case(NamedTuple):
    suite: str
    name: str
    outcome: Outcome
    seconds: float = 0.0
    message: str = ""
    output: str = ""

    @property
    def id(self) -> str:
        return f"{self.suite}.{self.name}" if self.suite else self.name

    @property
    def is_bad(self) -> bool:
        return self.outcome not in ("passed", "skipped")


def read_cases(files: Iterable[str], gtest_log: Iterable[str] = ()) -> list[Case] | None:
    """None if no file is a report of tests and the log shows no case.

    A program that crashes writes no XML, so the lines of its log stand in.
    """
    cases: list[Case] = []
    listed: list[Case] = []
    reports = list(filter(None, map(_suites_in, files)))
    for suite in (suite for suites in reports for suite in suites):
        for element in suite.iterfind("testcase"):
            # `--gtest_list_tests` writes the cases too, but with no result.
            has_run = len(element) or {"status", "time", "classname"} & element.attrib.keys() or not element.get("line")
            (cases if has_run else listed).append(_case(element, suite.get("name", "")))
    known = {case.id for case in cases}
    missing = {case.id: case._replace(outcome="skipped" if "DISABLED_" in case.id else "crashed") for case in listed}
    missing |= {case.id: case for case in _logged(gtest_log)}
    cases += [case for case in missing.values() if case.id not in known]
    return cases if cases or reports else None


def _suites_in(file: str) -> list[Element]:
    from xml.etree import ElementTree

    text = read_text(file, limit=_LARGEST_REPORT, errors="replace")
    if "<testsuite" not in text[:4096]:
        return []
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise TkError(f"its report {file} is not valid XML: {error}") from None
    return [root, *root.iterfind(".//testsuite")]


def _case(element: Element, suite: str) -> Case:
    seconds = float(time) if _SECONDS.fullmatch(time := element.get("time", "")) else 0.0
    case = Case(element.get("classname", suite), element.get("name", ""), "passed", seconds)
    if problems := [child for child in element if child.tag in ("failure", "error")]:
        output = "\n".join(problem.text or "" for problem in problems)
        return case._replace(outcome="failed", message=problems[0].get("message", ""), output=output)
    skipped = element.find("skipped")
    if skipped is not None or element.get("status") == "notrun" or element.get("result") == "skipped":
        return case._replace(outcome="skipped", message="" if skipped is None else skipped.get("message", ""))
    return case


def _logged(lines: Iterable[str]) -> Iterator[Case]:
    cases: dict[str, tuple[Outcome, float]] = {}
    for found in filter(None, map(_GTEST_LINE.search, map(without_colour, lines))):
        if found["late"] in cases:
            cases[found["late"]] = "timed out", 0.0
        elif found["word"] == "RUN" or (found["ms"] and found["name"] in cases):
            cases[found["name"]] = _GTEST_OUTCOMES[found["word"]], int(found["ms"] or 0) / 1000
        elif not (found["word"] or found["late"]):  # Only the last part counts.
            cases.clear()
    for name, (outcome, seconds) in cases.items():
        suite, _, case = name.partition(".")
        yield Case(suite, case, outcome, seconds)
