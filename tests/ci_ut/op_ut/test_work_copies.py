"""`--workers`: calls side by side, each in a work copy."""

import os
import random
import shutil
import subprocess

import pytest

from ci_ut.op_ut.mirror import mirror

# It waits until $TOGETHER calls have started, so it fails unless they overlap.
SCRIPT = """
    mkdir -p build && mkdir build/busy || exit 9
    touch "$MEETING/$$"
    for _ in $(seq 300); do (( $(ls "$MEETING" | wc -l) >= ${TOGETHER:-1} )) && met=1 && break; sleep 0.1; done
    echo x >> build/calls
    echo "seen: $(cat norm/a/op_kernel/*) $(wc -l < build/calls) ${*: -1}"
    eval "$ALSO"
    rmdir build/busy
    [[ $met ]] && printf '[ RUN      ] S.c\\n[       OK ] S.c (0 ms)\\n'
"""


@pytest.fixture
def ops(ops, tmp_path):
    for name in "abc":
        ops.op(f"norm/{name}", kernel="old")
    ops.write({"build.sh": SCRIPT})
    ops.commit()
    (tmp_path / "meeting").mkdir()
    ops.env["MEETING"] = str(tmp_path / "meeting")
    return ops


def seen(ops, *arguments):
    logs = (ops.read(test["log"]) for test in ops.tk("test", *arguments).json["tests"])
    return [line.split()[1:] for log in logs for line in log.splitlines() if line.startswith("seen:")]


def test_calls_overlap_see_uncommitted_edits_and_leave_the_checkout_alone(ops):
    ops.env |= {"TOGETHER": "3", "ALSO": "echo built > norm/b/op_kernel/b.h; git add --all"}
    ops.write({"norm/a/op_kernel/a.h": "edited", "norm/a/op_kernel/new.h": "+untracked"})
    before = ops.git("status", "--short", "--ignored")

    assert seen(ops, "--workers", 3, "-j2") == [["edited+untracked", "1", "-j1"]] * 3
    assert ops.git("status", "--short", "--ignored") == f"{before}!! .tk/\n"

    del ops.env["ALSO"]
    (ops.root / "norm/a/op_kernel/new.h").unlink()
    for calls in "12":  # The same copy is taken again, with its build folder.
        assert seen(ops, "a", "--workers", 3, "-j6", "--force") == [["edited", calls, "-j2"]]


def test_work_copies_have_their_own_clones_and_the_checkouts_neighbours(ops, tmp_path):
    libs = tmp_path / "libs"
    for path in (libs / "opbase/.git/HEAD", libs / "gtest/lib.a", tmp_path / "ops-tensor/t.h"):
        path.parent.mkdir(parents=True)
        path.write_text("there")
    check = 'libs=$ASCEND_3RD_LIB_PATH; echo moved > "$libs"/opbase/.git/HEAD; [[ $* == *="$libs"* ]] && '
    check += 'echo seen: $(cat "$libs"/gtest/lib.a ../ops-tensor/t.h)'
    ops.env |= {"ASCEND_3RD_LIB_PATH": str(libs), "ALSO": check}
    assert seen(ops, "a", "--workers", 2)[1] == ["therethere"]
    assert (libs / "opbase/.git/HEAD").read_text() == "there"


def test_their_folders_are_counted_bounded_and_cleaned(ops):
    ops.env["TOGETHER"] = "2"
    ops.tk("test", "a", "b", "--workers", 2)
    work = ops.tk("cache").json["work"]
    assert work["folders"] == 2
    ops.env["TK_WORK_MAX_SIZE"] = str(work["bytes"] * 3 // 4)
    assert "removed 1 work folder" in ops.tk("test", "c", "--workers", 2).stderr
    ops.tk("clean")
    assert os.listdir(ops.root / ".tk/work") == []
    assert "from 1 to 64" in ops.tk("test", "--workers", 0, status=2).stderr


def test_a_copy_follows_random_edits_and_keeps_the_times_of_what_is_the_same(tmp_path):
    rng, source, copy = random.Random(4), tmp_path / "source", tmp_path / "copy"
    source.mkdir()
    (source / "steady").write_text("same")
    mirror(source, copy, tmp_path / "record", {"build"}, hidden_folders=False)
    (copy / "build").mkdir()
    steady = (copy / "steady").stat().st_mtime_ns
    for _ in range(60):
        path = rng.choice([source, copy]).joinpath(*rng.choices(["a", "b c", "核"], k=rng.randint(1, 2)))
        if path.parent.is_dir() and not path.parent.is_symlink():
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
            rng.choice(
                [path.mkdir, lambda p=path: p.write_text(rng.choice("xy")), lambda p=path: p.symlink_to("a"), int]
            )()
        (source / "steady").write_text("same")
        mirror(source, copy, tmp_path / "record", {"build"}, hidden_folders=False)
        differences = subprocess.run(["diff", "-r", "--no-dereference", source, copy], capture_output=True, text=True)
        assert differences.stdout.count("\n") == 1 and differences.stdout.endswith(" build\n")
    assert (copy / "steady").stat().st_mtime_ns == steady
