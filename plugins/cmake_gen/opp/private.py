"""Give a build an OPP of its own, so that only `tk install` changes CANN."""

from __future__ import annotations

from collections.abc import Sequence

from cmake_gen.packaged import packaged_text


def with_private_opp(argv: Sequence[str]) -> tuple[str, ...]:
    """An action's command, run with an OPP that has all of CANN's but its vendors. It needs only bash."""
    return ("bash", "-c", packaged_text("opp/private.sh"), "private_opp", *argv)
