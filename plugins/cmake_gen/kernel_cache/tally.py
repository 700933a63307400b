"""Count what became of each kernel, and say so."""

from __future__ import annotations

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Literal

from cmake_gen.kernel_cache.kernel import Subject
from toolkit import TkError, format_list, plural

Outcome = Literal["compiled", "cached", "uncached"]
NO_KERNELS = {"compiled": 0, "cached": 0, "uncached": 0}

_MOST_CAUSES = 10
_MOST_LOG_LINES = 18


class Tally:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.binaries: set[str] = set()
        """The names that the calls' outputs start with."""
        self.notes: list[str] = []
        self.failure_log: list[str] = []
        """The first error in the log of the first failed kernel, which the scripts may have hidden."""
        self.mismatches: list[str] = []
        """The hits that differ from a fresh compile."""
        self.stale_structs: list[str] = []
        """The ops whose tiling struct changed after their kernels were made."""
        self.skipped: set[str] = set()
        """The op types of the calls that --tiling_key left with nothing to compile."""
        self._failed: list[str] = []
        self._warnings: dict[str, None] = {}
        self._causes: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        """For each cause and noun, the kernels of each op or source."""
        self._lock = threading.Lock()

    def add(self, outcome: Outcome, subject: Subject, cause: str = "", *, also: Sequence[str] = ()) -> None:
        """`also` may hold `remote` and `verified`."""
        with self._lock:
            self.counts.update((outcome, *also))
            if cause:
                cause = f"not cached, as {cause}" if outcome == "uncached" else cause
                self._causes[cause, subject.noun][subject.name] += 1

    def count(self, what: Literal["failed", "skipped", "elsewhere"]) -> None:
        with self._lock:
            self.counts[what] += 1

    def skip(self, op_type: str) -> None:
        self.count("skipped")
        self.skipped.add(op_type)

    def fail(self, op: str, log: Callable[[], str]) -> None:
        """For a failure that the scripts may hide."""
        self.count("failed")
        with self._lock:
            self._failed.append(op)
            if not self.failure_log:
                lines = log().splitlines()  # A traceback of the compiler's driver may follow the error.
                first = next((number for number, line in enumerate(lines) if "error: " in line), len(lines))
                lines = lines[: first + _MOST_LOG_LINES // 2][-_MOST_LOG_LINES:]
                self.failure_log = [f"the log of a kernel of {op}:", *lines]

    def warn(self, text: str) -> None:
        self._warnings[text] = None

    @property
    def kernels(self) -> dict[str, int]:
        return {name: self.counts[name] for name in NO_KERNELS}

    @property
    def done(self) -> int:
        return sum(self.kernels.values()) + self.counts["failed"] + self.counts["skipped"]

    def progress(self) -> str:
        return f"{plural(self.done, 'kernel')} done, {self.counts['cached']} cached"

    def summary(self) -> list[str]:
        words = {"compiled": "compiled", "cached": "cached", "uncached": "compiled uncached", "failed": "failed"}
        words |= {"skipped": "left out by --tiling_key", "remote": "on the build farm", "verified": "verified"}
        counts = ", ".join(f"{self.counts[name]} {word}" for name, word in words.items() if self.counts[name])
        lines = [f"{plural(self.done, 'kernel')}: {counts}" if self.done else "no kernel was compiled"]
        if elsewhere := self.counts["elsewhere"]:
            lines[0] += f"; {elsewhere} left to other jobs"
        causes = sorted(self._causes.items(), key=lambda item: (-item[1].total(), item[0]))
        for (cause, noun), names in causes[:_MOST_CAUSES]:
            lines.append(
                f"  {cause}: {plural(names.total(), 'kernel')} of {plural(len(names), noun)} ({_names(names)})"
            )
        if rest := causes[_MOST_CAUSES:]:
            lines.append(f"  {plural(len(rest), 'other cause')}: {plural(sum(o.total() for _, o in rest), 'kernel')}")
        return [*lines, *self.notes, *(f"warning: {warning}" for warning in self._warnings)]

    def error(self) -> str:
        faults = {
            "ops have kernels that did not compile": self._failed,
            "cached kernels differ from a fresh compile": self.mismatches,
            "ops got a new tiling struct after their kernels were made, so build again": self.stale_structs,
        }
        return "; ".join(f"these {fault}: {_names(names)}" for fault, names in faults.items() if names)

    def check(self) -> None:
        """Some scripts go on to pack after a kernel has failed."""
        if error := self.error():
            raise TkError("\n".join([error, *self.failure_log]))


def _names(names: Counter[str] | list[str]) -> str:
    return format_list(sorted(set(names)))
