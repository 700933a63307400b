"""msopgen projects, one or many."""

import pytest

KERNEL = "op_kernel/gelu.cpp"


def test_one_project_builds_with_no_setup_even_under_a_path_with_spaces(empty):
    project = empty.clone("my project")
    project.add_project("")
    assert project.tk("build").built == ["my project (A2)"]
    assert project.staged() == project.plain()
    assert not (project.root / "build_out").exists()
    assert project.tk("build", "Gelu", "--chip", "A5").built == ["my project (A5)"]
    assert "ascend950/gelu/Gelu_float.o" in project.staged("A5")
    assert "ascend950" not in project.read("CMakePresets.json")
    assert (project.root / "dist/packages/A2/custom_opp.run").exists()

    project.append("op_host/gelu_tiling.cpp", "int edit;\n")
    assert project.build()["calls"] == (1, 0)
    project.append(KERNEL, "#error not today\n")  # Its build.sh packs all the same, and exits 0.
    assert "did not compile" in project.build(status=1)["error"]


def test_many_projects_get_distinct_vendors_and_see_what_they_include(empty):
    empty.add_project("gelu")
    empty.add_project("norm", "norm/group_norm")
    empty.replace("norm/op_kernel/group_norm.cpp", "../norm_common", "../../shared")
    empty.write({"shared/reduce.h": "int shared;"})
    first = empty.tk("build")
    assert "gelu as customize_gelu, norm as customize_norm" in first.stderr
    assert empty.read("dist/custom_opp/A2/vendors/config.ini") == "load_priority=customize_gelu,customize_norm\n"

    empty.append("shared/reduce.h", "int edit;\n")
    assert empty.build("--changed-files", "-", stdin="shared/reduce.h")["op"] == "norm"
    assert empty.staged() == empty.plain(folder="gelu") | empty.plain(folder="norm")
    assert "norm is not defined for A5" in empty.tk("build", "--chip", "A5", "--dry-run").stderr

    for text in ("int above;", "int again;"):  # From inside, the header lies above the workspace.
        empty.write({"shared/reduce.h": text})
        empty.build(cwd="norm")
        assert text in empty.staged(folder="norm")["ascend910b/group_norm/GroupNorm_float.o"]


def test_a_project_that_a_build_file_claims_is_left_to_it(empty):
    for folder in ("a/gelu", "b/gelu", "own"):
        empty.add_project(folder)
    empty.write({"pants.toml": "[tk]", "own/BUILD": "files(sources=['**'])"})
    assert empty.tk("build", "--dry-run").actions("skipped") == ["a-gelu (A2)", "b-gelu (A2)"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{", "", "CMakePresets.json:1"),
        ("cacheVariables", "other", "CMakePresets.json: expected configurePresets"),
        ("ascend910b", "ascend9x", "ASCEND_COMPUTE_UNIT: unknown chip 'ascend9x'"),
        ("customize", "../up", "CMakePresets.json: the vendor name '../up'"),
    ],
)
def test_bad_presets_are_named(empty, old, new, message):
    empty.add_project("")
    empty.replace("CMakePresets.json", old, new)
    assert message in empty.tk("build", status=2).json["error"]
