"""How each test came out, in words for the summary and in JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from toolkit.cli.views.summary import result_json
from toolkit.engine.action import Result
from toolkit.progress import shown
from toolkit.text import format_table, plural

_WIDTH = 120
_ORDER = ("would run", "passed", "cached", "flaky", "failed", "skipped")


def verdict(result: Result) -> str:
    if result.would_run:
        return "would run"
    if result.status == "built":
        return "flaky" if result.attempts > 1 else "passed"
    return result.status


def test_json(result: Result, reason: str) -> dict[str, object]:
    details = {"verdict": verdict(result), "reason": reason, "attempts": result.attempts}
    return {"name": result.action.name, **result_json(result), **details}


def table(results: Sequence[Result], reasons: Mapping[str, str]) -> str:
    """A row for each test. If the reasons do not fit beside the names, each goes below, one step a line."""
    rows = [(verdict(result), result.action.name, reasons[result.action.name]) for result in results]
    text = format_table((), rows)
    if all(len(line) <= _WIDTH for line in text.splitlines()):
        return text
    width = max(len(word) for word, _, _ in rows) + 2
    below = "\n" + " " * (width + 2)
    return "\n".join(
        f"{word:<{width}}{name}{below}{reason.replace(' -> ', f'{below}-> ')}".rstrip() for word, name, reason in rows
    )


def trouble(result: Result) -> str | None:
    """What the reader must know about a test or a dependency that did not simply pass."""
    log = f"; log: {shown(result.log)}" if result.log else ""
    if result.status == "failed":
        tries = f", after {result.attempts} attempts" if result.attempts > 1 else ""
        return f"failed: {result.action.name}: {result.error}{tries}{log}"
    if verdict(result) == "flaky":
        return f"flaky: {result.action.name}: passed only at attempt {result.attempts}{log}"
    return None


def tally(results: Sequence[Result]) -> str:
    counts = Counter(map(verdict, results))
    return f"{plural(len(results), 'test')}: " + ", ".join(f"{counts[word]} {word}" for word in _ORDER if counts[word])
