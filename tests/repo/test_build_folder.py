"""build/ remembers what it was made from."""

import os
import sys

import pytest

from tests.cmake_gen.packages.trees import GELU, PLAIN, Checkout, install_cann
from tests.repo.made_by_cmake import MadeByCMake

ONE_OP = (*PLAIN, "--ops=gelu")


@pytest.fixture
def tree(tmp_path):
    return MadeByCMake(tmp_path)


@pytest.fixture
def vllm(tmp_path):
    """Its script skips a kernel whose binary exists."""
    install_cann(tmp_path / "cann")
    checkout = Checkout(tmp_path / "work/repo", tmp_path / "cache", tmp_path / "cann")
    checkout.add_vendored_repository()
    return checkout


def wrapped(tree):
    """The host program's values, and how many of its three sources were compiled."""
    tree.wrap(*ONE_OP)
    return tree.values(tree.packed()), tree.host_compiles()


def test_a_header_whose_name_is_escaped_in_a_depfile_counts_too(tree):
    header = "common/inc/尺寸 #1$.h"
    tree.write({"common/inc/sizes.h": '#include "尺寸 #1$.h"\n'})
    tree.define("SIZES", 0, path=header)
    wrapped(tree)
    tree.define("SIZES", 1, path=header, old=True)
    assert wrapped(tree)[0][0] == "1"


@pytest.mark.slow
def test_only_what_depends_on_a_change_is_compiled_again_whatever_its_time(tree):
    first, compiled = wrapped(tree)
    assert (first[:4], compiled) == (["0"] * 4, 3)
    assert wrapped(tree) == (first, 0)
    tree.append(GELU)
    tree.write({"README.md": "new", "notes.txt": "new"})
    assert wrapped(tree) == (first, 0)

    tree.define("SIZES", 1, old=True)
    assert wrapped(tree) == (["1", *first[1:]], 2)
    tree.define("SIZES", 2, path="common/first/sizes.h", old=True)
    assert wrapped(tree) == (["2", *first[1:]], 2)
    (tree.root / "common/first/sizes.h").unlink()
    tree.append("activation/gelu/op_host/gelu_def.cpp", "\n")
    assert wrapped(tree) == (["1", "0", "0", "0", str(int(first[4]) + 1)], 2)


@pytest.mark.slow
def test_generated_host_code_in_a_stale_folder_stays_until_host_code_changes(tree):
    rule = "add_custom_command(OUTPUT tbe/graph/proto.cpp COMMAND mkdir -p tbe/graph COMMAND touch tbe/graph/proto.cpp)"
    tree.append("CMakeLists.txt", f"{rule}\ntarget_sources(host PRIVATE tbe/graph/proto.cpp)\n")
    tree.append("build.sh", "touch build/tbe/.run$$\n")
    assert [wrapped(tree)[1], wrapped(tree)[1]] == [4, 0]
    assert len(list(tree.root.glob("build/tbe/.run*"))) == 1
    tree.append("activation/gelu/op_host/gelu_def.cpp", "\n")
    assert wrapped(tree)[1] == 2


@pytest.mark.slow
def test_it_starts_afresh_when_an_input_outside_the_sources_differs(tree):
    tree.build("gelu")
    for place, name in enumerate(("JSON", "RUNTIME", "ELSEWHERE"), 1):
        tree.host_compiles()
        tree.define(name, 7, old=True)
        tree.build("gelu")
        assert (tree.values(tree.staged())[place], tree.host_compiles()) == ("7", 3)
    assert not (tree.root / ".tk/set-aside").exists()


@pytest.mark.slow
def test_it_starts_afresh_when_third_party_code_outside_the_checkout_differs(tree):
    tree.replace("build.sh", "        --jit)", "        --cann_3rd_lib_path=*) ;;\n        --jit)")
    tree.env["ASCEND_3RD_LIB_PATH"] = str(tree.headers["ELSEWHERE"].parent)
    for value in (0, 2):
        tree.define("ELSEWHERE", value, old=True)
        tree.build("gelu")
        assert tree.values(tree.staged())[3] == str(value)
    for value, status in ((0, 0), (1, 1)):
        tree.define("ELSEWHERE", value, old=True)
        tree.tk("test", "gelu", "--layer", "kernel", "--no-cov", status=status)


@pytest.mark.slow
def test_going_between_wrap_and_build_keeps_the_folder_until_third_party_code_changes(tree):
    tree.replace("build.sh", "        --jit)", "        --cann_3rd_lib_path=*) ;;\n        --jit)")
    tree.env["ASCEND_3RD_LIB_PATH"] = place = str(tree.headers["ELSEWHERE"].parent)
    command = (*ONE_OP, f"--cann_3rd_lib_path={place}")
    tree.build("gelu")
    tree.wrap(*command)
    tree.append(GELU)
    tree.build("gelu")
    assert tree.host_compiles() == 5  # All three, and then the generated one twice, as the arguments differ.
    tree.define("ELSEWHERE", 2, old=True)
    tree.wrap(*command)
    assert tree.values(tree.packed())[3] == "2"


def test_generated_host_code_stays_however_deep_it_lies_in_a_stale_folder(tree):
    tree.write({"pants.toml": '[tk.repository]\nhost_generated = ["build/autogen", "build/tbe/a/b"]\n'})
    tree.append("build.sh", "mkdir -p build/tbe/a/b; touch build/tbe/a/stale$$ build/tbe/a/b/kept$$\n")
    wrapped(tree)
    wrapped(tree)
    assert sorted(path.name[:4] for path in tree.root.glob("build/tbe/a/**/*[0-9]")) == ["kept", "kept", "stal"]


