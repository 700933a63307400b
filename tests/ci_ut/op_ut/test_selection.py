import os
import random
import shutil
import time
from functools import wraps

import pytest

from ci_ut.op_ut.inputs import Inputs
from ci_ut.op_ut.layers import API, HOST, KERNEL
from ci_ut.op_ut.selection import LayerReach
from tests.ci_ut.ops_repo import OpsRepo, selected
from toolkit.sources import includes, index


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
        ("tests/ut/CMakeLists.txt", "kernel host api graph aicpu"),
        ("op_kernel/README.md", ""),
        ("op_kernel_aicpu/x.cpp", "aicpu"),
        ("examples/test_x.cpp", ""),
    ],
)
def test_own_files_select_their_layers(ops, path, layers):
    ops.op("norm/x")
    ops.op("experimental/norm/x")
    for layer in ("kernel", "host", "api", "graph", "aicpu"):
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
    ops.configure('on_harness_change = "smoke"')  # Or a header of the harness would select every op at once.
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


def test_a_header_brings_in_the_source_beside_it_if_the_layer_compiles_that(ops):
    ops.op("norm/mul", None, files={"op_api/mul.h": "", "op_api/mul.cpp": '#include "helper.h"', "op_api/helper.h": ""})
    ops.op("norm/add")
    include = '#include "norm/mul/op_api/mul.h"'
    ops.module_tests("norm/add", {"test_aclnn_add.cpp": include, "test_add_tiling.cpp": include})
    helper = "norm/mul/op_api/helper.h"
    assert ops.chains(helper, layer="api")["add"][:3] == [helper, "norm/mul/op_api/mul.cpp", "norm/mul/op_api/mul.h"]
    assert ops.affected(helper, layer="host") == []


def test_host_code_sees_the_folders_of_the_ops_that_it_declares(ops):
    ops.op("foreach/utils", None, files={"op_host/tiling_class.h": ""})
    for name, declared in (("abs", "utils"), ("cos", "")):
        ops.op(f"foreach/{name}", files={"CMakeLists.txt": f"add_modules_sources(DEPENDENCIES {declared})"})
        ops.module_tests(f"foreach/{name}", {"test_x_tiling.cpp": '#include "tiling_class.h"'})
    assert ops.affected("foreach/utils/op_host/tiling_class.h", layer="host") == ["abs", "utils"]


def test_a_removed_folder_in_a_list_selects_the_tests_that_included_from_it(ops):
    ops.profile("cv")
    ops.op("norm/x", files={"tests/ut/op_kernel/t.cpp": '#include "norm/gone/op_kernel/lib.h"'})
    ops.op("norm/y")
    assert [test["op"] for test in ops.plan(["norm/gone"])["tests"]] == ["x"]


@pytest.mark.parametrize("profile", ["nn", "math", "cv", "transformer"])
def test_whatever_selects_a_test_is_in_its_key(ops, profile):
    rng = random.Random(profile)
    ops.profile(profile)
    places = ["common/inc", "common/src", "common/stub/op_api", "scripts", "cmake", "tests/ut/common", "other"]
    places += [f"norm/{op}/{folder}" for op in "abc" for folder in ("op_kernel", "op_host", "op_api", "op_graph", "x")]
    paths = [f"{place}/{name}" for place in places for name in ("p.h", "p.cpp", "fallback_p.cpp")]
    ops.write({path: f'#include "{rng.choice(paths)}"' * (rng.random() < 0.4) for path in paths})
    ops.write({"norm/CMakeLists.txt": "", "scripts/build_ut.sh": "", "cmake/data/x.cmake": ""})
    ops.write({"pants.toml": '[tk]\nignore = ["data/"]', "norm/a/tests/ut/op_kernel/data/gen.py": ""})
    for op, other in ("ab", "bc", "cc"):
        ops.op(f"norm/{op}", "ascend910b", files={"CMakeLists.txt": f"add_modules_sources(DEPENDENCIES {other})"})
        ops.module_tests(f"norm/{op}", {"test_x_tiling.cpp": "", "test_aclnn_x.cpp": ""})

    uts = ops.open()
    files = [str(path.relative_to(ops.root)) for path in ops.root.rglob("*") if path.is_file()]
    for layer in (KERNEL, HOST, API):
        keys = {op.id: Inputs(uts, layer).of(op).files for op in uts.units(layer)}
        assert len(keys) == 3
        for path in files:
            impact = LayerReach(uts, [path], follow_deps=True).on(layer)
            assert all(path in keys[op] for op in (keys if impact.shared else impact.chains)), (layer.name, path)


