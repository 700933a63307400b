"""What a change reaches, for packages and for tests alike."""

import random
import shutil
import subprocess

import pytest

from tests.repo.trees import type_of
from toolkit.workspace.git import changed_since

STRUCT = "norm/base/op_host/base_tiling.h"


@pytest.fixture
def three(ops):
    for name in ("base", "user", "other"):
        ops.add(f"norm/{name}", {"op_host/base_tiling.h": ""} if name == "base" else {})
    return ops


def test_ops_that_declare_a_group_are_packaged_as_tk_deps_says(ops):
    ops.add("norm/3rd/mat_mul")
    ops.add("norm/all_reduce", {"CMakeLists.txt": "set(${CURRENT_DIR_NAME}_depends norm/3rd PARENT_SCOPE)"})
    ops.add("norm/other")
    assert ops.tk("deps", "--dependents", "mat_mul").json["dependents"] == ["all_reduce"]
    planned = ops.dry_run("--changed-files", "-", stdin="norm/3rd/mat_mul/op_host/tiling.cpp")
    assert [action["ops"] for action in planned.json["actions"]] == ["all_reduce,mat_mul"]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("norm/user/CMakeLists.txt", "add_dependent_ops(base)"),
        ("norm/user/op_host/CMakeLists.txt", "set(NEEDS base)\nadd_modules_sources(DEPENDENCIES ${NEEDS} MODE other)"),
        ("norm/user/CMakeLists.txt", "list(APPEND user_depends norm/base)"),
        ("norm/user/CMakeLists.txt", "target_sources(host PRIVATE ${ROOT}/norm/base/op_host/base.cpp)"),
        (STRUCT, "REGISTER_TILING_DATA_CLASS(User, BaseTiling)"),
        (STRUCT, "REGISTER_TILING_DATA_CLASS(User_100, BaseTiling)"),
        ("norm/base/op_host/base.cpp", "IMPL_OP_OPTILING(User).Tiling(Tile);"),
    ],
)
def test_each_way_to_need_another_op(three, path, text):
    three.write({path: text})
    assert three.workspace().ops["user"].dependencies == ("base",)
    assert three.packaged(STRUCT) == ["base", "user"]


def test_an_op_is_packaged_when_another_stops_registering_its_struct(three):
    three.write({STRUCT: "REGISTER_TILING_DATA_CLASS(User, BaseTiling)"})
    three.commit()
    three.write({STRUCT: ""})
    assert three.packaged(changed_since(three.root, "HEAD")[0]) == ["base", "user"]


@pytest.mark.parametrize("history", ["not committed", "committed", "on a branch", "unknown"])
def test_a_list_also_shows_that_a_struct_is_no_longer_registered(three, history):
    three.write({STRUCT: "REGISTER_TILING_DATA_CLASS(User, BaseTiling)"})
    if history == "unknown":
        three.write({f"norm/{op}/op_kernel/{op}.cpp": "GET_TILING_DATA(data, tiling);" for op in ("user", "other")})
        three.append("norm/other/op_kernel/other.cpp", "REGISTER_TILING_DEFAULT(Own);")
    else:
        three.commit()
    if history == "on a branch":
        three.git("checkout", "--quiet", "-b", "feature")
    for text in ("", "// A later edit.\n"):
        three.write({STRUCT: text})
        if history in ("committed", "on a branch"):
            three.commit()
    if history == "on a branch":
        three.write({"README.md": ""})
        three.commit()
    planned = three.dry_run("--changed-files", "-", stdin=STRUCT)
    assert [action["ops"] for action in planned.json["actions"]] == ["base,user"]


def test_an_ignored_source_is_a_change_but_what_tools_leave_is_not(three):
    three.write({".gitignore": "lib/\ndata/\nbuild/\n*.json\n*.log\n__pycache__/\n"})
    three.commit()
    left = ("build/a.cpp", "compile_commands.json", "norm/base/run.log", "norm/base/tests/ut/__pycache__/a.pyc")
    three.write(dict.fromkeys(left, ""))
    assert three.tk("test", "-n", "--since", "HEAD").json["changed"] == []
    three.write({"norm/base/op_kernel/lib/new.h": "", "norm/user/tests/ut/op_kernel/data/gen.py": ""})
    assert [test["op"] for test in three.tk("test", "-n", "--since", "HEAD").json["tests"]] == ["base", "user"]
    assert [action["ops"] for action in three.dry_run("--since", "HEAD").json["actions"]] == ["base"]


def test_a_link_that_git_does_not_track_is_followed(three):
    three.write({"shared/gen.py": "", ".gitignore": "data\n"})
    three.commit()
    (three.root / "norm/user/tests/ut/op_kernel/data").symlink_to("../../../../../shared")
    assert [test["op"] for test in three.plan(["shared/gen.py"])["tests"]] == ["user"]


