"""A record holds all that can change a run's result, and little else."""

import random
import shutil
import sys
import time
from dataclasses import replace

import pytest

from toolkit import Observer, Record
from toolkit.engine.observe.record import Facts


def test_what_a_run_makes_itself_is_no_input(scene):
    record = scene.watch(
        """
        [ -d made ] || mkdir made; echo 1 > made/a; mv made $OTHER/moved; cat $OTHER/moved/a
        t=$(mktemp); echo 2 >> $t; cat $t; rm $t; echo 3 >> $OTHER/log; mkdir -p build; cat build/* 2>&1 || true
        """,
        own=("build",),
    )
    shutil.rmtree(scene.other / "moved")
    scene.write({"checkout/build/x": "", "home/other/log": ""})
    assert (record.is_local, record.inside.answers, scene.differences(record)) == (False, {}, [])


@pytest.mark.parametrize(
    "script", ["cat file; sleep 0.02; echo new > file", "sleep 0.02; echo more >> file; cat file", "cat file; rm file"]
)
def test_an_input_that_changes_during_the_run_spoils_the_record(scene, script):
    scene.write({"checkout/file": "old"})
    assert scene.differences(scene.watch(script)) == ["file changed during the run"]


def test_a_read_through_a_link_of_the_runs_own_counts_even_when_the_link_is_gone(scene):
    scene.write({"home/other/file": "old"})
    record = scene.watch("mkdir build; ln -s $OTHER build/link; cat build/link/file; rm -r build", own=("build",))
    scene.write({"home/other/file": "new"})
    assert scene.differences(record) == ["file changed"]


@pytest.mark.parametrize(
    "script", ["cat $(readlink -f $OTHER/now)/file", "cd $OTHER/now; cat file", "cat $OTHER/now/../f"]
)
def test_a_link_that_leads_elsewhere_is_a_change(scene, script):
    scene.write({f"home/other/{v}/{name}": v for v in ("v1", "v2") for name in ("sub/file", "f")})
    (scene.other / "now").symlink_to("v1/sub")
    record = scene.watch(script)
    (scene.other / "now").unlink()
    (scene.other / "now").symlink_to("v2/sub")
    assert "now changed" in scene.differences(record)


def test_a_file_that_a_pattern_tried_to_enter_may_become_a_folder(scene):
    scene.write({"home/other/a": ""})
    record = scene.watch("echo $OTHER/a/*")
    assert scene.differences(record) == []
    scene.run("rm $OTHER/a; mkdir $OTHER/a")
    assert scene.differences(record) == ["a changed"]


def test_make_uses_a_file_that_it_only_stats(scene):
    scene.write(
        {"checkout/Makefile": "build/out: in\n\t@cp in build/out\n", "checkout/in": "1", "checkout/build/x": ""}
    )
    scene.run("make")
    record = scene.watch("make -s", own=("build",), declared={"Makefile"})
    scene.write({"checkout/in": "2"})
    assert scene.differences(record) == ["in changed"]


def test_a_module_counts_when_python_reads_only_its_bytecode(scene):
    scene.write({"home/other/mod.py": "X = 1"})
    scene.env["PYTHONPATH"] = str(scene.other)
    script = f"{sys.executable} -S -c 'import mod'"
    first, second = scene.watch(script), scene.watch(script)
    assert list(scene.other.glob("__pycache__/mod.*")) and scene.differences(first) == []
    scene.write({"home/other/mod.py": "X = 2"})
    assert scene.differences(first) == scene.differences(second) == ["mod.py changed"]


def test_a_scan_of_the_checkout_makes_no_input_but_a_glob_does(scene):
    scene.write(
        {f"checkout/{name}": "1" for name in ("README.md", "tests/a.cpp", "conf/a.cfg", "conf/x.txt", "f/flag")}
    )
    scene.run("git init -q")
    script = "find . -size +1; git status > /dev/null; cat $(find . -name '*.cfg'); [ -f f/flag ]"
    record = scene.watch(script)
    scene.run("echo more >> README.md; rm tests/a.cpp; touch tests/b.cpp conf/y.txt; git add .")
    assert (record.is_local, scene.differences(record)) == (False, [])
    scene.run("touch conf/b.cfg; rm f/flag")
    assert scene.differences(record) == ["the list of conf/*.cfg changed", "f/flag is gone"]


