"""Split work across machines, each of which works out the same split."""

from __future__ import annotations

import heapq
import json
import re
from argparse import ArgumentTypeError
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from toolkit.errors import TkError
from toolkit.text import read_text


class Shard(NamedTuple):
    number: int
    """From 1."""
    total: int

    @staticmethod
    def parse(text: str) -> Shard:
        """An argparse type."""
        match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise ArgumentTypeError(f"{text!r} is not a shard; write I/N with I from 1 to N, as in 2/4")
        return Shard(int(match[1]), int(match[2]))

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
            suites = list(ElementTree.fromstring(text).iter("testsuite"))
            # A test that reports its cases is a suite; the others are the cases of the suite `tk test`.
            entries = [*suites, *(case for suite in suites for case in suite.iter("testcase"))]
            pairs = [(entry.get("name", ""), entry.get("time", 0)) for entry in entries]
        elif isinstance((document := json.loads(text)).get("tests"), list):
            pairs = [(test["name"], test.get("seconds", 0)) for test in document["tests"]]
        else:
            pairs = list(document.items())
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError, SyntaxError) as error:
        raise TkError(
            f"{file} holds no durations ({error}); pass a --junit or --json report of tk test, "
            'or JSON such as {"test name": 12.5}'
        ) from None
    durations = {str(name): _seconds(file, name, value) for name, value in pairs}
    return {name: seconds for name, seconds in durations.items() if seconds}  # A cached test shows as 0.


def _seconds(file: str, name: object, value: Any) -> float:
    with suppress(ValueError, TypeError, OverflowError):
        if 0 <= (seconds := float(value)) < 1e9 and not isinstance(value, bool):
            return seconds
    raise TkError(f"{file}: {name!r} cannot take {json.dumps(value):.60} seconds; write a number from 0 up")
