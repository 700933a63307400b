"""`tk build` in a repository with `build.sh --pkg`."""

import shutil

import pytest

from tests.cmake_gen.packages.trees import GELU, GELU_TILING, REDUCE
from tests.engine.steps import tree_of


def test_a_build_needs_no_setup_and_then_does_only_what_changed(nn):
    first = nn.tk("build")
    assert "building for A2, the default of build.sh" in first.stderr
    assert first.json["actions"][0]["kernels"] == {"compiled": 7, "cached": 0, "uncached": 0}
    assert nn.read("dist/custom_opp/A2/vendors/config.ini") == "load_priority=custom_demo\n"
    assert f"={nn.root}/dist/custom_opp/A2/vendors/custom_demo:" in nn.read(
        "dist/custom_opp/A2/vendors/custom_demo/bin/set_env.bash"
    )
    assert [path.name for path in (nn.root / "dist/packages/A2").iterdir()] == ["cann-ops-custom_demo.run"]

    nn.write({"README.md": "new", "activation/gelu/tests/ut/test_gelu.cpp": "int test;", "build.log": "text"})
    assert nn.build()["calls"] == (0, 0)
    assert nn.build()["kernels"] == {"compiled": 0, "cached": 0, "uncached": 0}

    nn.append(REDUCE, "int edit;\n")
    assert f"{REDUCE} changed" in nn.tk("why", "--chip", "A2", text=True).stdout
    assert nn.build("--dry-run")["calls"] == (0, 0)
    after = nn.build()
    assert (after["calls"], after["kernels"]) == ((1, 5), {"compiled": 5, "cached": 2, "uncached": 0})
    assert "  reduce.h changed: 5 kernels of 2 ops (group_norm, layer_norm)" in after["notes"]
    assert nn.staged() == nn.plain()

    second = nn.clone("second")
    assert second.build()["calls"] == (0, 0)
    assert second.build("Gelu")["calls"] == (1, 0)
    assert second.staged() == second.plain("--ops=gelu")


@pytest.mark.slow
def test_a_host_edit_compiles_kernels_only_if_it_can_change_their_tiling_struct(nn):
    nn.replace(GELU_TILING, "uint32_t", "LENGTH_TYPE")
    nn.replace(GELU_TILING, "#pragma once", '#include "../../../common/inc/types.h"')
    nn.write({"common/inc/types.h": "#define LENGTH_TYPE int"})
    nn.build("gelu")
    nn.append("activation/gelu/op_host/gelu_tiling.cpp", "int edit;\n")
    assert nn.build("gelu")["calls"] == (1, 0)
    nn.replace("common/inc/types.h", "int", "long")
    assert nn.build("gelu")["calls"] == (1, 2)
    assert nn.staged() == nn.plain("--ops=gelu")


def test_downloads_do_not_count_as_changes_but_edits_of_them_do(nn):
    download = "[[ -d third_party/base ]] || { mkdir -p third_party/base; echo 'int v1;' > third_party/base/base.h; }"
    staging = 'cp -rT "$([[ -d ../ops-tensor ]] && echo ../ops-tensor || echo third_party/base)" "$staged/common"'
    nn.replace("scripts/kernel/binary_script/build_kernels.sh", "export ", f"{download}\n{staging}\nexport ")
    nn.append(GELU, '#include "base.h"\n')
    assert nn.build("gelu")["calls"] == (1, 2)
    assert nn.build("gelu")["calls"] == (0, 0)
    fresh = nn.clone("fresh")
    shutil.rmtree(fresh.root / "third_party")
    assert fresh.build("gelu")["calls"] == (0, 0)
    for path in ("third_party/base/base.h", "../ops-tensor/base.h"):
        nn.write({path: f"int from_{len(path)};"})
        assert nn.build("gelu")["calls"] == (1, 2)
        assert all(f"from_{len(path)}" in text for name, text in nn.staged().items() if name.endswith(".o"))


