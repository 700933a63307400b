"""Values for size symbols, as users type them after `--size`."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

from toolkit.errors import TkError, did_you_mean

MAX_SIZE = 2**31


def parse_sizes(values: Iterable[str], symbols: Collection[str]) -> dict[str, int]:
    """Read lists such as `s0=48, s1=5`, in which every name is one of `symbols`."""
    sizes: dict[str, int] = {}
    for word in re.findall(r"[^\s,;，]+", "=".join(part.strip() for part in " ".join(values).split("="))):
        name, _, digits = word.partition("=")
        if not (digits.isdecimal() and len(digits) < 20 and 0 < int(digits) <= MAX_SIZE):
            raise TkError(f"--size {word:.80}: expected a name and a whole number from 1 to {MAX_SIZE}, as in s1=5")
        if name not in symbols:
            raise TkError(f"--size {word:.80}: no graph has the size {name!r:.80}; {did_you_mean(name, symbols)}")
        if sizes.setdefault(name, int(digits)) != int(digits):
            raise TkError(f"--size: {name} is both {sizes[name]} and {digits}; give one")
    return sizes
