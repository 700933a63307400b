"""On random include graphs, the selection is what `g++ -MM` finds in a real staged copy."""

import os
import random
import shutil
import subprocess

import pytest

from ci_ut.op_ut.layers import KERNEL
from ci_ut.op_ut.selection import LayerReach

OPS = ("norm/a", "norm/b", "conv/c", "experimental/norm/a", "experimental/conv/d")
STAGING = "build/tbe/ascendc"
SHARED = {"inc": "common/inc/op_kernel", "common": "conv/common/op_kernel", "common/cmct": "matmul/common/cmct"}
HARNESS = ("tests/ut/op_kernel", "tests/ut/common")
NAMES = ("p.h", "q.h", "r.h", "arch35/p.h", "arch35/s.h")  # Few, so that they hide each other.
PREFIXES = ("", "", "../", "../a/", "../../b/", "c/", "../d/", "../inc/", "../../inc/", "inc/", "cmct/", "../common/")
TEST_PREFIXES = ("../../../op_kernel/", "../../../../../norm/b/tests/ut/op_kernel/", "../../../../b/op_kernel/")
DISGUISES = ("#include {}", "  #  include{} // note", "/* a */ #include {}", "// #include {}", "/*\n#include {}\n*/")


def random_include(rng, prefixes):
    prefix = rng.choice(prefixes)
    # tk also looks beside a staged file's source, which g++ does not: an <include> must find nothing there.
    marks = '"{}"' if prefix in ("", "../") else rng.choice(('"{}"', "<{}>"))
    return rng.choice(DISGUISES).format(marks.format(prefix + rng.choice(NAMES)))


def random_files(rng):
    kernels, tests = [f"{op}/op_kernel" for op in OPS], [f"{op}/tests/ut/op_kernel" for op in OPS]
    files = {}
    for folder in (*kernels, *tests, *SHARED.values(), *HARNESS):
        prefixes = PREFIXES + (TEST_PREFIXES if folder in tests else ())
        for name in rng.sample(NAMES, 1 if folder in HARNESS else 3):
            lines = [random_include(rng, prefixes) for _ in range(rng.randrange(5))]
            # g++ takes two files with the same text and time for one.
            files[f"{folder}/{name}"] = "\n".join([f"// {folder}/{name}", "#pragma once", *lines, ""])
    return files


def read_by_gcc(root, op, files):
    """The files of the checkout that g++ opens for each source of `op`, each compiled where the UT build has it."""
    tree, name = "experimental/" * op.startswith("experimental/"), op.rpartition("/")[2]
    siblings = [other for other in OPS if other.startswith("experimental/") == bool(tree)]
    places = {other.rpartition("/")[2]: f"{other}/op_kernel" for other in siblings} | SHARED
    shutil.rmtree(root / "build", ignore_errors=True)
    origin = {}
    for place, folder in places.items():
        origin |= {f"{STAGING}/{place}{path[len(folder) :]}": path for path in files if path.startswith(f"{folder}/")}
    for copy, path in origin.items():
        (root / copy).parent.mkdir(parents=True, exist_ok=True)
        (root / copy).write_text(f"// {copy}\n{files[path]}")
    sources = [path for path in (*files, *origin) if path.startswith((f"{op}/tests/", f"{STAGING}/{name}/"))]
    (root / "build/all.cpp").write_text("".join(f'#include "../{path}"\n' for path in sources))
    search = [f"-I{folder}" for folder in (*HARNESS, f"{STAGING}/{name}", STAGING, f"{STAGING}/common")]
    listed = subprocess.check_output(["g++", "-MM", "-MG", *search, "build/all.cpp"], cwd=root, text=True)
    opened = {os.path.normpath(word) for word in listed.split() if (root / word).is_file()}
    return {origin.get(path, path) for path in opened} & files.keys()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_selection_equals_what_gcc_reads(ops, seed):
    files = random_files(random.Random(seed))
    ops.write(files)
    readers = {path: set() for path in files}
    for op in OPS:
        for path in read_by_gcc(ops.root, op, files):
            readers[path].add("experimental/" * op.startswith("experimental/") + op.rpartition("/")[2])

    assert any(len(names) > 1 for names in readers.values())
    uts = ops.open()
    harness = {path for path in files if LayerReach(uts, [path]).on(KERNEL).shared}  # It selects the whole layer.
    assert all(path.startswith(HARNESS) for path in harness)
    selected = {path: set(ops.chains(path, uts=uts)) - {"conv.common"} for path in files if path not in harness}
    assert selected == {path: names for path, names in readers.items() if path not in harness}