@pytest.mark.parametrize("script", ["cat */*.cfg 2>&1 || true", "cp -r . $OTHER/copy", "find conf -name '*.cfg'"])
def test_the_first_file_of_its_kind_counts_unless_a_tree_is_only_scanned(scene, script):
    scene.write({"checkout/conf/x.txt": "", "checkout/empty": ""})
    record = scene.watch(f"{script}; [ ! -s empty ]", declared={"conf/x.txt"})
    scene.run("rm -rf $OTHER/copy")
    assert (record.is_local, scene.differences(record)) == (False, [])
    scene.run("touch conf/first.cfg; echo 1 > empty")
    assert sorted(scene.differences(record)) == ["empty changed", "the list of files in conf changed"]


@pytest.mark.parametrize("folder", [".", "../linked"])
def test_the_commit_counts_only_if_a_script_asks_git_for_it(scene, folder):
    commit = "git -c user.name=tk -c user.email=tests@example.invalid commit -q --allow-empty -m next"
    scene.run(f"git init -q; {commit}; git worktree add -q --detach ../linked")
    scene.checkout = (scene.checkout / folder).resolve()
    scene.scope = replace(scene.scope, checkout=str(scene.checkout))
    record = scene.watch("git rev-parse --show-toplevel; git submodule init; git submodule update; git status; find .")
    scene.run(commit)
    assert (record.is_local, scene.differences(record)) == (False, [])
    for question, change in [
        ("rev-parse HEAD", commit),
        ("-C . log -1", commit),
        ("describe --tags --always", "git tag v"),
    ]:
        record = scene.watch(f"git {question}")
        assert scene.differences(record) == []
        scene.run(change)
        assert scene.differences(record), question


@pytest.mark.parametrize(
    ("question", "change"),
    [
        ("grep one", "echo two > a"),
        ("grep one", "echo one > b; git add b"),
        ("ls-files", "git rm -q --cached a"),
        ("archive HEAD", "COMMIT"),
        ("cat-file -p HEAD:a", "COMMIT"),
        ("ls-tree HEAD", "COMMIT"),
    ],
)
def test_the_files_that_a_script_gets_from_git_count(scene, question, change):
    commit = "git -c user.name=tk -c user.email=tests@example.invalid commit -q --allow-empty -m next"
    scene.run(f"git init -q; echo one > a; git add a; {commit}")
    record = scene.watch(f"git {question} > /dev/null")
    assert (record.unstable, scene.differences(record)) == ("", [])
    scene.run(change.replace("COMMIT", commit))
    assert scene.differences(record)


def test_without_cmake_only_its_own_reads_are_left_out(scene):
    names = ("seen.txt", "copied.txt", "other.cmake")
    scene.write({"checkout/s.cmake": "file(READ seen.txt x)", **{f"checkout/{name}": "" for name in names}})
    scene.env["PATH"] += f":{shutil.which('cmake').rpartition('/')[0]}"
    script = "cmake -P s.cmake; cmake -E cat copied.txt; cat other.cmake"
    scene.write({"checkout/copied.txt": "old"})
    whole, narrow = scene.watch(script), scene.watch(script, cmake=False)
    scene.write({f"checkout/{name}": "new" for name in names})
    assert (len(scene.differences(whole)), scene.differences(narrow)) == (3, ["copied.txt changed"])


def test_a_record_fits_another_checkout_with_another_cann(scene):
    scene.write({"checkout/a.c": "#include <k.h>\n#include <stdio.h>", "cann/8.1/k.h": "", "cann/latest/include/x": ""})
    (scene.top / "cann/latest/include/k.h").symlink_to("../../8.1/k.h")
    scene.env["ASCEND_HOME_PATH"] = f"{scene.top}/cann/latest"
    record = scene.watch("gcc -E -I$ASCEND_HOME_PATH/include a.c; ! [ -e ../neighbour ]")
    assert not record.is_local
    moved = scene.top / "a/deeper"
    for name in ("checkout", "cann"):
        shutil.copytree(scene.top / name, moved / name, symlinks=True)
        shutil.rmtree(scene.top / name)
    there = {"checkout": f"{moved}/checkout", "env": {**scene.env, "ASCEND_HOME_PATH": f"{moved}/cann/latest"}}
    assert scene.differences(record, **there) == []
    scene.write(
        {"a/deeper/cann/8.1/k.h": "int x;", "a/deeper/neighbour": "", "a/deeper/cann/latest/include/stdio.h": ""}
    )
    assert scene.differences(record, **there) == [
        "../neighbour is new",
        "a/deeper/cann/latest/include/k.h changed",
        "a/deeper/cann/latest/include/stdio.h is new",
    ]


