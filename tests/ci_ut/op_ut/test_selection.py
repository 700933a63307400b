import os
import shutil
import time

import pytest

from tests.ci_ut.ops_repo import selected


@pytest.mark.parametrize(
    ("path", "layers"),
    [
        ("op_kernel/arch35/gone.h", "kernel"),
        ("tests/ut/op_kernel/data/gen.py", "kernel"),
        ("op_host/x_tiling.cpp", "kernel host"),
        ("op_host/x_infershape.cpp", "host"),
        ("op_host/op_api/aclnn_x.cpp", "api"),
        ("op_api/aclnn_x.cpp", "api"),
        ("op_graph/x_proto.h", "graph"),
        ("tests/ut/op_host/test_x.cpp", "host"),
        ("tests/ut/CMakeLists.txt", "kernel host api graph"),
        ("op_kernel/README.md", ""),
        ("op_kernel_aicpu/x.cpp", ""),
        ("examples/test_x.cpp", ""),
    ],
)
def test_own_files_select_their_layers(ops, path, layers):
    ops.op("norm/x")
    ops.op("experimental/norm/x")
    for layer in ("kernel", "host", "api", "graph"):
        assert ops.affected(f"norm/x/{path}", layer=layer) == (["x"] if layer in layers else []), layer


@pytest.mark.parametrize(
    ("include", "header"),
    [
        ('"../lib/h.h"', "conv/lib/op_kernel/h.h"),
        ("<lib/h.h>", "conv/lib/op_kernel/h.h"),
        ('"../inc/h.h"', "common/inc/op_kernel/h.h"),
        ('"cmct/h.h"', "matmul/common/cmct/h.h"),
        ('"h.h"', "conv/common/op_kernel/h.h"),
        ('"h.h"', "tests/ut/common/h.h"),
        ('"../../../../conv/lib/op_host/h.h"', "conv/lib/op_host/h.h"),
        ('"../../../conv/lib/op_host/h.h"', "conv/lib/op_host/h.h"),
    ],
)
def test_includes_resolve_through_the_staging_folder_and_count_after_a_deletion(ops, include, header):
    ops.op("norm/user", kernel=f"#include {include}\n")
    ops.op("norm/bystander", kernel='#include "other/h.h"\n')
    ops.write({header: ""})
    chain = [header, "norm/user/op_kernel/user.h", "norm/user/tests/ut/op_kernel/test_user.cpp"]
    assert ops.chains(header)["user"] == chain
    assert "bystander" not in ops.chains(header)

    shutil.rmtree(ops.root / header.split("/")[0])
    assert ops.chains(header) == {"user": chain}


def test_each_tree_stages_its_own_ops(ops):
    for tree in ("", "experimental/"):
        ops.op(f"{tree}norm/base")
        ops.op(f"{tree}norm/user", kernel='#include "../base/base.h"\n')
    assert ops.affected("norm/base/op_kernel/base.h") == ["base", "user"]
    assert ops.affected("experimental/norm/base/op_kernel/base.h") == ["experimental/base", "experimental/user"]


def test_only_the_first_hit_counts(ops):
    ops.op("norm/x", kernel='#include "h.h"\n', files={"op_kernel/h.h": ""})
    ops.write({"tests/ut/common/h.h": ""})
    assert ops.affected("tests/ut/common/h.h") == []


def test_a_foreach_op_without_a_tiling_definition_reads_the_shared_one(ops):
    shared = "foreach/foreach_abs/tests/ut/op_kernel/foreach_abs_tiling_def.h"
    ops.op("foreach/foreach_abs", files={"tests/ut/op_kernel/foreach_abs_tiling_def.h": ""})
    ops.op("foreach/foreach_cos")
    ops.op("foreach/foreach_exp", files={"tests/ut/op_kernel/foreach_exp_tiling_def.h": ""})
    assert ops.affected(shared) == ["foreach_abs", "foreach_cos"]


def test_links_are_followed_even_when_they_move_or_loop(ops):
    ops.op("norm/x", kernel='#include "linked/h.h"\n')
    ops.write({"one/h.h": "", "two/h.h": ""})
    link = ops.root / "norm/x/op_kernel/linked"
    link.symlink_to("../../../one")
    (ops.root / "one/loop").symlink_to(".")
    assert (ops.affected("one/h.h"), ops.affected("two/h.h")) == (["x"], [])
    link.unlink()
    link.symlink_to("../../../two")
    assert (ops.affected("one/h.h"), ops.affected("two/h.h")) == ([], ["x"])


