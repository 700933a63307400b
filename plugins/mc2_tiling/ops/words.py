"""Lists in a sentence."""

from __future__ import annotations

from collections.abc import Iterable


def joined(items: Iterable[object], word: str) -> str:
    """Such as `a, b and c`."""
    *others, last = dict.fromkeys(map(str, items))
    return f"{', '.join(others)} {word} {last}" if others else last


def either(choices: Iterable[object]) -> str:
    return joined(choices, "or")
