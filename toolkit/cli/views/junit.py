"""Write results as JUnit XML, in the dialect of Maven's Surefire, which can say that a test is flaky."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from toolkit.cli.views.verdicts import verdict
from toolkit.engine.action import Result
from toolkit.progress import log_tail
from toolkit.text import write_text

_LOG_LINES = 200
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_junit(path: str, results: Sequence[Result], reasons: Mapping[str, str]) -> None:
    """`reasons` names the tests. Any other result is a dependency, and appears only if it failed, as an error."""
    cases = [
        _case(result, reasons.get(result.action.name))
        for result in results
        if result.action.name in reasons or result.status == "failed"
    ]
    kinds = Counter(child.tag for case in cases for child in case)
    totals = {
        "tests": str(len(cases)),
        "failures": str(kinds["failure"]),
        "errors": str(kinds["error"]),
        "time": f"{sum(result.seconds for result in results):.3f}",
    }
    root = Element("testsuites", totals)
    SubElement(root, "testsuite", totals, name="tk test", skipped=str(kinds["skipped"])).extend(cases)
    indent(root)
    text = _NOT_XML.sub("\ufffd", _COLOUR.sub("", tostring(root, encoding="unicode")))
    write_text(path, f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n')


def _case(result: Result, reason: str | None) -> Element:
    action, outcome = result.action, verdict(result)
    group = action.labels.get("op") or action.labels.get("target") or "tk"
    case = Element("testcase", classname=group, name=action.name, time=f"{result.seconds:.3f}")
    output = log_tail(result.log, _LOG_LINES) if result.log else ""
    if outcome == "failed":
        SubElement(case, "error" if reason is None else "failure", message=result.error).text = output
    elif outcome == "flaky":
        message = f"passed only at attempt {result.attempts}"
        SubElement(SubElement(case, "flakyFailure", message=message, type="flaky"), "stackTrace").text = output
    elif not result.ok:
        SubElement(case, "skipped", message=result.error)
    lines = [outcome, reason and f"selected by: {reason}", result.log and f"log: {result.log}"]
    SubElement(case, "system-out").text = "\n".join(filter(None, lines))
    return case
