"""Kernels that a build gives straight to `bisheng` or `ccec`."""

import os
import random
import shutil
import signal
import subprocess
import sys

import pytest

from tests.cmake_gen.kernels.direct import BUILDS, CMAKE, FLAGS, SUM
from tests.cmake_gen.packages.trees import wait_for
from tests.engine.steps import in_namespace

BOTH = ["copy", "sum"]
BUILD = ("bash", "build.sh")


@pytest.mark.slow
@pytest.mark.parametrize("kind", BUILDS)
def test_after_random_edits_a_build_equals_a_plain_one(blas, kind):
    """There are few values, so that earlier states come back. Some files come with an old time."""
    chance = random.Random(kind)
    blas.write(BUILDS[kind])
    blas.append("src/copy.asc", '#if __has_include("probed.h")\n#include "probed.h"\n#endif\n')
    assert blas.compiles(*BUILD) == BOTH
    second = blas.clone("second")
    assert second.compiles(*BUILD) == [] and second.is_fresh(*BUILD)
    paths = ["include/tile.h", "include/reduce.h", "include/probed.h", "src/tile.h", "lib/libqueue.a"]
    paths += ["include/kernel_operator.h", blas.cann / "compiler/tikcpp/kernel_operator.h"]
    needed = {path for path in paths if (blas.root / path).exists()}
    for step in range(5):
        for path in chance.sample(paths, 2):
            blas.write({path: f"int value_{(value := chance.randrange(3))};\n"})
            if not value and path not in needed:
                (blas.root / path).unlink()
            elif chance.random() < 0.5:
                os.utime(blas.root / path, (1, 1))
        blas.wrap(*BUILD)
        assert blas.is_fresh(*BUILD), f"step {step}"


def test_an_edit_compiles_only_its_users_even_if_no_rule_names_the_header(blas):
    blas.replace("Makefile", "-Iinclude", "-Iinclude -DLIBRARY=build/libblas.so")
    assert (
        blas.wrap().stderr
        == "[tk] 2 kernels: 2 compiled\n[tk]   first build: 2 kernels of 2 sources (copy.asc, sum.asc)\n"
    )
    os.utime(blas.root / "include/tile.h")
    assert blas.wrap().stderr == "[tk] no kernel was compiled\n"
    blas.append("include/reduce.h", "int edit;\n")
    assert "gave a new mtime to 1 source whose headers changed (sum.asc)" in blas.wrap("true").stderr
    assert "reduce.h changed: 1 kernel of 1 source (sum.asc)" in blas.wrap().stderr
    assert blas.compiled() == ["sum"] and blas.is_fresh()
    shutil.rmtree(blas.root / "build")
    assert blas.wrap().stderr == "[tk] 2 kernels: 2 cached\n"
    assert not (blas.root / ".tk").exists()


def test_a_hit_leaves_a_build_folder_that_works_without_tk(blas):
    blas.write(CMAKE)
    blas.wrap(*BUILD)
    second = blas.clone("second 算子")
    assert second.compiles(*BUILD) == []
    second.append("include/tile.h", "int edit;\n")
    second.run("cmake", "--build", "build")
    assert second.compiled() == BOTH and second.is_fresh(*BUILD)


def test_a_hit_gives_the_warnings_and_the_depfile_of_this_call(blas):
    def call(checkout, *depfile):
        return ("bisheng", FLAGS[0], f"-I{checkout.root}/include", "-MD", *depfile, "-c", "src/sum.asc", "-osum.o")

    blas.append("include/tile.h", "#warning slow\n")
    blas.wrap(*call(blas, "-MT", "first", "-MF", "first.d"))
    second = blas.clone("the #2")
    for depfile, name in (((), "sum.d"), (("-MTc", "-MQ", "a$b", "-MFdeps"), "deps")):
        plain = second.run(*call(second, *depfile)).stderr, second.read(name).replace("\\\n", "").split()
        (second.root / name).unlink()
        hit = second.wrap(*call(second, *depfile))
        assert "#warning slow" in plain[0] and hit.stderr == f"{plain[0]}[tk] 1 kernel: 1 cached\n"
        assert second.read(name).replace("\\\n", "").split() == plain[1]