def test_files_that_no_build_reads_choose_no_op_unless_cmake_names_them(three):
    unread = [
        "classify_rule.yaml",
        "OAT.xml",
        "scripts/ci/check_pkg.sh",
        "pr_filelist.txt",
        "notes.txt",
        ".gitcode/a.yml",
    ]
    assert three.packaged(*unread) == []
    three.write({"cmake/gen.cmake": "execute_process(COMMAND python ${ROOT}/scripts/ci/gen.py)"})
    assert three.packaged("scripts/ci/gen.py") == ["base", "other", "user"]


def test_the_file_that_reaches_every_op_is_named(three):
    three.write({"common/src/log.cpp": '#include "log.h"', "common/inc/log.h": ""})
    said = three.dry_run("--changed-files", "-", stdin="norm/base/op_kernel/base.h\ncommon/inc/log.h").stderr
    assert "the changes reach every op on A2, through common/inc/log.h -> common/src/log.cpp" in said


def test_a_shared_header_reaches_its_includers_or_else_every_op(three):
    three.write({"common/inc/used.h": "", "common/inc/unused.h": "", "norm/base/op_kernel/base.h": '#include "used.h"'})
    assert three.packaged("common/inc/used.h") == ["base"]
    assert three.packaged("norm/base/op_kernel/base.h", "common/inc/used.h") == ["base"]
    assert three.packaged("common/inc/unused.h") == ["base", "other", "user"]
    three.write({"norm/user/op_host/CMakeLists.txt": 'add_options("-include ${ROOT}/common/inc/used.h")'})
    assert three.packaged("common/inc/used.h") == ["base", "user"]


def test_an_api_that_another_api_calls_reaches_that_op(three):
    three.write({"norm/base/op_api/base.h": "", "norm/base/op_api/base.cpp": ""})
    three.write({"norm/user/op_api/aclnn_user.cpp": '#include "base/op_api/base.h"'})
    assert three.packaged("norm/base/op_api/base.cpp") == ["base", "user"]


def test_an_include_through_a_macro_may_be_any_header(three):
    three.write({"norm/user/op_kernel/user.h": "#include IMPL"})
    assert (
        three.packaged("norm/base/op_kernel/base.h") == three.affected("norm/base/op_kernel/base.h") == ["base", "user"]
    )


def test_files_above_the_build_tree_count_where_it_uses_them(three, tmp_path):
    three.write({"norm/base/op_kernel/base.h": '#include "../../../../shared/a.h"'})
    three.write({"CMakeLists.txt": "include(${CMAKE_CURRENT_SOURCE_DIR}/../tools/flags.cmake)"})
    top = tmp_path / "top"
    shutil.move(three.root, top / "csrc")
    three.root = top
    three.write({"shared/a.h": "", "shared/b.h": "", "tools/flags.cmake": ""})
    three.commit()
    for path, ops in (("shared/b.h", []), ("shared/a.h", ["base"]), ("tools/flags.cmake", ["base", "other", "user"])):
        three.append(path, "\n")
        assert three.packaged(path) == ops
        assert three.packaged(changed_since(top / "csrc", "HEAD")[0], folder="csrc") == ops


def test_an_api_is_packaged_for_a_chip_on_which_the_op_has_no_kernel(ops):
    ops.add("norm/gelu", {"op_api/aclnn_gelu.cpp": ""}, socs=["ascend950"])
    ops.add("norm/bare", socs=["ascend950"])
    assert ops.packaged("norm/gelu/op_api/aclnn_gelu.cpp", "norm/bare/op_kernel/bare.h") == ["gelu"]
    assert "--ops=gelu" in ops.arguments("gelu", chips=["A2"])


def test_a_library_is_listed_as_one_and_has_no_package_of_its_own(three):
    three.write({"norm/norm_common/op_kernel/reduce.h": ""})
    assert "norm/norm_common  library" in three.tk("list", text=True).stdout
    assert "tk deps --dependents norm_common" in three.dry_run("norm_common", status=2).stderr


def test_planning_a_package_looks_for_no_test(three):
    three.packaged("norm/base/op_kernel/base.h")
    assert not [key for key in three.workspace().index._journal.entries if "UTs" in key or "/tests/CMake" in key]