def test_declared_dependencies_are_followed_only_on_request(ops):
    def declaring(name):
        return {"op_host/CMakeLists.txt": f"add_modules_sources(DEPENDENCIES {name} COMPUTE_UNIT staged)"}

    ops.op("norm/a", files=declaring("b"))
    ops.op("norm/b", files=declaring("a"))
    ops.op("norm/top", files=declaring("b"))
    ops.op("norm/staged", case='AddOpTestCase(staged "ascend910b" "" "a" ${files})')
    ops.op("norm/beyond", case='AddOpTestCase(beyond "ascend910b" "" staged)')
    change = "norm/a/op_kernel/a.h"
    assert ops.affected(change) == ["a"]
    plan = ops.plan([change], "--follow-deps")
    assert list(selected(plan)) == ["a", "b", "staged", "top"]
    assert plan["selected"][-1]["reason"].startswith(f"{change} -> declared by b -> declared by top")


class TestIndex:
    HEADER = "common/inc/op_kernel/aa.h"

    @pytest.fixture(autouse=True)
    def warm(self, ops):
        ops.op("norm/x", kernel='#include "../inc/bb.h"\n')
        ops.write({self.HEADER: ""})
        time.sleep(0.03)  # Until then, the files are too fresh to be trusted.
        assert ops.affected(self.HEADER) == []
        (self.file,) = (ops.root / ".tk").glob("ci_ut-index*")

    def test_is_left_alone_when_nothing_changed(self, ops):
        before = self.file.stat().st_ino
        ops.write({"pr_filelist.txt": ""})
        assert ops.affected(self.HEADER) == []
        assert self.file.stat().st_ino == before

    def test_sees_an_edit_that_keeps_size_and_time(self, ops):
        path = ops.root / "norm/x/op_kernel/x.h"
        before = path.stat()
        path.write_text('#include "../inc/aa.h"\n')
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert ops.affected(self.HEADER) == ["x"]

    def test_sees_new_files_and_ops(self, ops):
        ops.write({"common/inc/op_kernel/bb.h": '#include "aa.h"\n'})
        assert ops.affected(self.HEADER) == ["x"]
        ops.op("experimental/conv/y", kernel="#include <inc/aa.h>\n")
        assert ops.affected(self.HEADER) == ["experimental/y", "x"]

    def test_sees_new_settings(self, ops):
        ops.configure('staged = ["inc=elsewhere"]')
        ops.write({"elsewhere/bb.h": '#include "../../../../common/inc/op_kernel/aa.h"\n'})
        assert ops.affected(self.HEADER) == ["x"]

    @pytest.mark.parametrize("keep", [0, 3, 100])
    def test_damage_is_a_miss(self, ops, keep):
        self.file.write_bytes(self.file.read_bytes()[:keep])
        assert ops.affected("common/inc/op_kernel/bb.h") == ["x"]

    def test_several_runs_may_build_it_at_once(self, ops):
        self.file.unlink()
        ops.write({"list": "common/inc/op_kernel/bb.h"})
        runs = [ops.start("test", "-n", "--changed-files", "list") for _ in range(3)]
        assert all("1 would run" in run.communicate()[0] for run in runs)


def test_what_cannot_run_is_reported(ops):
    ops.op("norm/norm_common", None, files={"op_host/norm_common_def.cpp": ""})
    ops.op("norm/live", kernel='#include "../norm_common/norm_common.h"\n')
    ops.op("norm/asleep", kernel='#include "../norm_common/norm_common.h"\n', case="")
    ops.op("norm/bare", None)
    ops.op("norm/api_only")
    changed = ["norm/norm_common/op_kernel/norm_common.h", "norm/bare/op_kernel/bare.h", "norm/api_only/op_api/a.h"]

    plan = ops.plan(changed)
    assert (selected(plan), plan["dormant"], plan["untested"]) == ({"live": ["ascend910b"]}, ["asleep"], ["bare"])
    text = ops.test(changed, "--soc", "ascend950", text=True).stdout
    for said in (
        "kernel UT of asleep",
        "no kernel UT for bare",
        "on ascend950 for live",
        "api_only",
        "no tests selected",
    ):
        assert said in text
    assert ops.calls() == []


def test_a_harness_change_runs_a_stated_smoke_set_or_everything(ops):
    for directory in ("norm/a", "norm/b", "conv/c", "experimental/norm/a", "experimental/norm/b"):
        ops.op(directory)
    ops.op("norm/z", "ascend950")
    plan = ops.plan(["cmake/ut.cmake"])
    assert list(selected(plan)) == ["a", "z", "c", "experimental/a"]
    assert "smoke set stands for them: a, z, c, experimental/a" in plan["notes"][0]

    ops.configure('smoke_ops = ["b"]')
    assert list(selected(ops.plan(["pants.toml"]))) == ["b"]
    ops.configure('on_harness_change = "all"')
    assert len(selected(ops.plan(["tests/ut/op_kernel/main.cpp"]))) == 6
    ops.configure('smoke_ops = ["gone"]')
    assert "smoke_ops names the unknown op 'gone'" in ops.test(["build.sh"], status=2).stderr
