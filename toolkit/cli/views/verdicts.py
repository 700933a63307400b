"""How each test came out, in words for the summary and in JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from toolkit.cli.views.summary import result_json
from toolkit.engine.action import Result
from toolkit.goals.cases import Case
from toolkit.goals.verdicts import VERDICTS, TestResult, count_cases
from toolkit.progress import shown
from toolkit.text import format_table, plural

_WIDTH = 120
_MOST_CASES_NAMED = 20


def test_json(tested: TestResult) -> dict[str, object]:
    result = tested.result
    entry = {"name": tested.name, **result_json(result), "verdict": tested.verdict}
    entry |= {"reason": tested.test.reason, "attempts": result.attempts}
    if tested.cases is not None:
        entry["cases"] = count_cases(tested.cases)
        entry["failed_cases"] = [{"name": case.id, "outcome": case.outcome} for case in tested.cases if case.is_bad]
    return entry


def table(tests: Sequence[TestResult]) -> str:
    """A row for each test that can run. Reasons that do not fit beside the names go below, one step a line."""
    tests = [tested for tested in tests if not tested.test.not_run]
    rows = [(t.verdict, t.name + (f": {case_tally(t.cases)}" if t.cases else ""), t.test.reason) for t in tests]
    text = format_table((), rows)
    if all(len(line) <= _WIDTH for line in text.splitlines()):
        return text
    width = max(len(word) for word, _, _ in rows) + 2
    below = "\n" + " " * (width + 2)
    return "\n".join(
        f"{word:<{width}}{name}{below}{reason.replace(' -> ', f'{below}-> ')}".rstrip() for word, name, reason in rows
    )


def failure(result: Result, word: str = "failed") -> str:
    tries = f", after {result.attempts} attempts" if result.attempts > 1 else ""
    return f"{word}: {result.action.name}: {result.error}{tries}{_log(result)}"


def trouble(tested: TestResult) -> Iterator[str]:
    """What the reader must know about a test that did not simply pass."""
    result, cases = tested.result, tested.cases or ()
    if tested.verdict == "empty":
        fix = "" if result.ok else "; --allow-empty accepts that"
        yield f"empty: {tested.name}: it exited 0, but ran no test case{fix}{_log(result)}"
    elif result.status == "failed":
        yield failure(result)
    elif tested.verdict == "flaky":
        yield f"flaky: {tested.name}: passed only at attempt {result.attempts}{_log(result)}"
    elif cases and all(case.outcome == "skipped" for case in cases):
        yield f"{tested.name}: every case was skipped, so this pass is not cached"
    bad = [case for case in cases if case.is_bad]
    yield from (f"  {case.outcome}: {case.id}" for case in bad[:_MOST_CASES_NAMED])
    if bad[_MOST_CASES_NAMED:]:
        yield f"  and {len(bad) - _MOST_CASES_NAMED} more"


def not_run(tests: Sequence[TestResult], *, with_names: bool) -> Iterator[str]:
    """A line for each reason."""
    names: dict[str, list[str]] = {}
    for tested in (tested for tested in tests if tested.test.not_run):
        names.setdefault(tested.test.not_run, []).append(tested.name)
    for reason, some in names.items():
        yield f"{len(some)} not run: {reason}"
        yield from (f"  {name}" for name in some if with_names)


def tally(tests: Sequence[TestResult]) -> str:
    counts = Counter(verdict for tested in tests for verdict in _verdicts(tested))
    text = f"{plural(counts.total(), 'test')}: " + ", ".join(f"{counts[w]} {w}" for w in VERDICTS if counts[w])
    cases = [case for tested in tests for case in tested.cases or ()]
    return f"{text}; {plural(len(cases), 'case')}: {case_tally(cases)}" if cases else text


def _verdicts(tested: TestResult) -> list[str]:
    """One for each of its files. If a case has failed, a file of which all cases are good has still passed."""
    files, cases = tested.test.files, tested.cases or ()
    if not any(case.is_bad for case in cases):
        return [tested.verdict] * (len(files) or 1)
    modules = {(case.suite or case.name, case.is_bad) for case in cases}
    good, bad = ({_file_of(module, files) for module, is_bad in modules if is_bad == wanted} for wanted in (0, 1))
    return ["passed" if file in good and file not in bad else tested.verdict for file in files] or [tested.verdict]


def _file_of(module: str, files: Sequence[str]) -> str | None:
    """pytest names a module by its path from pytest's own root. So take the file that shares most of that path."""

    def match(file: str) -> tuple[int, int]:
        parts = file.removesuffix(".py").split("/")
        return sum(f".{'.'.join(parts[start:])}." in f".{module}." for start in range(len(parts))), -len(parts)

    return max((f for f in files if f".{f.rpartition('/')[2][:-3]}." in f".{module}."), key=match, default=None)


def case_tally(cases: Sequence[Case]) -> str:
    return ", ".join(f"{count} {word}" for word, count in count_cases(cases).items())


def _log(result: Result) -> str:
    return f"; log: {shown(result.log)}" if result.log else ""
