"""A hit is what the compile would have given."""

import pytest

from tests.cmake_gen.packages.trees import GELU, PLAIN

ONE_OP = (*PLAIN, "--ops=gelu")


def test_warnings_are_printed_again_with_this_checkouts_paths(nn):
    nn.append(GELU, "#warning slow\n")
    nn.wrap(*ONE_OP)
    second = nn.clone("second")
    hit = second.wrap(*ONE_OP).stderr
    assert second.calls() == (1, 0)
    assert hit == second.run(*ONE_OP, "-j1").stderr + "[tk] 2 kernels: 2 cached\n"
    assert f"{second.root}/build/tbe" in hit


@pytest.mark.slow
def test_a_kernel_that_holds_the_checkouts_path_keeps_the_package_there_too(nn):
    nn.append(GELU, "const char* file = __FILE__;\n")
    nn.build("gelu", "group_norm")
    second = nn.clone("second")
    assert second.build("gelu", "group_norm")["calls"] == (1, 2)
    assert f"{second.root}/build" in second.staged()["ascend910b/gelu/Gelu_float.o"]
    assert "4 verified" in second.wrap(*PLAIN, "--ops=gelu,group_norm", flags=["--verify-cache"]).stderr


@pytest.mark.slow
def test_headers_that_the_source_does_not_name(nn):
    """One that only CANN includes, one behind a macro, and one from a long option."""
    headers = [f"activation/gelu/op_kernel/{name}.h" for name in ("for_cann", "chosen", "forced")]
    nn.write(dict.fromkeys(headers, ""))
    nn.append(nn.cann / "compiler/tikcpp/kernel_operator.h", "#include <for_cann.h>\n")
    options = f"-I{nn.root}/activation/gelu/op_kernel --include={nn.root}/{headers[2]} -DCHOSEN=<chosen.h>"
    nn.append("activation/gelu/op_host/CMakeLists.txt", f"add_options(OPTIONS {options})\n")
    nn.append(GELU, "#include CHOSEN\n")
    nn.wrap(*ONE_OP)
    assert "2 cached" in nn.wrap(*ONE_OP).stderr
    for number, header in enumerate(headers):
        nn.append(header, f"int edit_{number};\n")
        assert f"{header.rpartition('/')[2]} changed: 2 kernels" in nn.wrap(*ONE_OP).stderr
        assert f"edit_{number}" in nn.packed()["ascend910b/gelu/Gelu_float.o"]


def test_what_only_the_compiler_reads_counts_for_the_package_even_after_a_hit(nn):
    nn.write({nn.cann / "tools/tuning.h": "int first;\n"})
    nn.replace(nn.cann / "bin/compiler.py", "options += [", f'options += ["-include{nn.cann}/tools/tuning.h", ')
    nn.wrap(*ONE_OP)
    assert nn.build("gelu")["calls"] == (1, 0)
    nn.write({nn.cann / "tools/tuning.h": "int second;\n"})
    again = nn.build("gelu")
    assert again["calls"] == (1, 2) and "  tuning.h changed: 2 kernels of 1 op (gelu)" in again["notes"]


@pytest.mark.slow
def test_checkouts_whose_build_folders_are_links_share_their_kernels(nn, tmp_path):
    second = nn.clone("second")
    for checkout in (nn, second):
        (folder := tmp_path / "disk" / checkout.root.name).mkdir(parents=True)
        (checkout.root / "build").symlink_to(folder)
    assert "2 compiled" in nn.wrap(*ONE_OP).stderr
    assert "2 cached" in second.wrap(*ONE_OP).stderr


def test_no_variables_value_is_stored(nn):
    nn.env |= {"SKT_ENABLE": "hunter2", "ASCEND_TOKEN": "hunter2"}
    nn.wrap(*ONE_OP)
    nn.env["SKT_ENABLE"] = "hunter3"
    assert "$SKT_ENABLE changed: 2 kernels" in nn.wrap(*ONE_OP).stderr
    assert not [file for file in nn.cache.rglob("*") if file.is_file() and b"hunter" in file.read_bytes()]


def test_a_failure_names_the_source_and_not_its_copy(nn):
    nn.replace("scripts/kernel/binary_script/build_kernels.sh", '"$jobs"', '"$jobs" &> /dev/null')
    nn.append(GELU, "#error not today\n")
    assert f"{nn.root}/{GELU}:4:2: error: #error not today" in nn.wrap(*ONE_OP, status=None).stderr


def test_a_projects_neighbour_counts_even_behind_a_macro(empty):
    empty.add_project("gelu")
    empty.write({"pants.toml": "[tk]", "shared/chosen.h": "int first;"})
    empty.append("gelu/op_host/gelu_tiling.cpp", '#if 0\n#include "../../shared/chosen.h"\n#endif\n')
    empty.append("gelu/op_host/CMakeLists.txt", "add_options(OPTIONS -DCHOSEN=<../../shared/chosen.h>)")
    empty.replace(
        empty.cann / "bin/compiler.py", "options += [", 'options += ["-I" + os.path.dirname(generated["source"]), '
    )
    empty.append("gelu/op_kernel/gelu.cpp", "#include CHOSEN\n")
    assert empty.build()["calls"] == (1, 2)
    empty.append("gelu/op_host/gelu_tiling.cpp", "int edit;\n")
    assert empty.build()["calls"] == (1, 0)
    empty.write({"shared/chosen.h": "int second;"})
    empty.build()
    assert "int second;" in empty.staged()["ascend910b/gelu/Gelu_float.o"]