class TestIndex:
    HEADER = "common/inc/op_kernel/aa.h"

    @pytest.fixture(autouse=True)
    def warm(self, ops):
        ops.op("norm/x", kernel='#include "../inc/bb.h"\n')
        ops.write({self.HEADER: ""})
        time.sleep(0.03)  # Until then, the files are too fresh to be trusted.
        assert ops.affected(self.HEADER) == []
        (self.file,) = (ops.root / ".tk").glob("index.*")

    def test_is_left_alone_when_nothing_changed(self, ops):
        before = self.file.stat().st_ctime_ns
        ops.write({"pr_filelist.txt": ""})
        assert ops.affected(self.HEADER) == []
        assert self.file.stat().st_ctime_ns == before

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

    def test_is_a_miss_for_other_code(self, ops, monkeypatch):
        monkeypatch.setattr(index, "code_digest", lambda file: "other")
        monkeypatch.setattr(includes, "cpp_includes", lambda text: [("../inc/aa.h", "quoted")])
        assert ops.affected(self.HEADER) == ["x"]

    def test_serves_a_fresh_checkout_through_the_cache_but_not_for_a_file_that_differs(self, ops, monkeypatch):
        fresh = OpsRepo(ops.root.with_name("fresh"), ops.cache)
        shutil.copytree(ops.root, fresh.root, ignore=shutil.ignore_patterns(".tk"), dirs_exist_ok=True)
        fresh.write({"norm/x/op_kernel/x.h": '#include "../inc/aa.h"\n'})
        scanned, scan = [], includes.cpp_includes
        monkeypatch.setattr(includes, "cpp_includes", wraps(scan)(lambda text: scanned.append(text) or scan(text)))
        assert fresh.affected(self.HEADER) == ["x"]
        assert list(filter(None, scanned)) == ['#include "../inc/aa.h"\n']

    def test_a_change_seen_for_one_layer_is_not_lost_on_another(self, ops):
        ops.module_tests("norm/x", {"test_x_tiling.cpp": '#include "../../../op_kernel/x.h"'})
        assert ops.affected(self.HEADER, layer="host") == []
        ops.write({"norm/x/op_kernel/x.h": f'#include "../../../{self.HEADER}"\n'})
        time.sleep(0.03)
        assert ops.affected(self.HEADER) == ["x"]
        assert ops.affected(self.HEADER, layer="host") == ["x"]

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


def test_a_harness_change_runs_everything_or_a_stated_smoke_set(ops):
    for directory in ("norm/a", "norm/b", "conv/c", "experimental/norm/a", "experimental/norm/b"):
        ops.op(directory)
    ops.op("norm/z", "ascend950")
    assert len(selected(ops.plan(["tests/ut/op_kernel/main.cpp"]))) == 6

    ops.configure('on_harness_change = "smoke"')
    plan = ops.plan(["cmake/ut.cmake"])
    assert list(selected(plan)) == ["a", "z", "c", "experimental/a"]
    assert "smoke set stands for them: a, z, c, experimental/a" in plan["notes"][0]
    assert plan["summary"] == "4 tests: 4 would run; left out: 2 outside the smoke set"
    ops.configure('on_harness_change = "smoke"\nsmoke_ops = ["b"]')
    assert list(selected(ops.plan(["pants.toml"]))) == ["b"]
    ops.configure('on_harness_change = "smoke"\nsmoke_ops = ["gone"]')
    assert "smoke_ops names the unknown op 'gone'" in ops.test(["build.sh"], status=2).stderr


