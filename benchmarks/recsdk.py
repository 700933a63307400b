"""Time `tk build` beside RecSDK's own RecOps.cmake, with 8 jobs each, on copies of one tree."""

from __future__ import annotations

import argparse
import os
import shutil
import tempfile
from pathlib import Path

from measure import TK, Cost, measure, median


def one_round(tree: Path, scratch: Path) -> dict[str, Cost]:
    theirs, ours = (shutil.copytree(tree, scratch / name, symlinks=True) for name in ("theirs", "ours"))
    (opp := scratch / "cann/opp").mkdir(parents=True)
    env = {**os.environ, "ASCEND_HOME_PATH": str(opp.parent), "ASCEND_OPP_PATH": str(opp)}
    env["TK_CACHE_DIR"] = str(scratch / "cache")
    measure(["cmake", "-G", "Unix Makefiles", "-B", "../out"], theirs, env)
    measure([TK, "init"], ours, env)
    clone = shutil.copytree(ours, scratch / "clone", symlinks=True, ignore=shutil.ignore_patterns(".tk"))
    return {
        "RecOps.cmake": measure(["make", "-j8"], scratch / "out", env),
        "tk, cold": measure([TK, "build", "-j8"], ours, env, "built"),
        "tk, a new clone from the cache": measure([TK, "build", "-j8"], clone, env, "from the local cache"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path, help="RecSDK's cust_op/, or a mock of it, with its RecOps.cmake")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    rounds = []
    for _ in range(options.runs):
        with tempfile.TemporaryDirectory() as scratch:
            rounds.append(one_round(options.tree, Path(scratch)))
    walls = {name: median(costs[name] for costs in rounds).wall for name in rounds[0]}
    for name, wall in walls.items():
        print(f"{name:32}{wall:7.2f} s{wall / walls['RecOps.cmake']:7.3f}x")


if __name__ == "__main__":
    main()
