"""How tk knows a repository, and what it does with one that only looks like a known kind."""

import shutil

import pytest

from tests.checkout import ROOT
from tests.cmake_gen.packages.trees import Checkout, install_cann
from tests.repo.trees import OPTIONS
from toolkit import ChipTable, TkError

WRAPPER = """
    case $1 in
        -n | --op-name) shift ;;
        -c | --compute-unit) shift ;;
    esac
    echo ran > ran.log
    bash scripts/build_inner.sh --pkg --soc=$soc --ops=$ops
"""


def as_transformer(ops, folder=""):
    """Move the tree to `folder`, with the marks of ops-transformer in place of those of ops-nn."""
    shutil.rmtree(ops.root / "cmake")
    ops.write({"cmake/scripts/prepare.sh": ""})
    if folder:
        moved = shutil.move(ops.root, ops.root.with_name("moved"))
        shutil.move(moved, ops.root / folder)


def next_steps(ops):
    return [step["command"] for step in ops.tk("doctor", status=None).json["next"]]


def test_the_example_plugin_teaches_tk_a_new_repository(tmp_path):
    install_cann(tmp_path / "cann")
    repo = Checkout(tmp_path / "repo", tmp_path / "cache", tmp_path / "cann")
    repo.add_vendored_repository()
    repo.root /= "csrc"
    (repo.root / "cmake/scripts/prepare.sh").rename(repo.root / "steps.sh")
    repo.replace("build.sh", "cmake/scripts/prepare.sh", "steps.sh")
    repo.append("CMakeLists.txt", "set(AUDIO_SDK_VERSION 2)\n")
    assert "is in no workspace" in repo.tk("build", status=2).stderr

    shutil.copytree(ROOT / "examples/kind", repo.root / "tools")
    repo.write({"pants.toml": '[tk]\nlocal_plugins = ["tools/audio.py"]'})
    assert len(repo.read("tools/audio.py").splitlines()) < 10
    assert repo.build("gelu", "layer_norm")["vendor"] == "audio_demo"
    assert {name.split("/")[1] for name in repo.staged()} == {"gelu", "layer_norm"}
    repo.write({"notebooks/a.ipynb": ""})
    assert repo.tk("build", "--changed-files", "-", stdin="notebooks/a.ipynb").json["actions"] == []


def test_pants_toml_overrides_any_key_under_either_name(ops):
    ops.add("norm/a")
    ops.add("norm/b")
    ops.add("mine/c")
    ops.write({"pants.toml": '[tk.repository]\nop_separator = "+"'})
    assert "--ops=a+b" in ops.arguments("a", "b")
    ops.write({"ci/go.sh": OPTIONS})
    ops.configure('profile = "transformer"\ncategories = ["mine"]\nbuild_script = "ci/go.sh"')
    repository = ops.workspace().repository
    assert (repository.kind.name, list(repository.by_id), repository.script.path) == ("transformer", ["c"], "ci/go.sh")


@pytest.mark.parametrize(
    ("own", "kind", "message"),
    [
        ("kind = 'maths'", "", "did you mean 'math'"),
        ("seperator = ';'", "", r"pants.toml: \[tk.repository\] unknown key 'seperator'"),
        ("folder = 'gone'", "", "folder is 'gone', which does not exist"),
        ("stale = ['../other']", "", "stale has '../other'; write a path below the build tree"),
        ("", "marks = [[]]", "mine.toml: marks has an empty entry"),
        ("", "marks = ['build.sh']", "mine.toml: marks must be a list in which each item is a list"),
        ("", "extends = 'opps'", "mine.toml: it extends the unknown kind 'opps'.*did you mean 'ops'"),
        ("", "extends = 'mine'", "mine.toml: it extends 'mine', and so itself"),
        ("", "marks = [", "mine.toml: not valid TOML"),
    ],
)
def test_a_bad_kind_or_setting_names_the_file_and_the_key(ops, own, kind, message):
    plugin = (ROOT / "examples/kind/audio.py").read_text().replace("audio", "mine")
    ops.write({"mine.py": plugin, "mine.toml": kind})
    ops.write({"pants.toml": f'[tk]\nlocal_plugins = ["mine.py"]\n[tk.repository]\n{own}'})
    with pytest.raises(TkError, match=message):
        _ = ops.workspace().repository


def test_a_script_that_only_passes_the_flags_on_is_never_run_for_a_package(ops):
    ops.add("norm/a")
    as_transformer(ops)
    ops.write({"build.sh": WRAPPER, "scripts/build_inner.sh": OPTIONS})
    for arguments in (["a"], [], ["--changed-files", "-"]):
        refusal = ops.tk("build", *arguments, stdin="norm/a/op_kernel/a.h", status=2).stderr
        assert "use `tk wrap -- bash build.sh`" in refusal
    assert not (ops.root / "ran.log").exists()
    assert [step for step in next_steps(ops) if "build" in step] == ["tk wrap -- bash build.sh"]
    assert "--opkernel_test" in ops.tk("test", "-n").json["commands"][0]
    ops.write({"pants.toml": '[tk.repository]\noptions = ["--pkg", "--soc", "--ops", "--vendor_name"]'})
    assert "--ops=a" in ops.arguments("a")


