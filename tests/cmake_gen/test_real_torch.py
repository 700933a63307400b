"""The adapter, the package, its wheel and its tests, with real CPU torch. Run them with `make test-torch`."""

import os
import re
import shutil
import zipfile
from pathlib import Path

import pytest

from tests.cmake_gen import torch_tree
from toolkit.testing import Repo

VENV = Path(os.environ.get("TORCH_VENV", ""))
pytestmark = pytest.mark.skipif(not VENV.name, reason="needs real torch; run `make test-torch`")

PROBE = """
import torch, demo
print(torch.ops.demo.twice(torch.tensor([3.0])).item(), torch.ops.demo.is_a5(), torch.ops.demo.revision())
"""


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    """What the tests share, as torch's headers are slow to compile: a cache, and a stand-in for torch_npu."""
    site = Repo(tmp_path_factory.mktemp("machine") / ".venv/site-packages", Path())
    site.write({"torch_npu/__init__.py": "", "torch_npu/include/npu.h": "", "torch_npu/lib/empty.cpp": ""})
    site.run("g++", "-shared", "empty.cpp", "-o", "libtorch_npu.so", cwd="torch_npu/lib")
    return site.root


@pytest.fixture
def demo(tmp_path, machine):
    repo = Repo(tmp_path / "demo", machine.parent / "cache")
    repo.write(torch_tree.files())
    repo.env |= {"TK_CMAKE_GEN_PYTHON": f"{VENV}/bin/python", "SOC_VERSION": "Ascend910B3", "SCRATCH": str(tmp_path)}
    repo.env |= {"TORCH": str(next(VENV.glob("lib/*/site-packages/torch"))), "NPU": f"{machine}/torch_npu"}
    repo.env["PYTHONUSERBASE"] = str(tmp_path)
    repo.env["PYTHONPATH"] = str(machine)
    repo.tk("init")
    return repo


def probe(repo, folder, chip):
    env = (f"PYTHONPATH={folder}:{repo.env['PYTHONPATH']}", f"FBGEMM_ASCEND_FORCE_BUILD_VER={chip}")
    return repo.run("env", *env, VENV / "bin/python", "-c", PROBE, cwd="..").stdout.split()


def compiled(outcome):
    actions = (action for action in outcome.json["actions"] if action["status"] == "built" and "file" in action)
    return sorted(f"{action['library'][8:]} {os.path.basename(action['file'])}" for action in actions)


def test_the_package_imports_and_only_what_changed_is_compiled_again(demo):
    assert {action.get("chip") for action in demo.tk("build", "--chip", "A3").json["actions"]} == {"A3", None}
    demo.tk("build")
    assert probe(demo, demo.root / "dist/python/A3", "A3") == ["6.0", "False", "1"]
    assert demo.read("dist/python/A5/demo/opp/A5/vendors/config.ini") == "load_priority=shift,scale\n"
    assert demo.tk("build").built == []

    demo.write({"include/demo/revision.h": "#define REVISION 2\n", torch_tree.KERNEL_PATH: torch_tree.kernel(3)})
    assert compiled(demo.tk("build")) == ["a2a3 revision.cpp", "a5 revision.cpp"]
    assert probe(demo, demo.root / "dist/python/A5", "A5") == ["9.0", "True", "2"]

    demo.write({torch_tree.KERNEL_PATH: torch_tree.kernel(4)})
    outcome = demo.tk("build", "--chip", "A2", "--changed-files", "-", stdin=torch_tree.KERNEL_PATH)
    assert outcome.built == ["//:demo (A2)", "scale (A2)"]


def test_another_torch_npu_is_another_key(demo, machine, tmp_path):
    demo.tk("build", "demo", "--chip", "A2")
    demo.env["PYTHONPATH"] = str(shutil.copytree(machine, tmp_path / ".elsewhere"))

    def would_compile():
        actions = demo.tk("build", "demo", "--chip", "A2", "--dry-run").json["actions"]
        return sum("file" in action and action["status"] == "skipped" for action in actions)

    assert would_compile() == 0
    (tmp_path / ".elsewhere/torch_npu/include/npu.h").write_text("// new\n")
    assert would_compile() == 3


def test_an_installed_wheel_cannot_stand_in_for_what_was_just_built(demo, tmp_path):
    demo.tk("build", "demo", "--chip", "A2")
    demo.env["PYTHONPATH"] += f":{shutil.copytree(demo.root / 'dist/python/A2', tmp_path / 'installed')}"
    demo.commit()
    assert [test["verdict"] for test in demo.tk("test").json["tests"]] == ["passed"]
    demo.append("src/math/shift/v220/op_kernel/shift.cpp")
    assert demo.tk("test", "--changed", "--since", "HEAD").json["tests"] == []
    demo.write({torch_tree.KERNEL_PATH: torch_tree.kernel(3)})
    outcome = demo.tk("test", "--changed", "--since", "HEAD", status=1)
    assert outcome.built == ["scale (A2)"]
    assert "assert [3.0, 6.0] == [2, 4]" in outcome.stderr


def test_torch_cannot_load_an_installed_copy_of_the_adapter(demo, tmp_path):
    demo.tk("build", "demo", "--chip", "A2")
    copy = shutil.copy(demo.root / "dist/python/A2/demo/demo_py_a2a3.so", tmp_path)
    demo.write({"test/test_doubling.py": f"import torch\ndef test(): torch.ops.load_library({copy!r})"})
    assert "is not the demo_py_a2a3.so that tk built" in demo.tk("test", status=1).stderr


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_setup_py_makes_its_wheel_from_tks_results_under_build_isolation(demo, tmp_path, generator):
    demo.tk("build", "demo", "--chip", "A2")
    demo.tk("codegen", "cmake", "-o", "FbgemmAscend.cmake")
    python_path = demo.env.pop("PYTHONPATH")  # pip would drop it; on a real machine it holds only CANN's folders.
    demo.tk("build", "scale", "shift", "--chip", "A2")
    demo.env |= {"FBGEMM_ASCEND_BUILD_VERS": "A2", "CMAKE_GENERATOR": generator}

    def wheel():
        pip = (VENV / "bin/pip", "wheel", "-v", "--no-deps", "--no-index", "--find-links", VENV / "wheels")
        outcome = demo.run(*pip, "--wheel-dir", tmp_path / "wheels", ".")
        zipfile.ZipFile(next(tmp_path.glob("wheels/*.whl"))).extractall(tmp_path / "unpacked")
        return re.search(r"\d+ actions: .*", outcome.stdout + outcome.stderr)[0]

    assert "5 actions: 5 from the local cache" in wheel()
    demo.write({"include/demo/revision.h": f"#define REVISION {len(generator)}\n"})
    assert ": 1 built, " in wheel()
    demo.env["PYTHONPATH"] = python_path
    assert probe(demo, tmp_path / "unpacked", "A2") == ["6.0", "False", str(len(generator))]
