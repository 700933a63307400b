"""Give a build an OPP of its own, so that only `tk install` changes CANN."""

from __future__ import annotations

from collections.abc import Sequence

from cmake_gen.packaged import packaged_text

BASH_ENV_FILE = "/.tk-cann.env"
"""How the path ends of the file that private.sh makes every bash read."""


def with_private_opp(argv: Sequence[str]) -> tuple[str, ...]:
    """An action's command, run with an OPP that has all of CANN's but its vendors. It needs only bash."""
    return script_with_private_opp('exec "$@"', "private_opp", *argv)


def script_with_private_opp(script: str, name: str, *arguments: str) -> tuple[str, ...]:
    """The same for the text of a bash script, which then needs no second shell."""
    return ("bash", "-c", packaged_text("opp/private.sh") + script, name, *arguments)
