"""Split tests across machines, each of which works out the same split."""

from __future__ import annotations

import heapq
import json
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from toolkit.errors import TkError
from toolkit.text import read_text


class Shard(NamedTuple):
    number: int
    """From 1."""
    total: int

    def __str__(self) -> str:
        return f"{self.number}/{self.total}"

    def share(self, names: Iterable[str], durations: Mapping[str, float]) -> set[str]:
        """The longest test goes to the least loaded shard, and so on. One of unknown length counts as the median."""
        names = list(names)
        known = sorted(durations[name] for name in names if name in durations)
        usual = known[len(known) // 2] if known else 1.0
        loads = [(0.0, number) for number in range(1, min(self.total, len(names)) + 1)]
        mine = set()
        for name in sorted(names, key=lambda name: (-durations.get(name, usual), name)):
            load, number = loads[0]
            heapq.heapreplace(loads, (load + durations.get(name, usual), number))
            if number == self.number:
                mine.add(name)
        return mine


def read_durations(file: str) -> dict[str, float]:
    """Seconds by test name, from a `--junit` or `--json` report, or from a JSON object of names and seconds."""
    from xml.etree import ElementTree

    text = read_text(file).strip()
    try:
        if text.startswith("<"):
            cases = ElementTree.fromstring(text).iter("testcase")
            pairs = [(case.get("name", ""), case.get("time", 0)) for case in cases]
        elif isinstance((document := json.loads(text)).get("tests"), list):
            pairs = [(test["name"], test.get("seconds", 0)) for test in document["tests"]]
        else:
            pairs = list(document.items())
        durations = {str(name): float(seconds) for name, seconds in pairs}
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError, SyntaxError) as error:
        raise TkError(
            f"{file} holds no durations ({error}); pass a --junit or --json report of tk test, "
            'or JSON such as {"test name": 12.5}'
        ) from None
    for name, seconds in durations.items():
        if not 0 <= seconds < 1e9:
            raise TkError(f"{file}: {name!r} cannot take {seconds} seconds; write a number from 0 up")
    return {name: seconds for name, seconds in durations.items() if seconds}  # A cached test shows as 0.
