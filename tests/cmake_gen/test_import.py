import random

import pytest

from tests.cmake_gen import fbgemm, recsdk
from tests.cmake_gen.recsdk import OPS_DIR
from toolkit import TkError
from toolkit.sources.cmake import read_lists


def chips_by_op(repo):
    return {op["op"]: op["chips"] for op in repo.tk("list").json["ops"] if op["directory"]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_init_imports_ops_and_adapters(tree, encoding):
    tree.write({"RecOps.cmake": tree.read("RecOps.cmake").replace("\n", "\r\n").encode(encoding)})
    tree.tk("init", cwd="ascendc_op")
    assert chips_by_op(tree) == {"gather": ["A2", "A3", "A5"], "norm": ["A2", "A5"], "relu": ["A2"]}
    assert '"norm/norm.cpp", "gather/gather.cpp"' in tree.read("torch/BUILD")


def test_init_reports_what_it_leaves_out_and_overwrites_nothing(tree):
    tree.append("RecOps.cmake", "list(APPEND RECSDK_CUSTOM_OPS_A3 ghost)\n")
    tree.append("RecOps.cmake", "if(X)\n  list(APPEND RECSDK_CUSTOM_OPS_A5 relu)\nendif()\n")
    tree.write({f"{OPS_DIR}/relu/BUILD": "# mine\n", "pants.toml": "[GLOBAL]\n"})
    text = tree.tk("init", text=True).stdout
    assert "ghost is listed for A3 but was left out" in text
    assert "RecOps.cmake:12: this change to RECSDK_CUSTOM_OPS_A5" in text
    assert 'A2 = ["relu", "gather", "norm"]' in text
    assert (tree.read(f"{OPS_DIR}/relu/BUILD"), tree.read("pants.toml")) == ("# mine\n", "[GLOBAL]\n")
    assert tree.tk("init").json["written"] == []


def test_adapter_lists_for_each_chip_come_back_from_the_generated_file(tree):
    lists = {"A5": ["torch/norm/norm.cpp", "torch/gather/gather.cpp"], "A3": ["torch/gather/gather.cpp"]}
    tree.append("RecOps.cmake", "set(RECSDK_ADAPTER_SRCS)\n")
    for chip, sources in lists.items():
        tree.append("RecOps.cmake", f"set(RECSDK_ADAPTER_SRCS_{chip} {' '.join(sources)})\n")
    tree.tk("init")
    tree.tk("doctor")
    tree.tk("codegen", "cmake", "-o", "RecOps.cmake")
    written = read_lists(tree.read("RecOps.cmake"), "RecOps.cmake").values
    assert {chip: written[f"RECSDK_ADAPTER_SRCS_{chip}"] for chip in lists} == lists


def test_build_before_init_says_to_init(tree):
    assert "run `tk init`" in tree.tk("build", status=2).json["error"]


def test_a_new_op_is_one_target(ops):
    ops.write({**recsdk.op_files("加法"), f"{OPS_DIR}/加法/BUILD": 'ascend_op(chips=["a5"])'})
    assert ops.tk("build", "加法").built == ["加法 (A5)"]


def test_fbgemm_builds_what_its_list_names_in_its_order(fbgemm_tree):
    repo = fbgemm_tree
    notes = repo.tk("init").json["notes"]
    assert [note.partition(" ")[0] for note in notes] == ["src/cache/old", "imported"]
    assert repo.read("src/cache/unique/BUILD") == 'ascend_op(name="count", chips=["A5"])\n'
    assert repo.tk("build").built == fbgemm.ALL_ACTIONS
    orders = {chip: repo.read(f"dist/custom_opp/{chip}/vendors/config.ini") for chip in ("A3", "A5")}
    assert orders == {"A3": "load_priority=shift,scale\n", "A5": "load_priority=shift,scale,count\n"}
    assert repo.read("dist/custom_opp/A2/vendors/scale/kernel").startswith("ai_core-Ascend910B2\n")

    repo.env |= {"FBGEMM_ASCEND_BUILD_VERS": "atlas_a2", "FBGEMM_ASCEND_AI_CORE": "ai_core-Ascend910B4"}
    assert repo.tk("build").built == ["scale (A2)", "shift (A2)"]
    assert repo.read("dist/custom_opp/A2/vendors/scale/kernel").startswith("ai_core-Ascend910B4\n")


def test_what_the_cmake_file_gains_after_init_is_reported(fbgemm_ops):
    repo = fbgemm_ops
    assert "warning" not in repo.tk("build", "count").stderr
    repo.write({"src/cache/old/old.cpp": ""})
    repo.append("FbgemmAscend.cmake", 'list(APPEND _ASCENDC_OPS "old|src/cache/old")\n')
    repo.append("FbgemmAscend.cmake", "list(APPEND FBGEMM_ASCEND_ADAPTER_SRCS src/cache/old/old.cpp)\n")
    assert "builds old for A2, old for A5, src/cache/old/old.cpp, which no BUILD" in repo.tk("build", "count").stderr
    for whole in ((), ("--changed-files", "-")):
        assert "builds old for A2" in repo.tk("build", *whole, stdin="FbgemmAscend.cmake", status=2).json["error"]
    repo.tk("build", "::", "--dry-run")
    repo.tk("init")
    assert "builds src/cache/old/old.cpp, which" in repo.tk("doctor", status=1, text=True).stdout
    repo.write({"src/BUILD": 'ascend_adapter(sources=["*/*/*.cpp"])'})
    repo.tk("doctor")


def test_a3_does_not_consult_the_a5_only_list_and_cores_come_from_the_file(fbgemm_tree):
    fbgemm_tree.append("FbgemmAscend.cmake", "list(APPEND ASCENDC_A5_ONLY_OPS shift)\n")
    core = 'function(f out_ai)\n set(${out_ai} "ai_core-Ascend910B3" PARENT_SCOPE)\nendfunction()\n'
    fbgemm_tree.append("FbgemmAscend.cmake", core)
    fbgemm_tree.tk("init")
    assert chips_by_op(fbgemm_tree)["shift"] == ["A3", "A5"]
    assert 'ai_core = "ai_core-Ascend910B3"' in fbgemm_tree.read("pants.toml")


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("lonely", "_ASCENDC_OPS holds 'lonely'; write it as vendor|folder"),
        ("scale|src/cache/old", "scale is in both src/math/scale and src/cache/old"),
        ("far|${ELSEWHERE}/far", "cannot tell where '${ELSEWHERE}/far' is"),
    ],
)
def test_a_bad_entry_is_refused_and_nothing_is_written(fbgemm_tree, entry, message):
    fbgemm_tree.append("FbgemmAscend.cmake", f'list(APPEND _ASCENDC_OPS "{entry}")\n')
    error = fbgemm_tree.tk("init", status=2).json["error"]
    assert error.startswith("FbgemmAscend.cmake: ") and message in error
    assert not (fbgemm_tree.root / "pants.toml").exists()


