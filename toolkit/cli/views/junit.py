"""Write results as JUnit XML, in the dialect of Maven's Surefire, which can say that a test is flaky."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from toolkit.engine.action import Result
from toolkit.goals.cases import Case
from toolkit.goals.verdicts import TestResult
from toolkit.progress import log_tail
from toolkit.text import without_colour, write_text

_LOG_LINES = 200
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_junit(path: str, tests: Sequence[TestResult], broken: Sequence[Result]) -> None:
    """A test with cases is a suite of its own. The others, and `broken` dependencies, are the cases of `tk test`."""
    plain = [tested for tested in tests if not tested.cases]
    entries = [*(_whole(result, "error") for result in broken), *map(_test, plain)]
    seconds = sum(result.seconds for result in (*broken, *(tested.result for tested in plain)))
    suites = [_suite("tk test", entries, seconds)] if entries or not tests else []
    for tested in (tested for tested in tests if tested.cases):
        cases = tested.cases or ()
        entries = [_case(case, tested.result) for case in cases]
        if tested.verdict in ("failed", "flaky") and not any(case.is_bad for case in cases):
            entries.append(_test(tested))  # No case shows what went wrong.
        suites.append(_suite(tested.name, entries, tested.result.seconds))
        SubElement(suites[-1], "system-out").text = _about(tested)

    totals = {key: str(sum(int(suite.attrib[key]) for suite in suites)) for key in ("tests", "failures", "errors")}
    root = Element("testsuites", totals, time=f"{sum(float(suite.attrib['time']) for suite in suites):.3f}")
    root.extend(suites)
    indent(root)
    text = _NOT_XML.sub("\ufffd", without_colour(tostring(root, encoding="unicode")))
    write_text(path, f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n')


def _suite(name: str, entries: Sequence[Element], seconds: float) -> Element:
    kinds = Counter(child.tag for entry in entries for child in entry)
    counts = {"failures": str(kinds["failure"]), "errors": str(kinds["error"]), "skipped": str(kinds["skipped"])}
    suite = Element("testsuite", counts, name=name, tests=str(len(entries)), time=f"{seconds:.3f}")
    suite.extend(entries)
    return suite


def _case(case: Case, result: Result) -> Element:
    entry = Element("testcase", classname=case.suite, name=case.name, time=f"{case.seconds:.3f}")
    if case.is_bad:
        tag = "failure" if case.outcome == "failed" else "error"
        SubElement(entry, tag, message=case.message or case.outcome).text = case.output or _tail(result)
    elif case.outcome == "skipped":
        SubElement(entry, "skipped", message=case.message)
    return entry


def _test(tested: TestResult) -> Element:
    result = tested.result
    entry = _whole(result, "failure")
    if tested.verdict == "flaky":
        flaky = SubElement(entry, "flakyFailure", message=f"passed only at attempt {result.attempts}", type="flaky")
        SubElement(flaky, "stackTrace").text = _tail(result)
    elif result.status == "skipped" or (tested.verdict == "empty" and result.ok):
        SubElement(entry, "skipped", message=result.error or "it ran no test case")
    SubElement(entry, "system-out").text = _about(tested)
    return entry


def _whole(result: Result, failure_tag: str) -> Element:
    action = result.action
    group = action.labels.get("op") or action.labels.get("target") or "tk"
    entry = Element("testcase", classname=group, name=action.name, time=f"{result.seconds:.3f}")
    if result.status == "failed":
        SubElement(entry, failure_tag, message=result.error).text = _tail(result)
    return entry


def _about(tested: TestResult) -> str:
    reason, log = tested.test.reason, tested.result.log
    return "\n".join(filter(None, [tested.verdict, reason and f"selected by: {reason}", log and f"log: {log}"]))


def _tail(result: Result) -> str:
    return log_tail(result.log, _LOG_LINES) if result.log else ""
