"""msopgen projects, one or many."""

import json
import os
import shutil
import sys

import pytest

from tests.engine.steps import in_namespace, tree_of

KERNEL = "op_kernel/gelu.cpp"
AS_THE_OLDER_TEMPLATE = """
    pack "$out/none" "$out/custom_opp.run"
    unset ASCEND_CUSTOM_OPP_PATH
    source "$ASCEND_HOME_PATH/set_env.sh"
    bash "$out/custom_opp.run"  # The kernel compiler finds the tiling struct in the installed vendor alone.
    list_calls"""


def set_presets(project, *presets):
    project.write({"CMakePresets.json": json.dumps({"configurePresets": presets})})


def add_variables(project, **variables):
    (preset,) = json.loads(project.read("CMakePresets.json"))["configurePresets"]
    set_presets(project, preset | {"cacheVariables": preset["cacheVariables"] | variables})


@pytest.mark.slow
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


@pytest.mark.slow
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


def test_a_file_that_is_deleted_from_a_folder_that_cmake_names_reaches_the_project(empty):
    empty.add_project("gelu")
    empty.add_project("other")
    calls = "file(GLOB MORE ${CMAKE_SOURCE_DIR}/../common/*.cpp)\n"
    calls += "include(${CMAKE_SOURCE_DIR}/../cmake/flags.cmake OPTIONAL)"
    empty.write({"gelu/CMakeLists.txt": calls, "common/kept.cpp": "", "cmake/other.cmake": ""})
    for deleted in ("common/deleted.cpp", "cmake/flags.cmake"):
        assert empty.tk("build", "-n", "--changed-files", "-", stdin=deleted).actions("skipped") == ["gelu (A2)"]


def test_doctor_and_init_name_projects_that_lie_deep(empty):
    for folder in ("basic/add/gelu", "perf/norm/norm"):
        empty.add_project(folder)
    report = empty.tk("doctor").json
    details = {check["name"]: check["detail"] for check in report["checks"]}
    assert "2 msopgen projects (gelu, norm)" in details["packages"]
    assert [step["command"] for step in report["next"]][:2] == ["tk init", "tk build"]
    said = empty.tk("init", text=True).stdout
    assert "found 2 msopgen projects (gelu, norm); `tk build` makes" in said
    assert "nothing to import" not in said
    assert empty.tk("build", "--dry-run").actions("skipped") == ["gelu (A2)", "norm (A2)"]
    assert "a msopgen project makes the one package" in empty.tk("build", "--package=jit", status=2).json["error"]


def test_a_project_that_a_build_file_claims_is_left_to_it(empty):
    for folder in ("a/gelu", "b/gelu", "own"):
        empty.add_project(folder)
    empty.write({"pants.toml": "[tk]", "own/BUILD": "files(sources=['**'])"})
    assert empty.tk("build", "--dry-run").actions("skipped") == ["a-gelu (A2)", "b-gelu (A2)"]


@pytest.mark.slow
def test_a_project_that_installs_itself_builds_and_leaves_cann_as_it_was(empty):
    empty.add_project("")
    empty.replace("build.sh", "\nlist_calls", AS_THE_OLDER_TEMPLATE)
    empty.replace(empty.cann / "tools/steps.sh", "\nexit\n", '\nchmod -R a-w "\\$to"; exit\n')
    empty.write({empty.cann / "opp/vendors/customize/mine": "", empty.cann / "opp/vendors/config.ini": "mine"})
    before = tree_of(empty.cann)
    as_user = () if os.getuid() else in_namespace("--map-user=1000", "--map-group=1000")
    for field, kernels in (("uint32_t", "2 compiled"), ("uint8_t", "2 compiled"), ("uint32_t ", "2 cached")):
        text = empty.read("op_host/gelu_tiling.h")
        empty.write({"op_host/gelu_tiling.h": text.replace("uint8_t", "uint32_t").replace("uint32_t", field)})
        assert kernels in empty.run(*as_user, sys.executable, "-m", "toolkit", "build").stdout
        assert field.strip() in empty.staged()["ascend910b/gelu/Gelu_float.o"]
    assert tree_of(empty.cann) == before


def test_a_build_says_where_its_package_is_and_runs_the_installer_once(empty):
    empty.add_project("gelu")
    empty.replace(empty.cann / "tools/steps.sh", "[[ \\$place ]]", f"echo >> {empty.root}/../installs; [[ \\$place ]]")
    advice = "gelu (A2): dist/packages/A2/gelu/custom_opp.run; install it with `tk install gelu --chip A2`"
    for _ in range(2):
        assert advice in empty.tk("build", text=True).stdout
    assert empty.read("../installs") == "\n"
    empty.tk("install", "gelu", "--chip", "A2")


