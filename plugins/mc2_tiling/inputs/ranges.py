"""Lists and ranges, as typed after a flag."""

from __future__ import annotations

import re
from collections.abc import Sequence

from mc2_tiling.inputs import values
from toolkit import TkError, split_list

MOST_POINTS = 20_000


def parse_words(text: str, flag: str) -> list[str]:
    if not (words := split_list(text)):
        raise TkError(f"{flag} is empty; give at least one value")
    return words


def parse_numbers(text: str, flag: str) -> list[int]:
    """A list of numbers and ranges: `FIRST:LAST:STEP`, or `FIRST:LAST`, which doubles. LAST is included."""
    numbers: dict[int, None] = {}
    for word in parse_words(text, flag):
        span = _expand(word, flag)
        if len(numbers) + len(span[: MOST_POINTS + 1]) > MOST_POINTS:
            raise TkError(f"{flag} {values.shown(text)} has more than {MOST_POINTS} values; take a larger step")
        numbers |= dict.fromkeys(span)
    return sorted(numbers)


def _expand(word: str, flag: str) -> Sequence[int]:
    parts = re.split(r":|\.\.|(?<=\d)-", values.fold(word))
    if re.fullmatch(r"0\d\d", parts[0]):  # The end of 4,096, cut off at its comma.
        raise TkError(f"{flag} has {word!r}; commas separate values, so write numbers without them")
    match [values.size(part, f"a number in {flag} {values.shown(word)}") for part in parts]:
        case [only]:
            return [only]
        case [first, last] if 0 < first <= last:
            return [*(first << power for power in range((last // first).bit_length())), last]
        case [first, last, step] if first <= last and step > 0:
            return range(first, last + 1, step)
    raise TkError(f"{flag} has the range {values.shown(word)}; write a rising one, as 256:4096:256, or 1:8 to double")
