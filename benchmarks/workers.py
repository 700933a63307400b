"""Time `tk test --workers 4` beside one call at a time, which is how check_kernel_ut.sh works.

    python benchmarks/workers.py [--calls 8] [--seconds 17] [--time-one]

The repository is of ops-nn's size. Its build.sh sleeps, by default for as long as ops-nn's takes to configure, so
this measures what tk adds: copying the checkout, and keeping the copies up to date. Without --time-one, the peer is
the sum of the sleeps, which is the least that one call at a time can take.
"""

from __future__ import annotations

import argparse
import os
import tempfile
from pathlib import Path

from measure import TK, measure
from select_tests import generate

WORKERS, TARGET = 4, 0.35


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--calls", type=int, default=8)
    parser.add_argument("--seconds", type=float, default=17, help="of each call")
    parser.add_argument("--time-one", action="store_true", help="really make the calls one at a time")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="tk-bench-") as folder:
        tree = Path(folder, "tree")
        generate(tree)
        (tree / "build.sh").write_text(f"sleep {options.seconds}; echo '[ RUN      ] S.c\n[       OK ] S.c (0 ms)'\n")
        env = os.environ | {"TK_CACHE_DIR": f"{folder}/cache"}
        tk = [TK, "test", "--force", "--layer", "kernel", *(f"op{number}" for number in range(options.calls))]
        measure([*tk, "--dry-run"], tree, env)  # Builds the index.

        def seconds(workers: int) -> float:
            return measure([*tk, "--workers", str(workers)], tree, env, f"{options.calls} passed").wall

        alone, how = (seconds(1), "measured") if options.time_one else (options.calls * options.seconds, "at the least")
        print(f"{options.calls} calls of {options.seconds:g} s, one at a time: {alone:.1f} s {how}")
        for state in ("new", "kept"):
            wall = seconds(WORKERS)
            print(f"{WORKERS} {state} work copies: {wall:.1f} s, ratio {wall / alone:.2f}, target {TARGET}")


if __name__ == "__main__":
    main()