def test_an_error_in_host_code_is_shown_once_at_the_sources_own_path(empty):
    empty.add_project("gelu")
    empty.replace("gelu/build.sh", 'op_impl" .', 'op_impl" "$PWD"')
    empty.append("gelu/op_host/gelu_tiling.cpp", "int broken = ;\n")
    failed = empty.tk("build", text=True, status=1)
    (line,) = [line for line in (failed.stderr + failed.stdout).splitlines() if "error: expected" in line]
    assert f" {empty.root}/gelu/op_host/gelu_tiling.cpp:" in line


def test_a_project_gets_the_users_git_mirror_and_ccache_settings(empty):
    empty.add_project("")
    empty.git("init", "--quiet", "../mirror/dependency")
    empty.write({"../gitconfig": f'[url "{empty.root.parent}/mirror/"]\ninsteadOf = https://example.invalid/'})
    empty.env |= {"GIT_CONFIG_GLOBAL": f"{empty.root.parent}/gitconfig", "CCACHE_MAXSIZE": "7G"}
    needs = "git clone https://example.invalid/dependency; [[ $CCACHE_MAXSIZE == 7G ]] || exit 1"
    empty.replace("build.sh", "set -e", f"set -e; {needs}")
    assert empty.build()["status"] == "built"


def test_presets_are_inherited_as_in_cmake(empty):
    empty.add_project("")
    set_presets(
        empty,
        {"name": "old", "hidden": True, "cacheVariables": {"ASCEND_COMPUTE_UNIT": "ascend910b", "vendor_name": "old"}},
        {"name": "default", "inherits": ["team", "old"], "cacheVariables": {"CMAKE_BUILD_TYPE": "Release"}},
    )
    empty.replace("CMakePresets.json", '"configurePresets"', '"include": ["cmake/more.json"], "configurePresets"')
    more = [{"name": "team", "inherits": "base"}, {"name": "base", "cacheVariables": {"vendor_name": "team"}}]
    more[1]["cacheVariables"]["ASCEND_COMPUTE_UNIT"] = {"value": "ascend950"}
    empty.write({"cmake/more.json": json.dumps({"configurePresets": more})})
    (action,) = empty.tk("build").json["actions"]
    assert (action["chip"], action["vendor"]) == ("A5", "team")


def test_a_source_only_project_needs_no_kernel(empty):
    empty.add_project("")
    empty.replace("build.sh", "list_calls", "true")
    assert "has no ascend910b kernel for Gelu" in empty.build(status=1)["error"]
    add_variables(empty, ENABLE_BINARY_PACKAGE={"type": "BOOL", "value": "False"})
    assert empty.build()["vendor"] == "customize"


@pytest.mark.parametrize("by", ["preset", "cmake"])
def test_a_project_that_makes_a_library_gives_what_cmake_installed(empty, by):
    empty.add_project("")
    if by == "preset":
        add_variables(empty, ASCEND_PACK_SHARED_LIBRARY=True)
    else:
        empty.write({"CMakeLists.txt": "npu_op_package(ops TYPE SHARED)"})
    library = 'mkdir -p "$out/op_api/lib"; cat "$out"/op_kernel/binary/*/*.o > "$out/op_api/lib/libcust_opapi.so"'
    empty.replace("build.sh", "pack ", f'{library}; ls "$out"/op_api/lib/* > "$out/install_manifest.txt"; true ')
    assert empty.build()["files"] == [f"{empty.root}/dist/packages/A2/op_api/lib/libcust_opapi.so"]
    assert "gelu" in empty.read("dist/packages/A2/op_api/lib/libcust_opapi.so")
    assert not (empty.root / "dist/custom_opp").exists()


def test_host_code_and_kernels_get_one_cann(empty):
    empty.add_project("")
    other = shutil.copytree(empty.cann, empty.root.parent / "other")
    empty.env["ASCEND_TOOLKIT_HOME"] = str(other)
    add_variables(empty, ASCEND_CANN_PACKAGE_PATH={"type": "PATH", "value": str(other)})
    check = f"[[ $(preset ASCEND_CANN_PACKAGE_PATH) == {empty.cann} ]] || exit 1\nsoc="
    empty.replace("build.sh", "soc=", check)
    assert f"names the CANN in {other}, but tk builds with this shell's" in empty.tk("build").stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{", "", "CMakePresets.json:1"),
        ("cacheVariables", "other", "CMakePresets.json: expected configurePresets"),
        ('"name"', '"inherits": "base", "name"', "a preset inherits 'base', but no preset has that name"),
        ("ascend910b", "ascend9x", "ASCEND_COMPUTE_UNIT: unknown chip 'ascend9x'"),
        ("customize", "../up", "CMakePresets.json: the vendor name '../up'"),
    ],
)
def test_bad_presets_are_named(empty, old, new, message):
    empty.add_project("")
    empty.replace("CMakePresets.json", old, new)
    assert message in empty.tk("build", status=2).json["error"]
