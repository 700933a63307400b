"""The kinds of package that a repository's CI builds, and the flags that choose them."""

import tarfile

import pytest

from cmake_gen.packages.kernel_count import defined_kernels
from tests.cmake_gen.packages.trees import GELU, REDUCE, kernels

STEPS = "scripts/kernel/binary_script/build_kernels.sh"


def note_arguments(checkout):
    checkout.replace("build.sh", "set -eo pipefail", f'set -eo pipefail; echo "${{@:2}}" >> {checkout.root}/../calls')


def planned(checkout, *flags, changed):
    outcome = checkout.tk("build", "--chip", "A5", "--dry-run", "--changed-files", "-", *flags, stdin=changed)
    return outcome.actions("skipped")


@pytest.mark.slow
def test_each_kind_is_built_as_upstream_calls_it_and_is_cached(nn):
    note_arguments(nn)
    first = nn.tk("build", "--chip", "A2", "--package", "custom,jit", "--package", "Built-In,static")
    assert nn.read("../calls").splitlines() == [
        "--pkg --soc=ascend910b --vendor_name=custom",
        "--pkg --soc=ascend910b --jit",
        "--pkg --soc=ascend910b",
        "--pkg --soc=ascend910b --static",
    ]
    assert [action["kernels"]["compiled"] for action in first.json["actions"]] == [7, 0, 0, 0]
    with tarfile.open(nn.root / "dist/static/packages/A2/cann-ops-static.tar.gz") as archive:
        assert "./gelu/Gelu_float.o" in archive.getnames()

    nn.calls()
    assert nn.tk("build", "--chip", "A2", "--package", "jit").built == []
    assert nn.clone("second").tk("build", "--chip", "A2", "--package", "static,jit").built == []
    assert nn.calls() == (0, 0)
    folders = sorted(str(path.parent.relative_to(nn.root / "dist")) for path in nn.root.glob("dist/**/*.run"))
    assert folders == ["built-in/packages/A2", "jit/packages/A2", "packages/A2", "static/packages/A2"]


@pytest.mark.slow
def test_a_package_for_each_op_shows_an_undeclared_dependency(nn):
    only_declared = '[[ ,$names,norm_common, == *,"${op##*/}",* ]] || continue\n    cp -rT'
    nn.replace(STEPS, "cp -rT", only_declared)
    nn.append(GELU, '#include "../layer_norm/extra.h"\n')
    nn.write({"norm/layer_norm/op_kernel/extra.h": "int extra;"})
    nn.build("gelu", "layer_norm")
    each = nn.tk("build", "layer_norm", "gelu", "--chip", "A2", "--package", "each-op", "-k", status=1)
    assert (each.built, each.actions("failed")) == (["layer_norm (A2)"], ["gelu (A2)"])
    assert kernels(nn.root / "dist/each-op/custom_opp/A2") == nn.plain("--ops=layer_norm")
    assert (nn.root / "dist/each-op/packages/A2/layer_norm/cann-ops-layer_norm_demo.run").exists()


def test_a_package_that_cannot_be_cached_outlasts_the_next_job_of_the_gate(nn):
    nn.env["TK_OBSERVE_CC"] = "/nonexistent"
    for kind in ("custom", "jit"):
        said = nn.tk("build", "--package", kind, "--changed-files", "-", stdin=GELU, text=True).stdout
        assert "is not cached" in said
    assert len(list(nn.root.glob("dist/**/*.run"))) == 2


def test_changes_choose_the_packages_of_each_kind(nn):
    flags = ("--package", "custom,each-op,jit")
    nn.write({"torch_extension/setup.py": "", "README.md": ""})
    assert planned(nn, *flags, changed=REDUCE) == ["jit package (A5)", "layer_norm (A5)", "package (A5)"]
    # A built-in package holds the host code of ops for other chips too, and a wheel.
    assert planned(nn, *flags, changed="norm/group_norm/op_host/group_norm_tiling.cpp") == ["jit package (A5)"]
    assert planned(nn, *flags, changed="torch_extension/setup.py") == ["jit package (A5)"]
    assert planned(nn, *flags, changed="README.md") == []


