import pytest

from tests.cmake_gen import fbgemm, recsdk


@pytest.fixture
def tree(repo):
    """The mock tree, before `tk init`."""
    (repo.root / "pants.toml").unlink()
    repo.write(recsdk.files())
    (opp := repo.root.parent / "cann/opp").mkdir(parents=True)  # A build lists the folder around the OPP.
    repo.env |= {"ASCEND_OPP_PATH": str(opp), "RUN_LOG": str(repo.root.parent / "runs")}
    (repo.root.parent / "runs").touch()
    repo.env["TK_UNKEYED_ENV"] = "RUN_LOG,BUILD_SECONDS"
    return repo


@pytest.fixture
def ops(tree):
    """The mock tree as a workspace."""
    tree.tk("init")
    return tree


@pytest.fixture
def fbgemm_tree(repo):
    """The mock of fbgemm-ascend, before `tk init`."""
    (repo.root / "pants.toml").unlink()
    repo.write(fbgemm.files())
    repo.env.pop("SOC_VERSION", None)
    return repo


@pytest.fixture
def fbgemm_ops(fbgemm_tree):
    fbgemm_tree.tk("init")
    return fbgemm_tree
