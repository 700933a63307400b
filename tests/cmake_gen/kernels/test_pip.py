"""`tk wrap -- pip install -e .`. pip builds in an environment that has a new, random path each time."""

import sys
import zipfile

import pytest

BACKEND = """
    import os, shutil, subprocess, helper

    def build_editable(folder, *_, **__):
        subprocess.run(["bash", "csrc/build.sh", "--pkg", "--ops=gelu"], check=True)
        flags = ["--npu-arch=dav-2201", "-MD", "-I", os.path.dirname(helper.__file__)]
        subprocess.run(["bisheng", *flags, "-c", "direct.asc", "-o", "direct.o"], check=True)
        assert all(map(os.path.exists, open("direct.d").read().replace("\\\\", "").split()[1:]))
        return shutil.copy("../wheels/demo-1-py3-none-any.whl", folder).rpartition("/")[2]

    build_wheel = build_editable
"""
PROJECT = '[build-system]\nrequires = ["helper"]\nbuild-backend = "backend"\nbackend-path = ["."]\n'


def make_wheel(folder, name, code="", header=""):
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(folder / f"{name}-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", code)
        wheel.writestr(f"{name}.h", header)
        wheel.writestr(f"{name}-1.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        wheel.writestr(f"{name}-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{name}-1.dist-info/RECORD", "")


@pytest.mark.slow
def test_kernels_are_cached_until_a_package_that_the_compiler_uses_differs(vllm, tmp_path):
    def install():
        pip = (sys.executable, "-m", "pip", "--isolated", "--no-cache-dir", "install", "--prefix", tmp_path / "prefix")
        return vllm.wrap(*pip, "--no-index", "--find-links", wheels, "-e", ".").stderr

    wheels = vllm.root.parent / "wheels"
    make_wheel(wheels, "demo")
    make_wheel(wheels, "helper")
    vllm.write({"pyproject.toml": PROJECT, "backend.py": BACKEND, "direct.asc": '#include "helper.h"\n'})
    vllm.before_compile("python3 -c 'import helper' || exit")  # As opc imports numpy.
    assert "3 kernels: 3 compiled" in install()
    assert "3 kernels: 3 cached" in install()
    make_wheel(wheels, "helper", "changed = True", "int changed;")
    said = install()
    assert "helper.py changed: 2 kernels" in said and "helper.h changed: 1 kernel" in said
    assert "int changed;" in vllm.read("direct.o")
