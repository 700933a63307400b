import pytest

from ci_ut.op_ut.legacy import legacy_selection


@pytest.fixture
def ops(ops):
    ops.op("norm/rms", kernel='#include "../conv2d/conv2d.h"\n')
    ops.op("norm/norm_common")
    ops.op("conv/conv2d")
    ops.op("experimental/conv/conv2d")
    ops.env["ASCEND_3RD_LIB_PATH"] = "/libs"
    return ops


@pytest.mark.parametrize(
    ("changed", "chosen"),
    [
        (["conv/conv2d/op_kernel/a.h", "norm/rms/op_kernel/a.h", "conv/conv2d/op_kernel/b.h"], ["conv2d", "rms"]),
        (["experimental/conv/conv2d/op_kernel/a.h"], ["conv2d"]),
        (["norm/rms/op_kernel_aicpu/a.h"], ["rms"]),
        (["conv/conv2d/op_kernel/rms/a.h"], ["rms"]),
        (["norm/norm_common/op_kernel/a.h", "norm/rms/op_host/a.h", "rms/op_kernel/a.h"], []),
        (["norm/rms/op_kernel/README.md", "norm/rms/op_api/op_kernel.h"], []),
    ],
)
def test_the_old_rule_with_its_faults(ops, changed, chosen):
    assert list(legacy_selection(ops.open(), changed)) == chosen


def test_the_old_calls_are_made_every_time(ops):
    ops.write({"pr_filelist.txt": "norm/rms/op_kernel/rms.h\n"})
    ops.tk("test", "--legacy")
    ops.tk("test", "--legacy")
    socs = ("ascend910b", "ascend310p", "ascend950")
    assert ops.calls() == [f"-u --opkernel --ops=rms --cov --soc={s} --cann_3rd_lib_path=/libs -j16" for s in socs] * 2


def test_it_echoes_each_call_and_stops_at_the_first_failure(ops):
    ops.env["FAIL"] = "310p"
    changed = ["norm/rms/op_kernel/rms.h", "conv/conv2d/op_kernel/conv2d.h"]
    lines = ops.test(changed, "--legacy", "--no_cov", text=True, status=1).stdout.splitlines()
    assert [line for line in lines if line.startswith("[EXECUTE") or line.endswith("ut fail")] == [
        "[EXECUTE_COMMAND] bash build.sh -u --opkernel --ops=rms  --soc=ascend910b",
        "[EXECUTE_COMMAND] bash build.sh -u --opkernel --ops=rms  --soc=ascend310p",
        "rms kernel ut fail",
    ]
    assert len(ops.calls()) == 2
    assert "1 failed, 4 skipped" in lines[-1]


def test_a_log_of_both_streams_reads_as_the_scripts_did(ops):
    ops.env["FAIL"] = "910b"
    ops.write({"pr_filelist.txt": "norm/rms/op_kernel/rms.h\n"})
    lines = ops.run("sh", "-c", "tk test --legacy 2>&1", status=1).stdout.splitlines()
    echo = "[EXECUTE_COMMAND] bash build.sh -u --opkernel --ops=rms --cov --soc=ascend910b"
    after = lines[lines.index(echo) + 1 :]
    assert (after[0].split()[0], after[1]) == ("<broken>", "rms kernel ut fail")
    assert lines.count(echo) == 1


def test_an_image_refresh_adds_sixty_calls(ops):
    ops.env["FAIL"] = "conv3d_transpose_v2"
    outcome = ops.test(["scripts/ci/mirror_update_time.txt"], "--legacy", text=True, status=1)
    calls = ops.calls()
    assert len(calls) == 60
    assert calls[0] == "-u --ops=foreach_abs --soc=ascend910b --cann_3rd_lib_path=/libs -j16"
    assert calls[34] == "-u --opapi --ophost --ops=foreach_abs --soc=ascend950 --cann_3rd_lib_path=/libs -j16"
    assert "\nconv3d_transpose_v2 ascend950 api/host ut fail\n" in outcome.stdout


def test_a_missing_list_and_flags_that_would_alter_the_calls_are_errors(ops):
    assert "cannot read pr_filelist.txt" in ops.tk("test", "--legacy", status=2).stderr
    assert "cannot take --batch" in ops.test([], "--legacy", "--batch", status=2).stderr


def test_the_comparison_names_what_was_missed_and_what_was_needless(ops):
    legacy = ops.plan(["experimental/conv/conv2d/op_kernel/a.h"], "--compare-legacy")["legacy"]
    assert legacy == {
        "selected": ["conv2d"],
        "missed": ["experimental/conv2d"],
        "needless": ["conv2d"],
        "empty_calls": 2,
    }
    text = ops.test(["conv/conv2d/op_kernel/conv2d.h"], "--compare-legacy", "-n", text=True).stdout
    assert "would have run 1 of these 2 ops" in text
    assert "would have missed: rms\n" in text