def test_a_tree_with_ops_but_no_other_mark_is_not_ops_nn(repo):
    repo.write({"build.sh": OPTIONS, "CMakeLists.txt": "", "csrc/utils/op_kernel/a.h": "", "csrc/x/op_host/x.cpp": ""})
    assert [op for op in repo.tk("list").json["ops"] if op["directory"]] == []
    assert not [step for step in next_steps(repo) if "--layer" in step]
    repo.write({"csrc/x/tests/ut/op_kernel/test_x.cpp": ""})
    assert [op["op"] for op in repo.tk("list").json["ops"] if op["directory"]] == ["utils", "x"]


def test_a_build_tree_may_lie_in_any_subfolder(ops):
    ops.add("src/a")
    ops.add("src/b")
    as_transformer(ops, "ops/ascendc")
    assert not ops.workspace().exists  # It could be a home folder, with a download in it.
    ops.commit()
    assert ops.packaged("ops/ascendc/src/a/op_kernel/a.h", "models/net.py") == ["a"]
    assert "--ops=a;b" in ops.arguments("a", "b")
    ops.write(dict.fromkeys(["add/build.sh", "add/CMakePresets.json", "add/op_host/a.cpp", "add/op_kernel/a.cpp"], ""))
    assert ops.workspace().repository is None  # The nearer project keeps the workspace.


def test_a_chip_gets_the_name_that_the_script_has_for_it(ops):
    ops.add("norm/a", socs=["ascend910_95", "ascend310p"])
    ops.append("build.sh", 'SUPPORT_COMPUTE_UNIT_SHORT=("ascend910b" "ascend910_95")\n')
    assert "--soc=ascend910_95" in ops.arguments(chips=["A5"])
    with pytest.raises(TkError, match="has no --soc for 310P"):
        ops.arguments(chips=["310P"])


def test_soc_version_chooses_the_chip_where_the_repositorys_own_build_follows_it(ops):
    ops.add("moe/a", socs=["ascend910b", "ascend910_93"])
    as_transformer(ops, "csrc")
    ops.env["SOC_VERSION"] = "ascend910_9391"
    assert "building for A2, the default of build.sh" in ops.dry_run().stderr
    ops.write({"csrc/build_aclnn.sh": ""})
    assert "building for A3, as $SOC_VERSION is ascend910_9391" in ops.dry_run().stderr
    ops.env["SOC_VERSION"] = "h100"
    assert "$SOC_VERSION: unknown chip 'h100'" in ops.dry_run(status=2).stderr


@pytest.mark.parametrize(
    ("name", "chip"),
    [
        *(("Ascend310B4", "ascend310b"), ("910c", "A3"), ("Ascend910ProB", "ascend910"), ("Ascend910B", "A2")),
        *(("Ascend950PR_957bx", "A5"), ("ascend910_9599", "A5"), ("BS9SX2AB", "bs9sx2a"), ("Ascend310", "ascend310")),
    ],
)
def test_the_names_of_real_chips(name, chip):
    assert ChipTable().get(name).name == chip


def test_a_users_chip_may_take_a_family_that_tk_knows_by_name_only():
    table = ChipTable([("pants.toml", "Edge", {"family": "ascend310"})])
    assert table.get("Ascend310").name == "Edge"
    with pytest.raises(TkError, match="already belongs to A2"):
        ChipTable([("pants.toml", "Edge", {"family": "ascend910b"})])


def test_a_library_of_plain_ops_is_linked_by_the_functions_that_they_call(ops):
    shutil.rmtree(ops.root / "cmake")
    ops.append("build.sh", 'SUPPORT_COMPUTE_UNIT_SHORT=("ascend910b" "ascend950")\n')
    helper = "static int Check(int n)\n{\n    return n;\n}\n"
    ops.write(
        {
            "include/cann_ops_blas.h": "int aclLu(int n);\nint aclInvert(int n);\nint aclCopy();\n",
            "blas/common/handle.cpp": "",
            "blas/lu/arch35/lu.cpp": f'{helper}extern "C" int aclLu(\n    int n)\n{{\n    return Check(n);\n}}\n',
            "blas/invert/arch22/invert.cpp": f"{helper}int aclInvert(int n) {{ return aclLu(Check(n)); }}\n",
            "blas/copy/copy.cpp": "int aclCopy() { return 0; }  // Unlike aclLu(n).\n",
            "test/CMakeLists.txt": "",
            "cmake/test.cmake": "include_directories(${CMAKE_SOURCE_DIR}/test/frame)",
            "test/invert/invert_test.cpp": "int main() { return aclInvert(1); }",
        }
    )
    workspace = ops.workspace()
    listed = {op.id: (op.chips, op.dependencies, op.is_library) for op in workspace.ops.values() if op.directory}
    assert listed == {
        "blas.common": ((), (), True),
        "copy": ((), (), False),
        "invert": (("A2",), ("lu",), False),
        "lu": (("A5",), (), False),
    }
    assert ops.arguments() == ops.arguments("invert") == ["--pkg", "--soc=ascend910b"]
    repository = workspace.repository
    assert [op.id for op in repository.called_by(["test/invert/invert_test.cpp"])] == ["invert", "lu"]
    reach = repository.reached(["blas/lu/arch35/lu.cpp", "test/invert/invert_test.cpp"])
    assert (list(reach.chains), reach.shared) == (["lu", "invert"], [])