@pytest.mark.parametrize(("flag", "text"), [("-g", ""), ("-O2", "const char* file = __FILE__;\n")])
def test_a_binary_that_holds_the_checkouts_path_stays_with_that_checkout(blas, flag, text):
    blas.append("src/sum.asc", text)
    command = ("sh", "-c", f'bisheng {" ".join(FLAGS)} {flag} -c "$PWD/src/sum.asc" -o sum.o')
    assert (blas.compiles(*command), blas.compiles(*command)) == (["sum"], [])
    second = blas.clone("second")
    assert "the checkout's path" in second.wrap(*command).stderr
    assert f"{second.root}/" in second.read("sum.o") and f"{blas.root}/" not in second.read("sum.o")
    (link := blas.root.parent / "link").symlink_to(blas.root)
    blas.wrap("sh", "-c", f"cd {link} && {command[2]}")
    assert f"{link}/" in blas.read("sum.o")


def test_what_no_scan_can_show_is_observed(blas):
    torch = blas.root.parent / "site-packages/torch"
    blas.write({torch / "torch.h": '#include "more.h"\n', torch / "more.h": "", "include/chosen.h": ""})
    blas.append("src/sum.asc", "#include <torch.h>\n#include CHOSEN\n")
    blas.replace("Makefile", "-Iinclude", f"-Iinclude -I{torch} '-DCHOSEN=<chosen.h>'")
    blas.wrap()
    for header in (torch / "more.h", "include/chosen.h"):
        blas.append(header, "int edit;\n")
        assert f"{os.path.basename(header)} changed: 1 kernel" in blas.wrap().stderr
        assert blas.is_fresh()
    shutil.rmtree(blas.root / "build")
    assert blas.compiles() == []


def test_a_compiler_that_cannot_be_observed_is_cached_only_if_the_scan_is_complete(blas):
    blas.run("gcc", "-static", "-xc", "-", "-o", blas.cann / "bin/static", stdin="int main() { return 0; }")
    blas.env["HOOK"] = "static"
    assert (blas.compiles(*SUM), blas.compiles(*SUM)) == (["sum"], [])
    blas.append("src/sum.asc", '#define NAME "tile.h"\n#include NAME\n')
    assert "not cached, as its includes cannot all be followed, and static cannot" in blas.wrap(*SUM).stderr
    assert blas.compiles(*SUM) == ["sum"]


def test_calls_that_are_passed_on_or_run_uncached(blas):
    blas.write({"host.cpp": "int host;", "flags": "", "meta.aicpu": "int cpu;", "CMakeFiles/CMakeTmp/test.asc": ""})
    blas.write({"dated.asc": "auto day = __DATE__;"})
    script = f"""
        set -e
        bisheng -c host.cpp -o host.o
        bisheng {FLAGS[0]} -shared host.o -o host.so
        {" ".join(SUM)} -E
        (cd CMakeFiles/CMakeTmp && bisheng -c test.asc -o test.o)
        for flag in -DGEN_ACLRT=include -save-temps --coverage @flags -march=native; do
            HOOK='set -- "${{@/@flags/-O2}}"' {" ".join(SUM)} $flag
        done
        bisheng -x aicpu -c meta.aicpu -o meta.o
        {" ".join(SUM[:-1])} /dev/null
        env -i PATH="$PATH" bisheng -c dated.asc -o dated.o
        HOOK='echo > sum.extra' {" ".join(SUM)} -DBESIDE
        HOOK='touch "${{@: -1}}.json"' {" ".join(SUM)} -DWITH_OUTPUT
    """
    for _ in range(2):
        summary = blas.wrap("bash", "-c", script).stderr
        assert summary.startswith("[tk] 10 kernels: 10 compiled uncached\n")
    for why in (
        "headers for GEN_ACLRT",
        "-save-temps reads or",
        "@flags reads",
        "-march depends",
        "AI CPU",
        "no plain",
    ):
        assert why in summary
    assert "also writes sum.extra" in summary and "also writes sum.o.json" in summary
    assert "dated.asc uses __DATE__" in summary
    assert (blas.root / "sum.o.json").exists()
    assert blas.wrap(*SUM, flags=["--opc-only"]).stderr == "[tk] no kernel was compiled\n"


