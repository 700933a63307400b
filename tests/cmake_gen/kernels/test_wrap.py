"""`tk wrap`, and what the kernel cache does with each call."""

import signal

import pytest

from tests.cmake_gen.packages.trees import GELU, PLAIN, wait_for

ONE_OP = (*PLAIN, "--ops=gelu")


def test_it_fixes_scripts_that_keep_an_old_binary_and_shares_with_tk_build(vllm):
    command = ("bash", "csrc/build.sh", "--pkg", "--ops=gelu")
    assert "2 kernels: 2 compiled" in vllm.wrap(*command).stderr
    vllm.append(f"csrc/{GELU}", "int edit;\n")
    assert "gelu.cpp changed: 2 kernels of 1 op" in vllm.wrap(*command).stderr
    assert vllm.packed("csrc") == vllm.plain("--ops=gelu", folder="csrc")
    assert not (vllm.root / ".tk").exists()
    assert vllm.build("gelu")["calls"] == (1, 0)


def test_a_script_that_calls_itself_keeps_its_files(nn):
    nn.replace("build.sh", "set -eo pipefail", "set -eo pipefail; [[ $1 != --again ]] || exit 0")
    nn.replace("build.sh", "pack ", "bash build.sh --again; pack ")
    nn.wrap(*ONE_OP)
    assert len(nn.packed()) == 4


def test_streams_status_and_arguments_pass_through(empty):
    script = 'cat; echo "$@"; echo error >&2; exit 7'
    done = empty.wrap("sh", "-c", script, "sh", "--json", "-v", "--", "算子", stdin="in\n", status=7)
    assert done.stdout == "in\n--json -v -- 算子\n"
    assert done.stderr == "error\n[tk] no kernel was compiled\n"
    assert "no-such-program" in empty.wrap("no-such-program", status=127).stderr


@pytest.mark.parametrize("words", [(), ("--",), ("make", "-j8")])
def test_the_command_must_follow_two_dashes(empty, words):
    assert "expected `--` and then a command" in empty.tk("wrap", *words, text=True, status=2).stderr


def test_a_signal_reaches_the_command(empty):
    process = empty.start("wrap", "--", "bash", "-c", "trap 'exit 9' TERM; touch ready; while sleep 0.05; do :; done")
    wait_for(empty.root / "ready")
    process.send_signal(signal.SIGTERM)
    process.communicate()
    assert process.returncode == 9


def test_the_users_own_bash_env_still_runs(nn):
    nn.write({"../own env.sh": f"export PATH={nn.cann}/bin:$PATH; touch {nn.root.parent}/ran"})
    nn.env["BASH_ENV"] = f"{nn.root.parent}/own env.sh"
    assert "2 compiled" in nn.wrap(*ONE_OP).stderr
    (nn.root.parent / "ran").unlink()
    assert nn.build("gelu")["calls"] == (1, 0)
    assert (nn.root.parent / "ran").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "old", "new", "message"),
    [
        ("../../cann/tools/steps.sh", "[-2]", "[8]", "not cached, as a static shape"),
        ("../../cann/tools/steps.sh", "--main_func", "--debug_dir=. --main_func", "what --debug_dir reads"),
        ("activation/gelu/op_host/CMakeLists.txt", "gelu", "gelu OPTIONS -Iinc", "inc depends on the working folder"),
        ("../../cann/tools/steps.sh", '"asc_opc', '"$ASCEND_HOME_PATH/bin/asc_opc', "did not pass through the cache"),
    ],
)
def test_what_is_not_understood_is_compiled_each_time_and_reported(nn, path, old, new, message):
    nn.replace(path, old, new)
    nn.wrap(*ONE_OP)
    assert message in nn.wrap(*ONE_OP).stderr
    assert nn.calls() == (1, 2)


def test_a_parameter_file_may_be_written_again_while_its_kernel_compiles(nn):
    rewrite = 'p=${3#*=}; sed "%s" $p > $p.new; mv $p.new $p'
    nn.before_compile(rewrite % "s/-2/-1/")
    assert "gelu_float.json changed during the compile" in nn.wrap(*ONE_OP).stderr
    nn.before_compile(rewrite % "")
    assert "not in the cache: 2 kernels" in nn.wrap(*ONE_OP).stderr
    assert "2 cached" in nn.wrap(*ONE_OP).stderr
    assert "--force: 2 kernels" in nn.wrap(*ONE_OP, flags=["--force"]).stderr


def test_a_kernel_that_gets_a_new_name_from_an_edit_is_no_first_build(nn):
    """As in vllm-ascend, whose binaries are named by a digest of their parameters."""
    nn.wrap(*ONE_OP)
    nn.replace("activation/gelu/op_host/gelu_def.cpp", "DT_FLOAT16", "DT_INT8")
    nn.append("activation/gelu/op_host/gelu_def.cpp", 'ExtendCfgInfo("enableVectorCore.flag", "true")\n')
    assert "the op's entry in the op list changed: 2 kernels" in nn.wrap(*ONE_OP).stderr


def test_a_debug_build_is_not_shared_between_checkouts(nn):
    nn.replace("activation/gelu/op_host/CMakeLists.txt", "gelu", "gelu OPTIONS -g")
    nn.wrap(*ONE_OP)
    assert "2 cached" in nn.wrap(*ONE_OP).stderr
    assert "2 compiled" in nn.clone("second").wrap(*ONE_OP).stderr


@pytest.mark.slow
def test_verify_finds_what_the_key_does_not_hold(nn):
    nn.build("gelu")
    verified = nn.build("gelu", "--verify-cache")
    assert (verified["calls"], verified["notes"][0]) == ((1, 2), "package (A2): 2 kernels: 2 cached, 2 verified")
    nn.before_compile('set -- "$@" $UNKEYED')
    nn.env["UNKEYED"] = "--soc_version=other"
    nn.replace(GELU, "void", "SOC void")
    nn.wrap(*ONE_OP)
    nn.env["UNKEYED"] = ""
    assert "differ from a fresh compile: gelu" in nn.wrap(*ONE_OP, flags=["--verify-cache"], status=1).stderr
    assert "2 cached" in nn.wrap(*ONE_OP).stderr
    assert nn.packed() == nn.plain("--ops=gelu")


@pytest.mark.slow
@pytest.mark.parametrize(("flags", "most"), [(["-j1"], "7"), ([], "1")])
def test_jobs_bound_the_compiles_whatever_the_script_starts(nn, flags, most):
    nn.env["MAX_JOBS"] = most
    nn.before_compile(f"mkdir {nn.cache}/busy || exit 1; sleep 0.1; rmdir {nn.cache}/busy")
    assert "7 compiled" in nn.wrap(*PLAIN, "-j7", flags=flags).stderr
