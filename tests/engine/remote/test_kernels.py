"""The kernel cache of package builds, through a server."""

import sys
import uuid

import pytest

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