def test_arguments_reach_the_script_and_the_key(nn):
    note_arguments(nn)
    nn.replace("build.sh", "        --jit)", "        --cann_3rd_lib_path=*) ;;\n        --jit)")
    nn.env["ASCEND_3RD_LIB_PATH"] = str(nn.root.parent / "opensource")
    nn.tk("build", "--soc=ascend910b", "--ops=gelu;layer_norm", "--", "--jit", "--json", "算子 1")
    assert nn.read("../calls") == (
        "--pkg --soc=ascend910b --vendor_name=custom --ops=gelu,layer_norm "
        f"--cann_3rd_lib_path={nn.root.parent}/opensource --jit --json 算子 1\n"
    )
    assert nn.build("gelu", "layer_norm")["calls"] == (1, 5)


@pytest.mark.parametrize(
    ("handling", "given"),
    [("", False), ("case $1 in -j | --jobs) ;; esac", True), ('OPTS="hj:v"', True), ("# cmake --build . -j", False)],
)
def test_the_script_gets_a_job_count_only_if_it_takes_one(nn, handling, given):
    nn.write({"build.sh": f'{handling}\ncase $1 in --pkg | --soc=* | --ops=*) ;; esac\necho "$@" > ../given; exit 1'})
    nn.tk("build", "-j3", status=1)
    assert nn.read("../given").startswith("-j3 --pkg" if given else "--pkg")


def test_a_dry_run_counts_the_kernels(nn):
    entries = ", ".join(f'{{"bin_filename": "Gelu_{number}"}}' for number in range(30))
    nn.write({"activation/gelu/op_host/config/ascend950/gelu_binary.json": f'{{"op_list": [{entries}]}}'})
    nn.append("activation/gelu/op_host/CMakeLists.txt", "add_modules_sources(DEPENDENCIES layer_norm)")

    def count(*arguments):
        return nn.tk("build", "--dry-run", *arguments).json["actions"][0]["estimated_kernels"]

    assert count() == "7"
    assert (count("gelu", "--chip", "A5"), count("gelu", "--chip", "A5", "--", "--no_force")) == ("33", "30")
    assert count("--package", "jit") == "0"
    nn.write({"scripts/kernel/binary_config/all_ops_impl_mode.ini": "GeluV2=a,b,c\r\nGelu=a,b\r\n"})
    nn.write({"norm/layer_norm/op_kernel/CMakeLists.txt": "add_kernel_sources(IMPL_MODE a,b,c,optional)"})
    assert count("gelu", "--chip", "A5") == str(30 * 2 + 3 * 3)


@pytest.mark.parametrize(
    ("definition", "kernels"),
    [
        ("x.DataType({DT_A, DT_B}); y.DataType({DT_A, DT_A})", 2),
        ("x.DataType({DT_A, DT_B, DT_C}); y.DataTypeList({DT_A, DT_B}).FormatList({ND, NZ})", 12),
        ("#define TYPES DT_A, DT_B, DT_C\nx.DataType({TYPES})", 3),
        ("auto types = {DT_A, DT_B}; x.DataType(types); y.DataTypeList(types)", 4),
        ("auto a = {DT_A, DT_B}, b = {DT_A, DT_B, DT_C}; x.DataType(combine(a, b))", 6),
    ],
)
def test_the_count_covers_every_combination_of_a_definition(definition, kernels):
    assert defined_kernels(definition) == kernels


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--package", "statik"], "custom, each-op, jit, static (did you mean 'static'?)"),
        (["--package", "jit", "gelu"], "--package jit holds every op"),
        (["--jit"], "--jit is a flag of build.sh; use --package jit"),
        (["--vendor_name=mine"], "set `vendor` in"),
        (["--", "--soc=ascend950"], "use --chip"),
        (["--shard", "0/2"], "is not a shard"),
        (["--ops="], "--ops is empty"),
    ],
)
def test_bad_flags_are_answered(nn, arguments, message):
    assert message in nn.tk("build", *arguments, status=2).json["error"]


def test_what_cannot_be_built_is_refused(nn, repo):
    nn.replace("build.sh", "--static)", "--other)")
    assert "this revision of build.sh has no --static" in nn.tk("build", "--package=static", status=2).json["error"]
    assert "this workspace has none" in repo.tk("build", "--", "--jit", status=2).json["error"]