def test_a_kernel_under_opc_is_cached_once(nn):
    nn.before_compile('bisheng -c "$0.asc" -o "$PWD/inner.o"')
    nn.write({nn.cann / "bin/asc_opc.asc": "int inner;"})
    assert nn.wrap("bash", "build.sh", "--ops=gelu").stderr.startswith("[tk] 2 kernels: 2 compiled\n")


@pytest.mark.skipif(not shutil.which("ccache"), reason="ccache is not installed")
@pytest.mark.parametrize("start", ["ccache bisheng", "ccache $ASCEND_HOME_PATH/bin/ccec", "../link/bisheng"])
def test_ccache_answers_for_host_code_and_never_for_a_kernel(blas, start):
    """It preprocesses for the host, and so misses a header that only the device reads."""
    blas.write({"host.cpp": "int host;", "include/device.h": "", "../link/.keep": ""})
    blas.append("src/sum.asc", '#ifdef __DEVICE__\n#include "device.h"\n#endif\n')
    (blas.root / "src/sum.asc").rename(blas.root / "src/sum.cpp")
    (blas.root / "../link/bisheng").symlink_to(shutil.which("ccache"))
    blas.env["CCACHE_DIR"] = str(blas.root.parent / "ccache")
    blas.env.pop("CCACHE_DISABLE", None)
    script = f"ccache g++ -c host.cpp -o host.o && {start} {' '.join(FLAGS)} -c src/sum.cpp -o sum.o"
    for value, compiled in (("old", ["sum"]), ("new", ["sum"]), ("old", [])):
        blas.write({"include/device.h": f"int {value}_value;"})
        compiles = blas.compiles("sh", "-c", script)
        assert f"int {value}_value;" in blas.read("sum.o") and compiles == compiled
    assert "direct_cache_hit\t2" in blas.run("ccache", "--print-stats").stdout


def test_a_source_that_cannot_get_a_new_mtime_loses_its_object(blas):
    blas.wrap()
    blas.append("include/reduce.h", "int edit;\n")
    read_only = 'mount --bind -r src src && exec "$@"'
    blas.run(*in_namespace("-rm"), "sh", "-c", read_only, "sh", sys.executable, "-m", "toolkit", "wrap", "--", "make")
    assert blas.is_fresh()


def test_verify_and_force_compile_again(blas):
    blas.env["HOOK"] = 'set -- "$@" -DkTile=other'
    blas.wrap(*SUM)
    assert "1 cached, 1 verified" in blas.wrap(*SUM, flags=["--verify-cache"]).stderr
    blas.env["HOOK"] = ""
    assert "differ from a fresh compile: sum.asc" in blas.wrap(*SUM, flags=["--verify-cache"], status=1).stderr
    assert blas.compiles(*SUM) == [] and blas.is_fresh(*SUM, file="sum.o")
    assert blas.compiles(*SUM, flags=["--force"]) == ["sum"]


def test_a_failing_compile_is_shown_once_and_leaves_no_object(blas):
    blas.wrap()
    blas.append("include/reduce.h", "#error not today\n")
    for _ in range(2):
        failed = blas.wrap(status=2).stderr
        assert failed.count("error: #error not today") == 1 and "[tk] 1 kernel: 1 failed" in failed
        assert not (blas.root / "build/sum.o").exists()
    blas.replace("include/reduce.h", "#error not today\n", "")
    assert blas.compiles() == [] and blas.is_fresh()


