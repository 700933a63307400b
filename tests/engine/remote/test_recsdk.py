"""The mock RecSDK tree, through a server."""

import pytest

from tests.cmake_gen import recsdk
from tests.engine.remote.checkouts import clone, sources, staged

pytestmark = pytest.mark.server

ACTIONS = len(recsdk.ALL_ACTIONS)


@pytest.fixture
def ops(repo):
    (repo.root / "pants.toml").unlink()
    repo.write(recsdk.files())
    repo.tk("init")
    return repo


def test_second_checkout_builds_no_op(ops, server):
    assert sources(ops.tk("build", "--remote", server.url)) == {"local": ACTIONS}
    other = clone(ops)
    assert sources(other.tk("build", "--remote", server.url)) == {"remote-cache": ACTIONS}
    assert staged(other) == staged(ops)
    assert str(other.root) in other.read("dist/custom_opp/A2/vendors/relu/bin/set_env.bash")


def test_workers_build_every_op(ops, farm):
    alone = clone(ops)
    alone.tk("build")
    assert sources(ops.tk("build", "--remote", farm.url, "--remote-exec")) == {"remote": ACTIONS}
    assert staged(ops) == staged(alone)
    assert "gather for ai_core-Ascend910_93" in recsdk.kernel(ops.root / "dist/custom_opp", "gather", "A3")
