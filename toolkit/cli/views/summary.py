"""A build's results, in words and as JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from toolkit.engine.action import Result
from toolkit.progress import brief
from toolkit.text import plural

_SUMMARY_WORDS = {
    "local": "built",
    "remote": "built remotely",
    "local-cache": "from the local cache",
    "remote-cache": "from the remote cache",
    "up-to-date": "up to date",
}


def summarise(results: Sequence[Result], seconds: float, *, also_up_to_date: int = 0) -> str:
    counts = Counter(map(_word, results)) + Counter({_SUMMARY_WORDS["up-to-date"]: also_up_to_date})
    order = ["to build", *_SUMMARY_WORDS.values(), "failed", "skipped"]
    tally = ", ".join(f"{counts[word]} {word}" for word in order if counts[word])
    lines = [f"would build {r.action.name}: {brief(r.reasons)}" for r in results if r.would_run]
    lines += [note for result in results for note in result.notes]
    lines += [f"failed: {r.action.name}: {r.error}" for r in results if r.status == "failed"]
    return "\n".join([*lines, f"{plural(counts.total(), 'action')}: {tally} ({seconds:.1f} s)"])


def _word(result: Result) -> str:
    if result.ok:
        return _SUMMARY_WORDS[result.source]
    return "to build" if result.would_run else result.status


def result_json(result: Result) -> dict[str, object]:
    details = {
        "source": result.source,
        "reasons": list(result.reasons),
        "would_run": result.would_run,
        "error": "" if result.would_run else result.error,
        "notes": list(result.notes),
        "exit_code": result.exit_code,
        "log": result.log,
        "sandbox": result.kept_sandbox,
        "seconds": round(result.seconds, 3),
    }
    return {
        **result.action.labels,
        "status": result.status,
        **{k: v for k, v in details.items() if v},
        **result.details,
    }