class RandomOps:
    """Its kernels compile from a flattened copy, and each op's host library holds the code of the ops that it needs."""

    def __init__(self, ops, rng):
        self.ops = ops
        places = ["norm/a", "norm/b", "norm/c", "conv/d", "conv/e", "conv/3rd/f", "conv/3rd/g"]
        self.directories = {place.rpartition("/")[2]: place for place in places}
        self.needs = {name: set() for name in self.directories}
        holders = [*places, "norm/norm_common"]
        kernel_headers = [
            f"../{place.rpartition('/')[2]}/{name}" for place in holders for name in ("k.h", "arch35/k.h")
        ]
        kernel_headers += ["../inc/p.h", "../inc/q.h"]
        host_headers = [*(f"{place}/op_host/t.h" for place in holders), "util.h", "shared/util.h", "t.h"]

        def includes(choices, most):
            return "#pragma once\n" + "".join(f'#include "{c}"\n' for c in rng.sample(choices, rng.randrange(most + 1)))

        files = {"common/src/all.cpp": '#include "log.h"', "common/inc/log.h": "", "common/inc/util.h": "// 1"}
        files |= {"common/inc/shared/util.h": "// 2", "common/inc/op_kernel/p.h": '#include "q.h"'}
        files |= {"common/inc/op_kernel/q.h": "// 3"}
        for place in holders:
            files[f"{place}/op_kernel/k.h"] = f"{includes(kernel_headers, 1)}// {place}"
            files[f"{place}/op_kernel/arch35/k.h"] = f"{includes(kernel_headers, 1)}// {place} 35"
            files[f"{place}/op_host/t.h"] = f"{includes(host_headers, 1)}// {place} host"
        for name, place in self.directories.items():
            ops.add(place, kernel=includes(["k.h", *kernel_headers], 3))
            files[f"{place}/op_host/{name}_tiling.cpp"] = includes(host_headers, 2)
        for name in rng.sample(sorted(self.directories), 4):
            other = rng.choice(sorted(self.directories.keys() - {name}))
            own, theirs = (
                f"{self.directories[name]}/CMakeLists.txt",
                f"{self.directories[other]}/op_host/{other}_tiling.cpp",
            )
            path, text, needed = rng.choice(
                [
                    (own, f"add_modules_sources(DEPENDENCIES {other})", {other}),
                    (own, f"add_dependent_ops({other})", {other}),
                    (own, f"set({name}_depends conv/3rd)", {"f", "g"}),
                    (theirs, f"REGISTER_TILING_DATA_CLASS({type_of(name)}, T)", {other}),
                ]
            )
            files[path] = f"{files.get(path, '')}\n{text}\n"
            self.needs[name] |= needed
        ops.write(files)

    def read_by(self, name, staged):
        """The files that g++ reads for an op's kernel and for its host library."""
        root, in_library = self.ops.root, [name]
        for each in in_library:
            in_library += self.needs[each].difference(in_library)
        host = [str(file) for each in in_library for file in root.glob(f"{self.directories[each]}/op_host/*.cpp")]
        folders = [root, root / "common/inc", *(root / self.directories[each] / "op_host" for each in in_library)]
        calls = [[f"-I{staged / name}", "-xc++", staged / name / f"{name}.h"]]
        calls += [[*(f"-I{folder}" for folder in folders), *host, root / "common/src/all.cpp"]]
        said = (
            subprocess.run(["g++", "-MM", "-w", *call], capture_output=True, text=True, check=True) for call in calls
        )
        words = (word for done in said for word in done.stdout.split() if word.startswith("/"))
        return {self.source_of(staged, word) for word in words}

    def stage(self, staged):
        self.staged_from = {"inc": "common/inc/op_kernel", "norm_common": "norm/norm_common/op_kernel"}
        self.staged_from |= {name: f"{place}/op_kernel" for name, place in self.directories.items()}
        for name, folder in self.staged_from.items():
            shutil.copytree(self.ops.root / folder, staged / name)

    def source_of(self, staged, path):
        file = (staged / path).resolve()
        if not file.is_relative_to(staged):
            return str(file.relative_to(self.ops.root))
        top, *rest = file.relative_to(staged).parts
        return "/".join([self.staged_from[top], *rest])


@pytest.mark.slow
def test_whatever_alters_an_ops_kernel_or_host_library_packages_that_op(ops, tmp_path, seed):
    rng = random.Random(seed)
    tree = RandomOps(ops, rng)
    tree.stage(tmp_path / "staged")
    reads = {name: tree.read_by(name, tmp_path / "staged") for name in tree.directories}
    sizes = set()
    for path in rng.sample(sorted(set().union(*reads.values())), 16):
        altered = {name for name in reads if path in reads[name]}
        packaged = set(ops.packaged(path))
        sizes.add(len(packaged))
        assert altered <= packaged, path
        assert set(ops.affected(path)) - {"norm_common"} <= packaged, path
        if not path.endswith("_def.cpp"):  # Without that, the folder is no op.
            text = ops.read(path)
            (ops.root / path).unlink()
            assert altered <= set(ops.packaged(path)) or "REGISTER" in text, f"{path}, deleted"
            ops.write({path: text})
    assert min(sizes) < 4
