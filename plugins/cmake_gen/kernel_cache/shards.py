"""Compile one share of a build's kernels, so that several machines can fill a cache together.

A call of another share writes no file. So nothing exists that a later build could take for a kernel, even after a
kill. The scripts then miss that file, and must be made to go on to the next call.
"""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from pathlib import Path

from cmake_gen.kernel_cache.files import digest
from cmake_gen.kernel_cache.launcher import programs
from cmake_gen.kernel_cache.opc.call import OpcCall
from cmake_gen.kernel_cache.server import write_script
from toolkit import Shard


def is_in_share(identity: str, shard: Shard) -> bool:
    """It goes by the kernel's name alone: neither a cache nor the order of the calls can change the split."""
    return int(digest(identity), 16) % shard.total == shard.number - 1


def leave_out(call: OpcCall) -> None:
    """An older binary goes, or the scripts would stamp it as up to date."""
    for name in call.binaries:
        for suffix in (".o", ".json"):
            Path(call.flags["output"], f"{name}{suffix}").unlink(missing_ok=True)


def keeping_going(env: Mapping[str, str], launchers: Path) -> dict[str, str]:
    """`env`, changed so that make and ninja go on after a rule has failed. ninja has no variable for that."""
    for cmake in map(shlex.quote, programs("cmake", env.get("PATH", ""))[:1]):
        write_script(
            launchers / "cmake",
            f"""\
[ "$1" = --build ] && [ -f "$2/build.ninja" ] || exec {cmake} "$@"
for word; do [ "$word" != -- ] || exec {cmake} "$@" -k 0; done
exec {cmake} "$@" -- -k 0
""",
        )
    return {**env, "GNUMAKEFLAGS": f"-k {env.get('GNUMAKEFLAGS', '')}".strip()}
