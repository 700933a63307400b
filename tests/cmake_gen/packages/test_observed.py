"""A package is built again after a change to anything that its build has read, whether or not a key names it."""

import shutil
import subprocess

import pytest

from tests.cmake_gen.packages.trees import GELU, GELU_TILING
from tests.engine.steps import settle

KERNEL = "ascend910b/gelu/Gelu_float.o"


def host_library(nn):
    return next(nn.root.glob("dist/custom_opp/**/liboptiling.so")).read_bytes()


@pytest.mark.slow
def test_whatever_host_code_finds_by_its_include_path_counts(nn):
    """In tests/, in hidden folders, as a loose text file, beside the checkout, and behind CANN's own links."""
    folders = ["activation/gelu/tests", ".hidden", "third_party/json/.gen", ".", "../sdk", "../../cann/8.1"]
    headers = [f"{folder}/h{number}.txt" for number, folder in enumerate(folders)]
    nn.write({header: f'const char *h{number} = "first";' for number, header in enumerate(headers)})
    (nn.cann / "include/h5.txt").symlink_to("../8.1/h5.txt")
    options = " ".join(f"-I{folder}" for folder in [*folders[:-1], nn.cann / "include"])
    nn.replace(nn.cann / "tools/steps.sh", "g++ -shared", f"g++ {options} -shared")
    nn.append(GELU_TILING.replace(".h", ".cpp"), "".join(f"#include <h{n}.txt>\n" for n in range(len(headers))))
    settle(nn, "gelu", "--chip", "A2")
    for number, header in enumerate(headers):
        nn.replace(header, "first", f"edit {number}")
        assert nn.build("gelu")["reasons"][0].endswith((f"h{number}.txt changed", "third_party/json changed"))
        assert f"edit {number}".encode() in host_library(nn)
    nn.write({"README.md": "edit", "activation/gelu/tests/test_gelu.cpp": "edit"})
    assert nn.build("gelu")["calls"] == (0, 0)


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["third_party/x", "../cpath"])
def test_a_header_behind_a_link_counts(nn, folder):
    nn.write({"../elsewhere/include/far.h": "int first;", f"{folder}/README": ""})
    (nn.root / folder / "include").symlink_to(nn.root.parent / "elsewhere/include")
    nn.env["CPATH"] = str((nn.root / folder).resolve())
    nn.append(GELU, "#include <include/far.h>\n")
    nn.build("gelu")
    nn.write({"../elsewhere/include/far.h": "int second;"})
    nn.build("gelu")
    assert "int second;" in nn.staged()[KERNEL]


def test_the_cann_that_the_script_sources_counts_although_the_shell_has_another(nn):
    other = shutil.copytree(nn.cann, nn.cann.with_name("other"))
    (other / "bin/asc_opc").write_text((nn.cann / "bin/asc_opc").read_text().replace(f"{nn.cann}/", f"{other}/"))
    nn.replace("build.sh", "set -eo pipefail", f"set -eo pipefail; source {other}/set_env.sh")
    nn.build("gelu")
    assert nn.build("gelu")["calls"] == (0, 0)
    nn.append(other / "compiler/tikcpp/kernel_operator.h", "int patched;\n")
    assert nn.build("gelu")["reasons"] == [f"{other}/compiler/tikcpp/kernel_operator.h changed"]
    assert "int patched;" in nn.staged()[KERNEL]


def test_a_package_that_tk_cannot_observe_is_not_reused_but_its_kernels_are(nn):
    subprocess.run(["gcc", "-static", "-xc", "-", "-o", nn.root / "tool"], input=b"int main() {}", check=True)
    nn.replace("build.sh", "pack ", "./tool; pack ")
    assert "is not cached: tk cannot see all that it read: tool cannot be observed" in nn.build("gelu")["notes"][-1]
    assert nn.build("gelu")["calls"] == (1, 0)