def test_a_python_in_the_users_home_is_not_private(scene):
    assert not scene.watch(f"{sys.executable} -IS -c 'import json, ctypes'").is_local


def test_a_program_that_comes_earlier_on_path_is_a_change(scene):
    scene.env["PATH"] = f"{scene.other}:{scene.env['PATH']}"
    record = scene.watch("sort /dev/null")
    scene.write({"home/other/unrelated": "#!/bin/sh"})
    assert (record.is_local, scene.differences(record)) == (False, [])
    scene.write({"home/other/sort": "#!/bin/sh"})
    assert scene.differences(record) == ["sort is new"]


@pytest.mark.parametrize("script", ["cat $OTHER/key", "cat .key", "ls $OTHER", "! [ -e $OTHER/no-key ]"])
def test_private_files_stay_out_of_the_shared_parts(scene, script):
    scene.write({"home/other/key": "", "checkout/.key": ""})
    record = scene.watch(script)
    shared = repr((record.inside.answers, record.outside.answers))
    assert record.is_local and "key" not in shared and "other" not in shared


def test_a_run_inside_another_passes_on_what_it_read_under_its_own_roots(scene):
    scene.write({"home/other/k.h": "old", "checkout/build/made.h": "old", "checkout/keyed.h": "old"})
    outer = replace(scene.scope, own=("build",))
    inner = scene.watch("cat $OTHER/k.h build/made.h", env={**scene.env, "ASCEND_HOME_PATH": str(scene.other)})
    with Observer().watch(outer, scene.top) as watch:
        watch.include(inner, scene.scope)
        watch.include_files([f"{scene.checkout}/keyed.h"])
        record = watch.finish()
    assert (inner.is_local, record.is_local) == (False, True)
    scene.write({"home/other/k.h": "new", "checkout/build/made.h": "new", "checkout/keyed.h": "new"})
    assert scene.differences(record, env=outer.env) == ["keyed.h changed", "k.h changed"]


def test_two_records_merge_and_survive_packing(scene):
    scene.write({"checkout/a": "1", "checkout/b": "1"})
    first = scene.watch("cat a")
    merged = Record.unpack(first.merged(scene.watch("cat b")).pack())
    scene.write({"checkout/a": "2", "checkout/b": "2"})
    assert scene.differences(merged) == ["a changed", "b changed"]
    assert scene.differences(merged.without(["a"])) == ["b changed"]
    assert first.merged(scene.watch("cat a")).unstable == "a changed between two runs"
    assert Record.unpack((b"", b"x", b"", "", False)) is Record.unpack(None) is None
    assert [Facts.decode(Facts({key: ""}).data) for key in ("x", "type:.:relative", "type:loader:")] == [None] * 3


def test_a_long_command_sees_an_edit_after_its_first_check(scene):
    scene.write({"checkout/a": "1"})
    record, observer = scene.watch("cat a"), Observer()
    assert observer.differences(record, scene.scope) == ()
    scene.write({"checkout/a": "2"})
    time.sleep(0.1)
    assert observer.differences(record, scene.scope) == ("a changed",)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_a_record_that_holds_means_the_same_output(scene, seed):
    rng = random.Random(seed)
    paths = [f"$OTHER/{top}{rest}" for top in "abc" for rest in ("", "/x", "/y", "/x/z", "/../a", "/./y")]
    looks = ["cat {}", "ls {}/", "[ -e {} ]", "[ -d {} ]", "(cd {} && cat x)", "cat < {}", "cp -rL {} $t/c; cat $t/c/x"]
    edits = ["echo {n} > {0}", "rm -rf {0}", "mkdir -p {0}", "mv -T {0} {1}", "rm -rf {0}; ln -s {1} {0}"]

    def edit(count):
        lines = (rng.choice(edits).format(*rng.sample(paths, 2), n=rng.random()) for _ in range(count))
        scene.run("".join(f"({line}) 2> /dev/null || true\n" for line in lines))

    edit(25)
    verdicts = set()
    for _ in range(10):
        lines = (rng.choice(looks).format(rng.choice(paths)) for _ in range(3))
        script = "t=$(mktemp -d); " + "".join(f"{{ {x}; }} 2> /dev/null && echo yes; " for x in lines) + "rm -r $t"
        record = scene.watch(script)
        assert scene.differences(record) == []
        edit(2)
        verdicts.add(holds := not scene.differences(record))
        assert not holds or scene.run(script) == scene.output, script
    assert True in verdicts
