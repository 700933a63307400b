"""Each fault leaves a next build that equals a plain one."""

import os
import signal
import sys

import pytest

from tests.cmake_gen.packages.trees import GELU, GELU_TILING, PLAIN, Checkout, wait_for
from tests.engine.steps import in_namespace


@pytest.mark.slow
@pytest.mark.parametrize("hidden", ["", "&> /dev/null"])
def test_a_failing_kernel_is_shown_once_and_never_cached(nn, hidden):
    nn.replace("scripts/kernel/binary_script/build_kernels.sh", '"$jobs"', f'"$jobs" {hidden}')
    nn.append(GELU, "#error not today\n")
    for _ in range(2):
        nn.calls()
        failed = nn.tk("build", "gelu", text=True, status=1)
        (line,) = (line for line in (failed.stdout + failed.stderr).splitlines() if "error: #error not today" in line)
        assert f"{nn.root}/{GELU}:" in line
        assert "these ops have kernels that did not compile: gelu\n" in failed.stdout
        assert nn.calls() == (1, 2)


@pytest.mark.parametrize(("status", "error"), [(3, "exited with status 3"), (0, "exited 0, but wrote 0 .run files")])
def test_the_first_error_of_a_failed_script_is_shown(nn, status, error):
    noise = "echo 'CMake Error at ops.cmake:3 (message):'; echo '  no json'; seq 100; echo 'error: again'"
    nn.replace("build.sh", "source scripts", f"{noise}; exit {status}\nsource scripts")
    failed = nn.build(status=1)
    assert error in failed["error"]
    assert failed["notes"][-1].endswith("the first error in the log: CMake Error at ops.cmake:3 (message): no json")


def test_a_package_without_the_kernel_fails(nn):
    nn.replace("build.sh", "pack ", 'rm -r "$kernels/gelu"; pack ')
    assert "the package has no ascend910b kernel for gelu" in nn.build("gelu", "layer_norm", status=1)["error"]
    assert not (nn.root / "dist/packages").exists()


@pytest.mark.slow
@pytest.mark.parametrize("edited", [GELU_TILING, "../../cann/compiler/tikcpp/kernel_operator.h", "../cpath/far.h"])
def test_an_edit_during_the_build_is_not_cached_under_either_version(nn, edited):
    nn.write({"../cpath/far.h": "", "../edit.sh": ""})
    nn.env["CPATH"] = str(nn.root.parent / "cpath")
    nn.append(GELU, "#include <far.h>\n")
    old = nn.read(edited)
    new = old.replace("uint32_t", "uint8_t") + "int edit;\n"
    nn.write({"../new": new, "../edit.sh": f"cp {nn.root}/../new {nn.root}/{edited}"})
    if edited == GELU_TILING:  # Between the tiling library and the kernels.
        nn.replace("scripts/kernel/binary_script/build_kernels.sh", "for op in", ". ../edit.sh; for op in")
    else:
        nn.before_compile(f". {nn.root}/../edit.sh")
    nn.build("gelu")
    nn.write({"../edit.sh": ""})
    for text in (new, old):
        nn.write({edited: text})
        nn.build("gelu")
        wanted = ("uint8_t" if edited == GELU_TILING else "int edit;") in nn.staged()["ascend910b/gelu/Gelu_float.o"]
        assert wanted == (text == new)


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_build_keeps_the_kernels_that_it_finished(nn, number):
    nn.before_compile(f'case "$*" in *layer_norm*) mkdir {nn.cache}/stuck 2> /dev/null && sleep 100 ;; esac')
    process = nn.start("build", "-j1")
    wait_for(nn.cache / "stuck")
    process.send_signal(number)
    process.communicate()
    assert process.returncode == (130 if number == signal.SIGINT else -number)
    assert nn.build()["calls"] == (1, 3)
    assert nn.staged() == nn.plain()


def test_the_build_goes_on_if_tk_wrap_is_killed(nn):
    nn.before_compile(f"touch {nn.cache}/started; until [ -f {nn.cache}/go ]; do sleep 0.02; done")
    process = nn.start("wrap", "--", *PLAIN, "--ops=gelu", "-j1")
    wait_for(nn.cache / "started")
    process.kill()
    (nn.cache / "go").touch()
    process.communicate()
    assert nn.packed() == nn.plain("--ops=gelu")


@pytest.mark.slow
def test_two_builds_in_one_checkout_take_turns(nn):
    nn.before_compile(f"touch {nn.cache}/started; until [ -f {nn.cache}/go ]; do sleep 0.02; done")
    first = nn.start("build", "gelu")
    wait_for(nn.cache / "started")
    second = nn.start("wrap", "--", *PLAIN, "--ops=layer_norm")
    assert "waiting for another build" in second.stderr.readline()
    (nn.cache / "go").touch()
    for process in (first, second):
        process.communicate()
        assert process.returncode == 0
    assert (nn.staged(), nn.packed()) == (nn.plain("--ops=gelu"), nn.plain("--ops=layer_norm"))


