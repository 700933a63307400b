"""Give a build an OPP of its own, so that only `tk install` changes CANN."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from toolkit import read_text


def with_private_opp(argv: Sequence[str]) -> tuple[str, ...]:
    """An action's command, run with an OPP that has all of CANN's but its vendors. It needs only bash."""
    return ("bash", "-c", _script(), "private_opp", *argv)


@cache
def _script() -> str:
    return read_text(Path(__file__).with_name("private.sh"))
