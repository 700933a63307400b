import os
import shlex
import subprocess

import pytest

from micro_codegen import include_dir
from micro_codegen.verification.programs import FLAGS


@pytest.fixture(scope="session")
def compiler(tmp_path_factory):
    """With warnings as errors, and a precompiled host model. g++ reads the headers instead if its flags differ."""
    folder = tmp_path_factory.mktemp("precompiled")
    command = [*shlex.split(os.environ.get("CXX", "g++")), "-Wall", "-Wextra", "-Werror"]
    (folder / "kernel_operator.h").write_text(f'#include "{include_dir()}/kernel_operator.h"\n')
    subprocess.run([*command, *FLAGS, "-x", "c++-header", "kernel_operator.h"], cwd=folder, check=True)
    return shlex.join([*command, f"-I{folder}"])


@pytest.fixture(autouse=True)
def _use_the_compiler(compiler, monkeypatch):
    monkeypatch.setenv("CXX", compiler)
