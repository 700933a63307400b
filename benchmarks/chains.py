"""Time the planning of a chain of steps, each of which sees all those below it, at two lengths."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

from measure import TK, Cost, measure, median

_STEP = 'build_step(command="cat in > out{0}", sources=["in"], outputs=["out{0}"], dependencies={1})\n'


def plan_chain(length: int) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        (root / "pants.toml").write_text("[tk]\n")
        for number in range(length):
            (root / f"s{number}").mkdir()
            (root / f"s{number}/in").write_text(str(number))
            (root / f"s{number}/BUILD").write_text(_STEP.format(number, [f"s{number - 1}"] if number else []))
        env = {**os.environ, "TK_CACHE_DIR": str(root / ".cache")}
        return median(measure([TK, "build", "--dry-run"], root, env, f"{length} to build") for _ in range(3))


def main() -> None:
    short, long = plan_chain(300), plan_chain(3000)
    print(f"300 steps: {short.cpu:.2f} CPU s, {short.mib:.0f} MiB")
    print(f"3,000 steps: {long.cpu:.2f} CPU s, {long.mib:.0f} MiB; {long.cpu / short.cpu:.1f}x (at most 15x)")


if __name__ == "__main__":
    main()
