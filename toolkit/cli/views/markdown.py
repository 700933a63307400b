"""A test run as Markdown, for a pull request or a CI job's page: what failed, what ran, and why."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from toolkit.cli.views.verdicts import case_tally
from toolkit.engine.action import Result
from toolkit.goals.cases import Case
from toolkit.goals.verdicts import TestResult
from toolkit.progress import log_tail
from toolkit.text import without_colour

MARK = "<!-- tk test -->"
"""It opens every summary, so that a bot can find its earlier comment."""

_MOST_CHARACTERS = 60_000  # GitHub refuses a comment above 65,536.
_LOG_LINES, _LOG_CHARACTERS, _MOST_CASES = 20, 3000, 20


def render(summary: str, tests: Sequence[TestResult], broken: Sequence[Result], notes: Sequence[str], ok: bool) -> str:
    parts = [f"{MARK}\n### tk test {'passed' if ok else 'failed'}\n\n{_text(summary)}\n"]
    parts += ["".join(_failure(result, ())) for result in broken]
    parts += ["".join(_failure(t.result, t.cases or ())) for t in tests if t.result.status == "failed"]
    parts += ["\n", *(f"- {_text(note)}\n" for note in notes)] if notes else []
    parts += ["\n| Test | Verdict | Cases | Seconds | Why it was selected |\n|---|---|---|--:|---|\n"] if tests else []
    parts += map(_row, sorted(tests, key=lambda tested: tested.result.status != "failed"))
    text = ""
    for count, part in enumerate(parts):
        if len(text) + len(part) > _MOST_CHARACTERS:
            return f"{text}\n{len(parts) - count} more entries did not fit; the job's log has them all.\n"
        text += part
    return text


def _failure(result: Result, cases: Sequence[Case]) -> Iterator[str]:
    yield f"\n#### {_text(result.action.name)}\n\n{_text(result.error)}\n\n"
    bad = [case for case in cases if case.is_bad]
    yield from (f"- {case.outcome}: {_code(case.id)}\n" for case in bad[:_MOST_CASES])
    yield f"- and {len(bad) - _MOST_CASES} more\n" if bad[_MOST_CASES:] else ""
    if result.log and (tail := without_colour(log_tail(result.log, _LOG_LINES))[-_LOG_CHARACTERS:].strip("\n")):
        fence = _backticks(tail, 3)
        yield f"\n<details><summary>The end of its log</summary>\n\n{fence}\n{tail}\n{fence}\n\n</details>\n"


def _row(tested: TestResult) -> str:
    seconds = f"{tested.result.seconds:.1f}" if tested.result.seconds else ""
    reason = " → ".join(_code(step).replace("|", "\\|") for step in tested.test.reason.split(" -> ") if step)
    return f"| {_text(tested.name)} | {tested.verdict} | {case_tally(tested.cases or ())} | {seconds} | {reason} |\n"


def _text(text: str) -> str:
    """Users' text must not become markup. An underscore inside a word is none."""
    return re.sub(r"[\\`*\[\]<>|&~#@$!]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def _code(text: str) -> str:
    ticks, gap = _backticks(text, 1), " " * ("`" in text)
    return f"{ticks}{gap}{' '.join(text.split())}{gap}{ticks}"


def _backticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