def test_a_script_that_copies_one_source_over_another_is_still_cached(nn):
    copy = "activation/gelu/op_kernel/reduce.h"
    nn.write({copy: nn.read(REDUCE)})
    nn.replace("build.sh", "source scripts", f"rm {copy}; cp {REDUCE} {copy}\nsource scripts")
    nn.build("gelu")
    assert nn.build("gelu")["calls"] == (0, 0)


@pytest.mark.slow
def test_what_a_kernel_includes_counts_wherever_it_lies(nn):
    headers = ["activation/gelu/op_kernel/lib/ignored.h", "activation/gelu/tests/shared.h", "../cpath/far.h"]
    nn.write({**dict.fromkeys(headers, ""), ".gitignore": "lib/", "../options/unwatched.h": ""})
    nn.append(GELU, '#include "lib/ignored.h"\n#include <far.h>\n')
    nn.append(GELU_TILING, '#include "../tests/shared.h"\n')
    nn.env["CPATH"] = str(nn.root.parent / "cpath")
    nn.build("gelu")
    for header in headers:
        nn.append(header, "int edit;\n")
        assert nn.build("gelu")["calls"] == (1, 0 if "shared" in header else 2), header

    nn.append("activation/gelu/op_host/CMakeLists.txt", f"add_options(OPTIONS -I{nn.root.parent}/options)\n")
    nn.append(GELU, '#include "unwatched.h"\n')
    nn.build("gelu")
    assert nn.build("gelu")["calls"] == (0, 0)
    nn.append("../options/unwatched.h", "int edit;\n")
    assert nn.build("gelu")["calls"] == (1, 2)


@pytest.mark.slow
def test_a_staged_copy_of_a_removed_header_goes_but_a_tracked_file_stays(nn):
    nn.write({"build/tbe/notes.txt": "ours"})
    nn.commit()
    nn.git("add", "--force", "build/tbe/notes.txt")
    nn.build()
    (nn.root / REDUCE).unlink()
    assert "did not compile" in nn.build(status=1)["error"]
    assert not (nn.root / "dist/custom_opp/A2").exists()
    assert nn.read("build/tbe/notes.txt") == "ours"


@pytest.mark.parametrize(
    ("changed", "packages"),
    [
        (GELU, [["gelu"]]),
        (REDUCE, [["group_norm", "layer_norm"]]),
        ("norm/norm_common/op_kernel/deleted.h", [["gelu"]]),
        ("CMakeLists.txt", [["gelu", "group_norm", "layer_norm"]]),
        ("third_party/base/base.h", [["gelu", "group_norm", "layer_norm"]]),
        ("activation/gelu/README.md\nactivation/gelu/tests/test_gelu.cpp", []),
        (f"{REDUCE}\nexperimental/{GELU}", [["group_norm", "layer_norm"], ["gelu"]]),
    ],
)
def test_changed_packages_the_ops_that_a_change_reaches(nn, changed, packages):
    shutil.copytree(nn.root / "activation", nn.root / "experimental/activation")
    nn.append(GELU, '#include "../norm_common/deleted.h"\n')
    planned = nn.tk("build", "--chip", "A2", "--dry-run", "--changed-files", "-", stdin=f"D\t{changed}")
    assert [action["ops"] for action in planned.json["actions"]] == [",".join(ops) for ops in packages]
    assert ("the changes reach gelu on A2" in planned.stderr) == (packages == [["gelu"]])


@pytest.mark.parametrize(
    ("cmake", "changed", "ops"),
    [
        ("add_modules_sources(DEPENDENCIES group_norm)", REDUCE, "gelu,group_norm,layer_norm"),
        ("set(gelu_depends norm/gone)", "norm/gone/op_kernel/gone.h", "gelu"),
        ("add_sources(${UP}/layer_norm/op_host/x.cpp)", "norm/layer_norm/op_host/x.cpp", "gelu,layer_norm"),
        ("include_directories(${UP}/layer_norm/op_host/)", "norm/layer_norm/op_host/x.cpp", "layer_norm"),
    ],
)
def test_changed_follows_what_an_ops_cmake_names(nn, cmake, changed, ops):
    nn.append("activation/gelu/op_host/CMakeLists.txt", cmake)
    assert nn.build("--dry-run", "--changed-files", "-", stdin=changed)["ops"] == ops


