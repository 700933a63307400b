"""The kernel cache of package builds, through a server."""

import shutil
import sys
import uuid

import pytest

from tests.cmake_gen.kernels.direct import BUILDS, SUM, Direct
from tests.cmake_gen.packages.trees import GELU, GELU_TILING, PLAIN, Checkout, install_cann
from tests.engine.remote.servers import serve

pytestmark = pytest.mark.server


@pytest.fixture
def nn(tmp_path):
    install_cann(tmp_path / "cann")
    checkout = Checkout(tmp_path / "work/repo", tmp_path / "cache", tmp_path / "cann")
    checkout.add_repository()
    checkout.append(GELU, f"// {uuid.uuid4()}\n")  # Tests share a server.
    checkout.env["no_grpc_proxy"] = "127.0.0.1"
    return checkout


def test_a_team_shares_packages_and_single_kernels(nn, server, tmp_path):
    assert nn.build("gelu", "--remote", server.url)["calls"] == (1, 2)
    other = nn.clone("other", tmp_path / "other-cache")
    whole = other.build("gelu", "--remote", server.url)
    assert (whole["source"], whole["calls"]) == ("remote-cache", (0, 0))
    assert other.staged() == nn.staged()
    assert "2 cached" in other.wrap(*PLAIN, "--ops=gelu", flags=["--remote", server.url]).stderr
    assert other.packed() == nn.staged()


def test_a_dead_server_only_warns(nn, dead_url):
    nn.env["TK_REMOTE_TIMEOUT"] = "0.2"
    done = nn.wrap(*PLAIN, "--ops=gelu", flags=["--remote", dead_url])
    assert "warning" in done.stderr and "2 compiled" in done.stderr


def test_missed_kernels_compile_on_the_farm(nn, can_execute, tmp_path):
    with serve("casd", tmp_path / "farm", workers=2, mounts=[nn.cann, sys.prefix, sys.base_prefix]) as farm:
        flags = ("--remote", farm.url, "--remote-exec")
        first = nn.build(*flags)
        assert first["notes"][0] == "package (A2): 7 kernels: 7 compiled, 7 on the build farm"
        assert first["calls"] == (1, 0)
        assert nn.staged() == nn.plain()

        # The tiling library changes, and with it every call's inputs; but only one op's struct does.
        other = nn.clone("other", tmp_path / "other-cache")
        other.replace(GELU_TILING, "uint32_t", "uint8_t")
        assert other.build(*flags)["kernels"] == {"compiled": 2, "cached": 5, "uncached": 0}
        assert other.staged() == other.plain()

        other.append(GELU, "#error not today\n")
        assert "#error not today" in other.tk("build", *flags, text=True, status=1).stderr


@pytest.fixture
def blas(tmp_path):
    install_cann(tmp_path / "cann")
    checkout = Direct(tmp_path / "work/repo", tmp_path / "cache", tmp_path / "cann")
    checkout.set_up()
    checkout.append("include/tile.h", f"// {uuid.uuid4()}\n#warning slow\n")
    checkout.env["no_grpc_proxy"] = "127.0.0.1"
    return checkout


def test_a_team_shares_direct_compiles(blas, server, tmp_path):
    assert blas.compiles(flags=["--remote", server.url]) == ["copy", "sum"]
    other = blas.clone("other", tmp_path / "other-cache")
    assert "#warning slow" in other.wrap(flags=["--remote", server.url]).stderr
    assert other.compiled() == [] and other.is_fresh()
    blas.write({"../private/secret.h": ""})  # A depfile would name it.
    command = (*SUM, "-MD", f"-include{blas.root.parent}/private/secret.h")
    assert [each.compiles(*command, flags=["--remote", server.url]) for each in (blas, blas, other)] == [
        ["sum"],
        [],
        ["sum"],
    ]


def test_missed_direct_compiles_run_on_the_farm(blas, can_execute, tmp_path):
    blas.write({"include/unused.h": "int not_for_workers;"})
    blas.env |= {"ASCEND_TOKEN": "not_for_workers", "HOOK": ""}
    blas.append(blas.cann / "compiler/tikcpp/kernel_operator.h", "#include <for_cann.h>\n")
    blas.write({"include/for_cann.h": "int for_cann;"})
    with serve("casd", tmp_path / "farm", workers=2, mounts=[blas.cann]) as farm:
        flags, build = ("--remote", farm.url, "--remote-exec"), ("bash", "build.sh")
        for kind, count in (("cmake", 2), ("generated", 2), ("one call", 1)):
            shutil.rmtree(blas.root / "build", ignore_errors=True)
            blas.write(BUILDS[kind])
            log = blas.wrap(*build, flags=flags).stderr
            assert f"{count} compiled, {count} on the build farm" in log and "include/tile.h:4:2: warning" in log
            assert blas.compiled() == [] and blas.is_fresh(*build)
            if kind == "cmake":
                assert f"{blas.root}/include/tile.h" in blas.read("build/CMakeFiles/blas.dir/src/sum.asc.o.d")
        assert blas.clone("other", tmp_path / "other-cache").compiles(*build, flags=flags) == []

        blas.append("src/sum.asc", "const char* file = __FILE__;\n")
        command = (*SUM[:-3], f"{blas.root}/src/sum.asc", *SUM[-2:])
        assert (blas.compiles(*command, flags=flags), blas.compiles(*command, flags=flags)) == (["sum"], [])
        assert f"{blas.root}/src/sum.asc" in blas.read("sum.o")
        blas.append("src/sum.asc", "#error not today\n")
        assert "#error not today" in blas.wrap(*SUM, flags=flags, status=1).stdout
        stored = [file.read_bytes() for file in (tmp_path / "farm").rglob("*") if file.is_file()]
    assert any(b"int for_cann;" in data for data in stored) and not any(b"not_for_workers" in data for data in stored)