@pytest.mark.slow
def test_a_header_that_an_incremental_build_never_looked_for_still_counts(tree):
    tree.build("gelu")
    tree.append(GELU)
    tree.build("gelu")
    tree.define("ELSEWHERE", 5, path=tree.cann / "include/elsewhere.h", old=True)
    tree.build("gelu")
    assert tree.values(tree.staged())[3] == "5"


@pytest.mark.slow
def test_what_a_build_without_tk_has_compiled_is_not_trusted(tree):
    first, _ = wrapped(tree)
    header = tree.headers["SIZES"]
    header.rename(tree.root.parent / "kept")
    tree.define("SIZES", 9)
    tree.run(*ONE_OP)
    (tree.root.parent / "kept").rename(header)
    assert wrapped(tree)[0] == first


def test_files_of_unknown_origin_are_set_aside_once_and_tracked_ones_stay(vllm):
    vllm.write({"csrc/build/impl/notes.txt": "tracked", "csrc/.gitignore": ""})
    vllm.commit()
    vllm.write({"csrc/build/binary/mine.bin": "mine", "csrc/build/impl/draft.txt": "mine too"})
    command = ("bash", "csrc/build.sh", "--pkg", "--ops=gelu")
    assert "moved csrc/build/binary, csrc/build/impl/draft.txt to .tk/set-aside/" in vllm.wrap(*command).stderr
    vllm.append(f"csrc/{GELU}")
    vllm.write({"csrc/build/binary/later.bin": "later"})
    assert "moved csrc/build/binary/later.bin to" in vllm.wrap(*command).stderr
    assert "moved" not in vllm.wrap(*command).stderr
    aside = sorted(path.read_text() for path in vllm.root.glob(".tk/set-aside/**/*") if path.is_file())
    assert (aside, vllm.read("csrc/build/impl/notes.txt")) == (["later", "mine", "mine too"], "tracked")


def test_nothing_is_removed_when_git_cannot_say_what_it_tracks(vllm):
    vllm.write({"csrc/build/impl/notes.txt": "tracked", "csrc/.gitignore": "", "../bin/git": "#!/bin/sh\nexit 128\n"})
    vllm.commit()
    vllm.env["PATH"] = f"{vllm.root.parent}/bin:{vllm.env['PATH']}"
    assert "safe.directory" in vllm.wrap("bash", "csrc/build.sh", "--pkg", status=1).stderr
    assert os.listdir(vllm.root / "csrc/build/impl") == ["notes.txt"]


def test_an_ignored_build_file_is_not_dropped_when_git_cannot_say_whether_it_is_tracked(repo):
    repo.write({".gitignore": "lib/\n", "lib/BUILD": "test_step(name='t', command='false')"})
    repo.write({"../bin/git": "#!/bin/sh\nexit 128\n"})
    repo.commit()
    repo.env["PATH"] = f"{repo.root.parent}/bin:{repo.env['PATH']}"
    assert "git cannot say which files" in repo.tk("list", status=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize("how", ["-c", "outer.sh", "outermost.sh"])
def test_a_sourced_script_ships_no_old_kernel(vllm, how):
    line = 'cd csrc; name=build.sh; . "./$name" --pkg --ops=gelu'
    vllm.replace("csrc/build.sh", '"$(dirname "$0")"', '"$(dirname "${BASH_SOURCE[0]}")"')
    vllm.write({"outer.sh": f"set -eu\n{line}\n", "outermost.sh": "set -eu\nsource outer.sh\n"})
    for text in ("int first;\n", "int second;\n"):
        vllm.append(f"csrc/{GELU}", text)
        vllm.wrap("bash", *(("-c", line) if how == "-c" else (how,)))
        assert text in vllm.packed("csrc")["ascend910b/gelu/Gelu_float.o"]


def test_a_repositorys_own_cache_hides_no_kernel_but_keeps_its_third_party_code(vllm):
    own_cache = """
        cache=${VLLM_ASCEND_BUILD_CACHE_DIR:-$PWD/build_cache}
        [[ -e $cache/third_party/protobuf ]] || { mkdir -p "$cache/third_party"; echo >> ../../protobuf; }
        touch "$cache/third_party/protobuf"
        if [[ -d $cache/kernels ]]; then mkdir -p build/binary/$soc; cp -r "$cache/kernels" build/binary/$soc/bin; fi
    """
    script = "csrc/cmake/scripts/prepare.sh"
    vllm.write(
        {script: f'{own_cache}\n{vllm.read(script)}\nrm -rf "$cache/kernels"; cp -r "$kernels" "$cache/kernels"'}
    )
    vllm.run("bash", "csrc/build.sh", "--pkg", "--ops=gelu")
    for text in ("int first;\n", "int second;\n"):
        vllm.append(f"csrc/{GELU}", text)
        vllm.build("gelu")
        assert text in vllm.staged()["ascend910b/gelu/Gelu_float.o"]
    assert vllm.read("../protobuf") == "\n"
    assert vllm.build("gelu")["status"] == "cached"


@pytest.mark.slow
def test_after_a_kill_the_folder_is_not_trusted(tree):
    wrapped(tree)
    tree.before_compile("kill -9 $(cat $ASCEND_HOME_PATH.pid)")
    tree.append(GELU)
    tk = (sys.executable, "-m", "toolkit", "wrap", "--", *ONE_OP)
    tree.run("sh", "-c", 'echo $$ > $ASCEND_HOME_PATH.pid; exec "$@"', "sh", *tk, status=-9)
    tree.before_compile("")
    tree.host_compiles()
    assert wrapped(tree)[1] == 3