def test_every_folder_but_the_scripts_own_is_a_source(nn):
    nn.write({"builtin/host.cpp": "", "../linked/op_host/host.cpp": ""})
    nn.write({"build_debug/CMakeCache.txt": "", "build_debug/log.cpp": "int old;"})
    (nn.root / "norm/linked").symlink_to(nn.root.parent / "linked")
    nn.build("gelu")
    for path, runs in (("builtin/host.cpp", 1), ("../linked/op_host/host.cpp", 1), ("build_debug/log.cpp", 0)):
        nn.write({path: "int edit;"})
        assert nn.build("gelu")["calls"] == (runs, 0), path


def test_the_registry_has_each_op_once_whichever_plugin_finds_it(nn):
    for flags in ((), ("--disable-plugin", "ci_ut")):
        assert nn.build("Gelu", "layer_norm", "--dry-run", *flags)["ops"] == "gelu,layer_norm"


def test_the_experimental_tree_has_its_own_tiling_structs(nn):
    shutil.copytree(nn.root / "activation", nn.root / "experimental/activation")
    nn.replace(f"experimental/{GELU_TILING}", "uint32_t", "uint8_t")
    nn.tk("build", "gelu", "experimental/gelu")
    assert nn.staged() == nn.plain("--ops=gelu")
    binary = next(nn.root.glob("dist/experimental/custom_opp/A2/**/Gelu_float.o"))
    assert "uint8_t" in binary.read_text()


def test_an_example_is_built_only_when_it_is_named(nn):
    (nn.root / "activation").rename(nn.root / "examples")
    assert nn.build("--dry-run")["ops"] == "group_norm,layer_norm"
    nn.build("gelu")
    nn.replace(GELU_TILING.replace("activation", "examples"), "uint32_t", "uint8_t")
    assert nn.build("gelu", "--changed-files", "-", stdin="examples/gelu/op_host/gelu_tiling.h")["calls"] == (1, 2)
    assert nn.staged() == nn.plain("--ops=gelu")


def test_chips_settings_and_install(nn):
    nn.write({"pants.toml": "[tk.plugins.cmake_gen.package]\nvendor = 'team'\narguments = ['-O2']"})
    (nn.cann / "opp/vendors").mkdir()
    assert nn.tk("build", "layer_norm", "--chip", "A2,A5").built == ["package (A2)", "package (A5)"]
    assert nn.staged("A5") == nn.plain("--soc=ascend950", "--ops=layer_norm")
    nn.write({nn.cann / "opp/vendors/config.ini": "[vendor]\nload_priority=other\n# ours\n"})
    assert nn.tk("install", "layer_norm", "--chip", "A5").json["installed"] == ["team_demo"]
    assert (nn.cann / "opp/vendors/config.ini").read_text() == "[vendor]\nload_priority=team_demo,other\n# ours\n"
    assert nn.calls() == (0, 0)


def test_a_vendor_with_another_name_needs_a_setting(nn):
    nn.replace("build.sh", "vendor=${1#*=}_demo", "vendor=odd")
    assert "installs odd, not custom_demo; set installs_as" in nn.build("gelu", status=1)["error"]
    nn.write({"pants.toml": "[tk.plugins.cmake_gen.package]\ninstalls_as = 'odd'"})
    assert nn.build("gelu")["vendor"] == "odd"


