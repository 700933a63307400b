"""Time `tk test --dry-run` beside ops-nn's check_kernel_ut.sh, in turn, on the same lists of changed files.

    python benchmarks/select_tests.py [--tree OPS_NN] [--script CHECK_KERNEL_UT_SH]

With no --tree it generates a repository of ops-nn's size. The script is the tree's own unless named; without
one, only tk is timed. Nothing is built: the script's build.sh calls go to a stand-in that returns at once.
"""

from __future__ import annotations

import argparse
import os
import random
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from measure import Cost, measure, median

# Paths in the list, where an index is, and the most that tk may take of the script's time.
CASES = (
    (500, "checkout", 0.25),
    (3, "checkout", 1.0),
    (3, "cache", None),
    (3, "nowhere", None),
    (500, "nowhere", None),
)
MOST_MIB = 250
NO_CATEGORIES = ("common/", "examples/", "scripts/", "tests/")
HOST_TESTS = "add_modules_ut_sources(HOSTNAME ${OP_TILING_MODULE_NAME} DIR ${CMAKE_CURRENT_SOURCE_DIR})\n"


def generate(root: Path) -> None:
    """720 ops of 30 files each; 400 have a kernel UT, and a fifth of the kernel headers include another op's."""
    rng, filler = random.Random(0), "int filler; // to about the size of a real file\n" * 200
    categories = [f"category{number}" for number in range(14)]
    listed = " ".join(f'"{category}"' for category in categories)
    files = {"build.sh": "", "cmake/variables.cmake": f"set(OP_CATEGORY_LIST {listed})\n"}
    for number in range(720):
        op = f"{categories[number % 14]}/op{number}"
        for part in range(8):
            other = f"../op{rng.randrange(720)}/part7.h" if rng.random() < 0.2 else f"part{part + 1}.h"
            files[f"{op}/op_kernel/part{part}.h"] = f'#include "kernel_operator.h"\n#include "{other}"\n{filler}'
        files |= {f"{op}/{folder}/{n}.cpp": filler for folder in ("op_host", "op_api", "examples") for n in range(6)}
        files[f"{op}/op_host/op{number}_def.cpp"] = f'AddConfig("ascend910b");\n{filler}'
        if number < 400:
            files[f"{op}/tests/CMakeLists.txt"] = files[f"{op}/tests/ut/CMakeLists.txt"] = "add_subdirectory(${dir})\n"
            files[f"{op}/tests/ut/op_kernel/CMakeLists.txt"] = f'AddOpTestCase(op{number} "ascend910B1" "")\n'
            files[f"{op}/tests/ut/op_host/CMakeLists.txt"] = HOST_TESTS
            files[f"{op}/tests/ut/op_host/test_op_tiling.cpp"] = f'#include "../../../op_host/0.cpp"\n{filler}'
            files[f"{op}/tests/ut/op_kernel/test.cpp"] = f'#include <gtest/gtest.h>\n#include "part0.h"\n{filler}'
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)


def mirror(tree: Path, dest: Path) -> None:
    """The tree's folders, as links, beside a build.sh that does nothing: where the script runs."""
    dest.mkdir()
    for entry in tree.iterdir():
        if entry.name[0] != "." and entry.name != "build.sh":
            (dest / entry.name).symlink_to(entry)
    (dest / "build.sh").write_text("")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tree", type=Path, help="a checkout of ops-nn; all its files are touched")
    parser.add_argument("--script", type=Path, help="by default TREE/scripts/ci/check_kernel_ut.sh")
    parser.add_argument("--runs", type=int, default=3, help="each figure is the median of this many")
    parser.add_argument("--warm", action="store_true", help="only the cases in which the checkout has its index")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="tk-bench-") as folder:
        work = Path(folder)
        tree = (options.tree or work / "tree").resolve()
        if not options.tree:
            with ProcessPoolExecutor(1) as pool:  # A child's peak memory starts from ours, so keep ours small.
                pool.submit(generate, tree).result()
        script = (options.script or tree / "scripts/ci/check_kernel_ut.sh").resolve()
        has_script = script.is_file() and "build.sh" in script.read_text(errors="replace")
        if options.script and not has_script:
            sys.exit(f"{script} is not check_kernel_ut.sh")
        mirror(tree, work / "mirror")
        run_cases(tree, script if has_script else None, work, options)


def forget(index: str, tree: Path, cache: Path, paths: list[str]) -> None:
    """Leave an index only where the case says."""
    for file in () if index == "checkout" else tree.glob(".tk/index.*"):
        file.unlink()
    if index == "nowhere":
        shutil.rmtree(cache / "index", ignore_errors=True)
    if index == "cache":  # As in a fresh checkout, no file or folder has the times that the index knows.
        for path in {*paths, *map(os.path.dirname, paths)}:
            os.utime(tree / path)


def run_cases(tree: Path, script: Path | None, work: Path, options: argparse.Namespace) -> None:
    # An installed tk has its bytecode, so this one gets to write its own.
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    env |= {"TK_CACHE_DIR": str(work / "cache"), "PYTHONPYCACHEPREFIX": str(work / "bytecode")}
    listing = work / "pr_filelist.txt"
    paths = sorted(
        os.path.relpath(f"{folder}/{name}", tree)
        for top in tree.iterdir()
        if top.name[0] != "."
        for folder, _, names in os.walk(top)
        for name in names
    )
    # A file of the harness would select every test at once, and spare tk the search.
    ops = tuple(
        {f"{os.path.dirname(folder)}/" for folder in map(os.path.dirname, paths) if folder.endswith("/op_host")}
    )
    in_ops = [path for path in paths if path.startswith(ops) and not path.startswith(NO_CATEGORIES)]
    print(f"{len(paths)} files; medians of {options.runs} runs, wall (CPU) seconds")
    theirs: dict[int, Cost] = {}
    for count, index, target in CASES:
        if options.warm and index != "checkout":
            continue
        tk = [sys.executable, "-m", "toolkit", "test", "--dry-run", "--changed-files", str(listing)]
        listing.write_text("".join(f"{path}\n" for path in random.Random(count).sample(in_ops, count)))
        measure(tk, tree, env)
        ours, peers = [], []
        for _ in range(options.runs):
            forget(index, tree, work / "cache", paths)
            ours.append(measure(tk, tree, env))
            if script and count not in theirs:
                peers.append(measure(["bash", str(script), str(listing)], work / "mirror", env))
        cost = median(ours)
        line = f"{count:3} paths, index {index:8}: tk {cost.wall:.2f} ({cost.cpu:.2f})"
        line += f", {cost.mib:.0f} MiB (target: under {MOST_MIB})"
        if peers:
            theirs[count] = median(peers)
        if peer := theirs.get(count):
            line += f"; script {peer.wall:.2f} ({peer.cpu:.2f})"
            line += f"; ratio {cost.wall / peer.wall:.2f} ({cost.cpu / peer.cpu:.2f})"
            line += f", target {target}" if target else ""
        print(line)
    if not script:
        print("check_kernel_ut.sh was not found, so there are no ratios; pass --script")


if __name__ == "__main__":
    main()
