"""What each release stored still opens. The releases themselves, taken from git, make the files."""

import shutil
import subprocess
import sys

import pytest

from tests.checkout import ROOT
from tests.cmake_gen.packages.trees import GELU, Checkout, kernels
from tests.engine.steps import tree_of

RELEASES = {"0.1.0": "d6e6bf3", "0.2.0": "c8fd15d"}


def unpack(version, folder):
    archive = subprocess.run(["git", "archive", RELEASES[version]], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("this checkout lacks the history")
    folder.mkdir()
    subprocess.run(
        ["tar", "-x", "-C", folder, "--exclude=tests/*/*", "--exclude=docs"], input=archive.stdout, check=True
    )
    return folder


def run_release(repo, release, *arguments):
    repo.run("env", f"PYTHONPATH={release}:{release}/plugins", sys.executable, "-m", "toolkit", *arguments)


@pytest.mark.slow
@pytest.mark.parametrize("version", RELEASES)
def test_a_workspace_with_its_outputs_its_cmake_file_and_its_install(repo, tmp_path, version):
    release, opp = unpack(version, tmp_path / "release"), tmp_path / "opp"
    shutil.copytree(release / "examples", repo.root, dirs_exist_ok=True)
    opp.mkdir()
    run_release(repo, release, "build")
    run_release(repo, release, "codegen", "cmake", "-o", "Ops.cmake")
    run_release(repo, release, "install", "--chip", "A2", "--to", opp)
    before = set(tree_of(repo.root / "dist"))

    repo.append("ops/add/v220/op_kernel/add.cpp", "int edited;\n")
    old_vendor = tree_of(opp / "vendors/add")
    assert repo.tk("install", "--chip", "A2", "--to", opp).json["installed"] == ["add", "scale"]
    assert tree_of(opp / "vendors/add") != old_vendor
    repo.tk("build")
    assert set(tree_of(repo.root / "dist")) >= before

    project = "cmake_minimum_required(VERSION 3.16)\nproject(old NONE)\ninclude(Ops.cmake)\n"
    repo.write({"CMakeLists.txt": project})
    repo.run("cmake", "-B", tmp_path / "build", "-S", ".")
    repo.run("cmake", "--build", tmp_path / "build")
    assert list((tmp_path / "build").glob("**/vendors/add"))

    repo.tk("clean")
    assert not (repo.root / "dist").exists() and not (repo.root / ".tk/set-aside").exists()


@pytest.mark.slow
def test_a_repository_with_its_build_folder_and_its_installed_package(tmp_path):
    release = unpack("0.2.0", tmp_path / "release")
    example = release / "examples/packages"
    nn = Checkout(shutil.copytree(example / "ops", tmp_path / "ops"), tmp_path / "cache", example / "cann")
    nn.replace("build.sh", "--soc=*)", "--pkg) ;;\n--soc=*)")  # As every real script does.
    run_release(nn, release, "install", "gelu", "--chip", "A2")
    nn.append(GELU, "int edited;\n")
    nn.tk("install", "layer_norm", "--chip", "A2")
    installed = kernels(nn.cann / "opp")
    assert installed == nn.plain("--ops=gelu,layer_norm")
    assert "edited" in installed["ascend910b/gelu/Gelu_float.o"]