def test_vllm_ascend_builds_from_its_root_and_from_csrc(vllm):
    vllm.write({"csrc/third_party/catlass/include/catlass.hpp": "int catlass;"})
    vllm.append(f"csrc/{GELU}", "#include <catlass.hpp>\n")
    assert vllm.build("gelu", "layer_norm")["calls"] == (1, 5)
    vllm.append(f"csrc/{GELU}", "int edit;\n")
    assert vllm.build("gelu", "layer_norm", cwd="csrc")["calls"] == (1, 2)
    vllm.env["CPATH"] = f"{vllm.root}/csrc/third_party/catlass/include"
    assert vllm.staged(folder="csrc") == vllm.plain("--ops=gelu;layer_norm", folder="csrc")


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        (["group_norm", "--chip", "A5"], "", "norm/group_norm is not defined for A5, but for A2"),
        (["--chip", "A3"], "", "is not defined for A3"),
        (["gleu"], "", "did you mean 'gelu'"),
        ([], "vendor = 'a b'", "the vendor name 'a b'"),
        ([], "arguments = ['--soc=x']", "use --chip"),
        ([], "enabled = false", "nothing to build"),
    ],
)
def test_bad_requests_are_refused(nn, arguments, settings, message):
    nn.write({"pants.toml": f"[tk.plugins.cmake_gen.package]\n{settings}"})
    assert message in nn.tk("build", *arguments, status=2).json["error"]


def test_a_package_of_an_undone_edit_does_not_stay_but_a_good_one_does(nn):
    nn.commit()
    nn.build("layer_norm")
    assert nn.tk("build", "--since", "HEAD").json["actions"] == []
    assert nn.staged() == nn.plain("--ops=layer_norm")
    nn.append(GELU, "int experiment;\n")
    nn.build("--since", "HEAD")
    nn.git("checkout", ".")
    assert (
        "removed dist/custom_opp/A2/vendors/custom_demo, dist/packages/A2" in nn.tk("build", "--since", "HEAD").stderr
    )
    assert not list((nn.root / "dist").glob("[!.]*"))


@pytest.mark.slow
@pytest.mark.parametrize("holder", ["a kernel", "the host library"])
def test_a_package_that_names_its_checkout_is_not_handed_to_another(nn, holder):
    steps = nn.cann / "tools/steps.sh"
    nn.replace(steps, "tar -c -C", "tar -cz -C")  # As real packages are.
    nn.replace(steps, "tar -x -C", "tar -xz -C")
    nn.build("gelu")
    assert nn.clone("same").build("gelu")["calls"] == (0, 0)
    if holder == "a kernel":
        nn.append(GELU, "auto file = __FILE__;\n")
    else:
        nn.replace("build.sh", "pack ", 'pwd >> "$library"; pack ')
    nn.build("gelu")
    assert nn.build("gelu")["calls"] == (0, 0)
    second = nn.clone("second")
    assert second.build("gelu")["calls"][0] == 1
    staged = b"".join(path.read_bytes() for path in second.root.glob("dist/custom_opp/**/*.*o"))
    assert (bytes(nn.root) in staged, bytes(second.root) in staged) == (False, True)


@pytest.mark.slow
@pytest.mark.parametrize("place", ["version.txt", "activation/gelu/tests/name", "../../cann/include/name"])
def test_whatever_the_script_reads_counts(nn, place):
    nn.replace("build.sh", "pack ", f'cat {place} >> "$library"; pack ')
    for text in ("one", "two"):
        nn.write({place: text})
        nn.build("gelu")
        assert next(nn.root.glob("dist/custom_opp/**/liboptiling.so")).read_bytes().endswith(text.encode())
    assert nn.build("gelu")["calls"] == (0, 0)


@pytest.mark.parametrize("write", ["touch $ASCEND_OPP_PATH/built-in/new", "echo >> $ASCEND_HOME_PATH/opp/version.info"])
def test_a_script_cannot_write_into_cann(nn, write):
    nn.write({nn.cann / "opp/built-in/ops.json": "{}"})
    nn.replace("build.sh", "source scripts", f"{write}\nsource scripts")
    before = tree_of(nn.cann)
    assert "Read-only file system" in nn.tk("build", status=1).stderr
    assert tree_of(nn.cann) == before
