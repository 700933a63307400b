"""Judge a test by its exit status and its cases together: a pass means that cases ran, and that none failed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from toolkit.errors import TkError
from toolkit.goals.cases import Case, read_cases
from toolkit.text import plural

if TYPE_CHECKING:
    from toolkit import Action, Result, Test

VERDICTS = ("would run", "passed", "cached", "flaky", "empty", "failed", "skipped", "not run")


@dataclass(frozen=True)
class TestResult:
    __test__ = False

    test: Test
    result: Result
    cases: Sequence[Case] | None = None
    """None if the test does not report its cases."""

    @property
    def name(self) -> str:
        return self.result.action.name

    @property
    def verdict(self) -> str:
        """One of `VERDICTS`."""
        result = self.result
        if self.test.not_run:
            return "not run"
        if result.would_run:
            return "would run"
        if self.cases == [] and result.status != "cached" and (result.ok or result.exit_code == 0):
            return "empty"
        if result.status == "built":
            return "flaky" if result.attempts > 1 else "passed"
        return result.status


def count_cases(cases: Sequence[Case]) -> dict[str, int]:
    counts = Counter[str](case.outcome for case in cases)
    return {word: counts[word] for word in ("passed", "failed", "crashed", "timed out", "skipped") if counts[word]}


class Judge:
    """Reads each test's cases as soon as it ends, before the engine may cache it."""

    def __init__(self, *, allow_empty: bool) -> None:
        self._allow_empty = allow_empty
        self._cases: dict[str, list[Case] | None] = {}

    def action(self, test: Test) -> Action:
        """The test's action, with the check of its cases after the plugin's own."""
        if not (test.action.reports or test.gtest):
            return test.action
        own = test.action.inspect or (lambda result: result)
        return replace(test.action, inspect=lambda result: self._inspect(test, own(result)))

    def result(self, test: Test, result: Result) -> TestResult:
        return TestResult(test, result, self._cases.get(test.action.name) if result.status != "skipped" else None)

    def _inspect(self, test: Test, result: Result) -> Result:
        name = test.action.name
        self._cases[name] = None
        try:
            self._cases[name] = cases = _cases_of(test, result)
        except TkError as error:
            return replace(result, status="failed", error=result.error or str(error))
        if cases is None or not result.ok:
            return result
        if bad := sum(case.is_bad for case in cases):
            return replace(result, status="failed", error=f"it exited 0, but {plural(bad, 'case')} did not pass")
        if not cases and not (self._allow_empty or test.allow_empty or test.may_be_empty):
            return replace(result, status="failed", error="it exited 0, but ran no test case")
        return result if any(case.outcome == "passed" for case in cases) else replace(result, cacheable=False)


def _cases_of(test: Test, result: Result) -> list[Case] | None:
    files = [f"{result.action.dest}/{path}" for path in sorted(result.outputs) if path.endswith(".xml")]
    if not (test.gtest and result.log):
        return read_cases(files)
    with open(result.log, encoding="utf-8", errors="replace") as log:
        cases = read_cases(files, log) or []
    if result.exit_code is None and (unfinished := [case for case in cases if case.outcome == "crashed"]):
        # tk's own time limit ended it: in one case, and before any that were only listed.
        return [case._replace(outcome="timed out") if case in unfinished else case for case in cases]
    return cases