def test_a_damaged_cache_is_a_miss(nn):
    nn.build("gelu")
    for file in filter(os.path.isfile, nn.cache.rglob("*")):
        if "results" not in file.parts:
            file.write_bytes(b"damage")
    second = nn.clone("second")
    assert second.build("gelu")["calls"] == (1, 2)
    assert second.staged() == second.plain("--ops=gelu")


def test_a_read_only_cache_gives_hits_and_new_kernels_stay_with_the_checkout(nn):
    as_user = () if os.getuid() else in_namespace("--map-user=1000", "--map-group=1000")
    nn.wrap(*PLAIN, "--ops=gelu")
    nn.run("chmod", "-R", "a-w", nn.cache)
    command = (*as_user, sys.executable, "-m", "toolkit", "wrap", "--", *PLAIN, "--ops=gelu,group_norm")
    first = nn.run(*command).stderr
    assert "2 compiled, 2 cached" in first
    assert f"is read-only, so new results are kept in {nn.root}/.tk/cache" in first
    assert "4 kernels: 4 cached" in nn.run(*command).stderr


def test_an_older_installed_vendor_does_not_supply_its_tiling_struct(vllm):
    vllm.tk("install", "gelu", "--chip", "A2")
    vllm.replace(f"csrc/{GELU_TILING}", "uint32_t", "uint8_t")
    vllm.wrap(*PLAIN, "--ops=gelu", cwd="csrc")
    wrapped = vllm.packed("csrc")
    assert "uint8_t" in wrapped["ascend910b/gelu/Gelu_float.o"]
    assert vllm.build("gelu")["calls"] == (1, 0)
    (vllm.cann / "opp/vendors/config.ini").unlink()
    assert wrapped == vllm.staged() == vllm.plain("--ops=gelu", folder="csrc")


@pytest.mark.slow
@pytest.mark.parametrize("flag", ["", "--unknown "], ids=["cached", "uncached"])
def test_nor_does_one_on_the_custom_path(nn, flag):
    nn.tk("install", "gelu", "--chip", "A2", "--to", nn.root.parent)
    nn.env["ASCEND_CUSTOM_OPP_PATH"] = f"{nn.root.parent}/vendors/custom_demo"
    nn.replace(GELU_TILING, "uint32_t", "uint8_t")
    nn.replace(nn.cann / "tools/steps.sh", "--main_func", f"{flag}--main_func")
    nn.before_compile("set -- $(echo $* | sed s/--unknown//)")
    nn.wrap(*PLAIN, "--ops=gelu")
    wrapped = nn.packed()
    nn.build("gelu")
    assert wrapped == nn.staged() == nn.plain("--ops=gelu")


def test_a_call_with_no_library_of_its_own_takes_the_installed_vendors(vllm):
    vllm.tk("install", "gelu", "--chip", "A2")
    vllm.replace("csrc/cmake/scripts/prepare.sh", "build_tiling ", "library=/dev/null; : ")
    vllm.wrap(*PLAIN, "--ops=gelu", cwd="csrc")
    assert "uint32_t" in vllm.packed("csrc")["ascend910b/gelu/Gelu_float.o"]


def test_what_a_killed_build_has_unpacked_is_removed_by_the_next(nn, tmp_path):
    nn.env["TMPDIR"] = str(tmp := tmp_path / "tmp")
    tmp.mkdir()
    nn.append("build.sh", f"sed -i '2s,^,mkdir {tmp_path}/killed \\&\\& exec kill -9 $PPID;,' build_out/*.run\n")
    process = nn.start("build", "gelu")
    process.communicate()
    assert process.returncode == -signal.SIGKILL
    nn.build("gelu")
    assert os.listdir(tmp) == []


def test_the_build_folder_itself_is_no_installed_vendor(vllm):
    vllm.replace("csrc/cmake/scripts/prepare.sh", "$PWD/build/custom", "$PWD/build")  # As in ops-math and ops-cv.
    assert vllm.build("gelu")["notes"][0] == "package (A2): 2 kernels: 2 compiled"
    assert vllm.wrap(*PLAIN, "--ops=gelu", cwd="csrc").stderr == "[tk] 2 kernels: 2 cached\n"


def test_no_cann_in_the_shell(nn):
    bare = Checkout(nn.root, nn.cache, nn.root.parent / "nowhere")
    assert "source CANN's set_env.sh" in bare.tk("build", status=2).json["error"]
    assert bare.tk("build", "--dry-run").json["actions"][0]["would_run"]
    assert "asc_opc: command not found; source" in bare.wrap("asc_opc", "op.py", status=127).stderr
    sourcing = bare.wrap("bash", "-c", f"source {nn.cann}/set_env.sh && bash build.sh --pkg --ops=gelu")
    assert "2 compiled" in sourcing.stderr


def test_a_root_with_spaces_is_refused_and_a_chinese_one_works(nn):
    assert "splits its commands on spaces" in nn.clone("my ops").tk("build", status=2).json["error"]
    nn.build("gelu")
    chinese = nn.clone("算子")
    chinese.append("build.sh", "# edit\n")
    assert chinese.build("gelu")["calls"] == (1, 0)