@pytest.mark.parametrize(
    ("number", "compiler"),
    [
        (signal.SIGINT, "exec {python} ../wait.py"),
        (signal.SIGKILL, "exec {python} ../wait.py"),
        (signal.SIGINT, "trap 'exit 0' INT; {python} ../wait.py"),
    ],
    ids=["interrupted", "killed", "the compiler claims success"],
)
def test_an_interrupted_build_keeps_what_it_finished(blas, number, compiler):
    # The program that waits says so itself, and has no handler: bash and Python can each lose an early SIGINT.
    wait = "import os, signal, time\nsignal.signal(2, signal.SIG_DFL)\nos.mkdir('../stuck')\ntime.sleep(100)\n"
    blas.write({"../wait.py": wait})
    hook = f'[[ $* != *sum.asc* ]] || {{ echo half > "${{@: -1}}"; {compiler.format(python=sys.executable)}; }}'
    argv = [sys.executable, "-m", "toolkit", "wrap", "--", "make"]
    with subprocess.Popen(argv, cwd=blas.root, env={**blas.env, "HOOK": hook}, start_new_session=True) as process:
        wait_for(blas.root.parent / "stuck")
        os.killpg(process.pid, number)
    # make 4.3 exits with 2 if the signal reaches it just as it has reaped its child.
    assert process.returncode in ((130, 2) if number == signal.SIGINT else (-number,))
    assert blas.compiled() == BOTH  # Each once: the signal starts no compiler again.
    assert blas.compiles() == ["sum"] and blas.is_fresh()
    blas.append("include/tile.h", "int edit;\n")
    assert blas.compiles() == BOTH and blas.is_fresh()


def test_a_header_that_is_edited_during_the_compile_is_cached_under_neither_version(blas):
    old = blas.read("include/reduce.h")
    blas.env["HOOK"] = "[[ $* != *sum.asc* ]] || trap 'echo \"int edit;\" >> include/reduce.h' EXIT"
    assert "not cached, as reduce.h changed during the compile" in blas.wrap().stderr
    blas.env["HOOK"] = ""
    assert blas.compiles() == ["sum"] and blas.is_fresh()
    blas.write({"include/reduce.h": old})
    assert blas.compiles() == ["sum"] and blas.is_fresh()


def test_two_builds_that_write_one_file_at_once_do_not_mix_their_results(blas):
    blas.env["HOOK"] = "trap 'touch ../$$.done; until [[ $(echo ../*.done) == *\\ * ]]; do sleep 0.02; done' EXIT"
    calls = [(*SUM, f"-DkTile={name}") for name in ("first", "second")]
    for process in [blas.start("wrap", "-j2", "--", *call) for call in calls]:
        process.communicate()
        assert process.returncode == 0
    blas.env["HOOK"] = ""
    for call in calls:
        blas.wrap(*call)
        assert blas.is_fresh(*call, file="sum.o")


def test_the_compiler_keeps_makes_jobserver_and_tk_bounds_the_compiles(blas):
    blas.write({"inner.mk": "all:\n\t@echo $(filter --jobserver%,$(MAKEFLAGS)) >> $(CURDIR)/../flags\n"})
    blas.replace("Makefile", "\tbisheng $(FLAGS)", "\t+bisheng $(FLAGS)")
    busy = blas.root.parent / "busy"
    blas.env["HOOK"] = f"[[ $* != *.asc* ]] || {{ mkdir {busy}; make -s -f inner.mk; sleep 0.1; rmdir {busy}; }}"
    done = blas.wrap("make", "-s", "-j4", flags=["-j1"])
    assert "jobserver unavailable" not in done.stderr and blas.read("../flags").count("--jobserver") == 2
    assert blas.is_fresh()


def test_without_a_c_compiler_the_build_runs_and_tk_says_what_it_cannot_see(blas):
    blas.env["TK_OBSERVE_CC"] = "/nonexistent"
    assert "warning: tk cannot see or cache direct calls of bisheng and ccec" in blas.wrap().stderr
    assert blas.compiled() == BOTH and blas.is_fresh()


def test_doctor_names_the_kinds_of_build_and_the_command(blas):
    blas.write({"lib/CMakeLists.txt": "find_package(ASC REQUIRED)\n# ascendc_library(old)", "scripts/build.sh": ""})
    blas.commit()
    blas.write({"untracked.cmake": "ascendc_library(x)"})
    report = blas.tk("doctor", status=None).json
    checks = {check["name"]: check["detail"] for check in report["checks"]}
    assert (
        checks["kernels"] == "the CMake language ASC (lib/CMakeLists.txt); direct calls of bisheng or ccec (Makefile)"
    )
    assert [step["command"] for step in report["next"]] == ["tk wrap -- bash scripts/build.sh"]
    blas.env["PATH"] = f"{blas.cann}/bin"
    (blas.cann / "bin/git").symlink_to(shutil.which("git"))
    assert "install it" in {c["name"]: c["detail"] for c in blas.tk("doctor", status=None).json["checks"]}["ccache"]