def test_init_at_the_git_root_finds_the_workspace_below(repo):
    (repo.root / "pants.toml").unlink()
    repo.write({f"cust_op/{path}": text for path, text in recsdk.files().items()})
    assert "cust_op/pants.toml" in repo.tk("init").json["written"]
    assert not (repo.root / "pants.toml").exists()
    assert "-C cust_op" in repo.tk("build", status=2).json["error"]
    assert repo.tk("-C", "cust_op", "build", "relu").built == ["relu (A2)"]


def test_lists_are_read_as_cmake_reads_them(repo):
    text = r"""
        SET (A one "two;three" #[[ four ]] [=[fi ve]=]  # six)
             "se\"ven")
        #[==[ set(A hidden) ]==]
        set(B ${A} "${A}-x" CACHE STRING "doc")
        list(APPEND B "a # b")
        list(REMOVE_ITEM B two)
    """
    repo.write({"x.cmake": f'{text}\nfile(WRITE out "${{B}}")'})
    repo.run("cmake", "-P", "x.cmake")
    assert ";".join(read_lists(text, "x").values["B"]) == repo.read("out")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nset(A b", r"x:2: set\( is never closed"),
        ('\n\nset(A "b)', "x:3: .* a missing .* quote"),
        ("set(A aaaa)\n" + "set(A ${A}${A}${A}${A})\n" * 40, "more than 1048576 characters"),
    ],
)
def test_bad_cmake_is_refused_with_its_line(text, message):
    with pytest.raises(TkError, match=message):
        read_lists(text, "x")


def test_random_text_gives_lists_or_a_clear_error():
    pieces = ["set", "list", "if", "endif", "APPEND", "A", "${A}", *'()()"#[]=\\;\n  ', "[[", "]]", "中"]
    generator, refused = random.Random(1), 0
    for _ in range(3000):
        try:
            read_lists("".join(generator.choices(pieces, k=generator.randrange(20))), "x")
        except TkError:
            refused += 1
    assert 0 < refused < 3000
