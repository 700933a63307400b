"""What a run.sh gets of CANN and of the user's setup, and what it may do to them."""

import pytest

from tests.cmake_gen.packages import trees

RUN_SH = """
    set -e
    source "$ASCEND_HOME_PATH/set_env.sh"
    rm -rf gelu && mkdir gelu && cp -r build.sh CMakePresets.json op_* gelu
    (cd gelu && bash build.sh)
    bash gelu/build_out/custom_opp.run
    bash -c 'grep customize "$ASCEND_OPP_PATH/vendors/config.ini"'
"""


@pytest.fixture
def op(tmp_path):
    trees.install_cann(tmp_path / "cann")
    compiler = tmp_path / "cann/bin/asc_opc"  # The real one is a bash script, and so reads BASH_ENV.
    compiler.write_text(compiler.read_text().replace("#!/bin/sh", "#!/bin/bash"))
    repo = trees.Checkout(tmp_path / "repo", tmp_path / "cache", tmp_path / "cann")
    repo.add_project("gelu/v220")
    build = "ascend_op(chips=['A2'], vendor='customize')"
    repo.write({"pants.toml": "[tk]", "gelu/BUILD": build, "gelu/v220/run.sh": RUN_SH})
    return repo


def files(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.slow
def test_kernels_come_from_the_cache_and_cann_stays_as_it_was(op):
    before = files(op.cann)
    first = op.build()
    assert first["calls"][1] == first["kernels"]["compiled"] > 0
    assert files(op.cann) == before

    assert op.build("--verify-cache")["calls"] == first["calls"]

    staged = op.staged()
    op.append("gelu/v220/run.sh", "true\n")
    assert (op.build()["calls"], op.staged()) == ((1, 0), staged)
    op.append("gelu/v220/op_kernel/gelu.cpp", "int edited;\n")
    assert op.build()["calls"] == first["calls"] and op.staged() != staged


def test_one_failed_kernel_fails_the_op_although_its_script_goes_on(op):
    op.before_compile('case "$*" in *float16*) echo no room; exit 1;; esac')
    assert "did not compile: gelu" in op.build(status=1)["error"]


def test_a_script_finds_canns_cmake_package_and_the_users_mirror_and_ccache(op, tmp_path):
    op.write({"../cann/lib64/cmake/asc-config.cmake": ""})
    op.git("init", "--quiet", "../mirror/json")
    op.write({"../gitconfig": f'[url "{tmp_path}/mirror/"]\ninsteadOf = https://example.invalid/'})
    op.env |= {"CMAKE_PREFIX_PATH": f"{op.cann}/lib64/cmake", "GIT_CONFIG_GLOBAL": f"{tmp_path}/gitconfig"}
    op.env["CCACHE_DIR"] = f"{tmp_path}/ccache"
    needs = f"""
        cmake -P find.cmake
        git ls-remote https://example.invalid/json
        [[ $CCACHE_DIR == {tmp_path}/ccache ]]
    """
    op.write({"gelu/v220/find.cmake": "find_package(ASC REQUIRED)", "gelu/v220/run.sh": RUN_SH + needs})
    assert op.build()["status"] == "built"