@pytest.fixture
def layered(ops):
    for name in "ab":
        ops.op(f"norm/{name}", files={f"op_host/{name}_infershape.cpp": "", f"op_api/aclnn_{name}.cpp": ""})
        ops.module_tests(f"norm/{name}", {f"test_{name}_infershape.cpp": "", f"test_aclnn_{name}.cpp": ""})
    ops.write({"common/src/align.cpp": '#include "align.h"', "common/inc/align.h": "", "common/inc/op_api/l0.h": ""})
    ops.write({"norm/b/op_api/aclnn_b.cpp": '#include "op_api/l0.h"'})
    ops.append("build.sh", "python3 tools/generate.py\nsource ./install_deps.sh\n")
    return ops


EVERY_UT = {(op, layer) for op in "ab" for layer in ("kernel", "host", "api")}


@pytest.mark.parametrize(
    ("changed", "tests"),
    [
        ("norm/a/op_host/a_infershape.cpp", {("a", "host")}),
        ("common/inc/op_api/l0.h", {("b", "api")}),
        ("common/src/align.cpp", EVERY_UT),
        ("common/inc/align.h", EVERY_UT),
        ("scripts/util/dependency_parser.py", EVERY_UT),
        ("tools/helper.py", EVERY_UT),
        ("install_deps.sh", EVERY_UT),
        ("version.cmake", EVERY_UT),
        ("third_party/json/json.hpp", EVERY_UT),
        ("scripts/ci/check.sh scripts/package/install.sh out/junit.xml report.json norm/gone/CMakeLists.txt", set()),
    ],
)
def test_by_default_a_change_selects_every_layer_that_it_can_break(layered, changed, tests):
    assert {(test["op"], test["layer"]) for test in layered.plan(changed.split())["tests"]} == tests


def test_the_summary_counts_what_the_user_has_left_out(layered):
    def summary(changed, *flags):
        return layered.plan([changed], *flags)["summary"]

    header = "common/inc/op_api/l0.h"
    assert summary(header, "--layer", "kernel") == "no tests selected; left out: 2 in other UT layers"
    assert summary(header, "--soc", "ascend950") == "1 test: 1 would run; left out: 1 on other chips"
    assert summary(header, "--kind", "test_step") == "no tests selected; left out: 2 by --kind"
    plan = layered.plan(["build.sh"], "--layer", "host")
    assert (len(plan["tests"]), plan["left_out"]) == (4, {"in other UT layers": 6})
    assert "(2 kernel, 4 api); --layer all runs them" in plan["notes"][0]


def test_the_spellings_of_build_sh_are_taken_or_answered(layered):
    tests = layered.tk("test", "-n", "-u", "--ophost", "--opkernel_test", "--ops=b", "--soc=ascend910b").json["tests"]
    assert [(test["op"], test["layer"]) for test in tests] == [("b", "host"), ("b", "kernel")]
    assert "--layer example" in layered.tk("test", "--run_example", "a", "eager", status=2).stderr


def test_the_sources_of_a_declared_op_are_linked_into_the_ut(layered):
    layered.write({"norm/a/CMakeLists.txt": "add_modules_sources(DEPENDENCIES b)"})
    assert layered.affected("norm/b/op_host/b_infershape.cpp", layer="host") == ["a", "b"]
    assert layered.affected("norm/b/op_host/b_infershape.cpp", layer="host", follow_deps=False) == ["b"]
    assert layered.affected("norm/b/tests/ut/op_host/test_b_infershape.cpp", layer="host") == ["b"]


def test_what_the_tiling_code_includes_selects_the_kernel_ut_too(layered):
    header = "common/inc/op_host/sizes.h"
    layered.write({header: "", "norm/a/op_host/a_tiling.cpp": '#include "op_host/sizes.h"'})
    assert [test["layer"] for test in layered.plan([header])["tests"]] == ["kernel", "host", "host"]
    assert "1 kernel that only host code reaches" in layered.plan([header], "--layer", "kernel")["notes"][0]
