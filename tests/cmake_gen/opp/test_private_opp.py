"""What a build sees of CANN's OPP, and what it cannot do to it."""

import pytest

from cmake_gen.opp.private import with_private_opp
from tests.engine.steps import tree_of

INSTALL = """
    mkdir "$ASCEND_OPP_PATH/vendors/new" && echo load_priority=new > "$ASCEND_OPP_PATH/vendors/config.ini"
    chmod 440 "$ASCEND_OPP_PATH/version.info"
"""


@pytest.fixture
def cann(repo):
    """Laid out as CANN 8.1 is: `latest` is a folder of links into the release."""
    top = repo.root.parent / "toolkit"
    files = ("opp/version.info", "opp/built-in/ops.json", "opp/vendors/old/kernel.o", "opp/vendors/config.ini")
    repo.write({top / "8.1" / name: name for name in (*files, "compiler/version.info")})
    repo.write({top / "latest/only_here": "", top / "set_env.sh": f"export ASCEND_OPP_PATH={top}/latest/opp"})
    repo.write({"install.sh": INSTALL})
    (top / "latest/opp").symlink_to("../8.1/opp")
    repo.env |= {"ASCEND_OPP_PATH": f"{top}/latest/opp", "ASCEND_CUSTOM_OPP_PATH": f"{top}/8.1/opp/vendors/old"}
    return top


def run(repo, script):
    return repo.run(*with_private_opp('exec "$@"', "test", "bash", "-euc", script)).stdout.split()


def test_it_has_all_that_cann_has_but_the_vendors(repo, cann):
    script = 'cd "$ASCEND_OPP_PATH"; cat version.info; echo; cat built-in/*; echo; ls -A vendors; ls -d ../[co]*'
    seen = run(repo, f"{script}; echo ${{ASCEND_CUSTOM_OPP_PATH-unset}}")
    assert seen == ["opp/version.info", "opp/built-in/ops.json", "../compiler", "../only_here", "../opp", "unset"]


@pytest.mark.parametrize("sourced", ["before", "before and again", "only by the script"])
def test_an_installer_leaves_cann_as_it_was(repo, cann, sourced):
    before, mode = tree_of(cann), (cann / "8.1/opp/version.info").stat().st_mode
    if sourced == "only by the script":
        del repo.env["ASCEND_OPP_PATH"]
    start = "" if sourced == "before" else f"source {cann}/set_env.sh;"
    assert run(repo, f"{start} bash install.sh; bash -c 'ls $ASCEND_OPP_PATH/vendors'") == ["config.ini", "new"]
    assert (tree_of(cann), (cann / "8.1/opp/version.info").stat().st_mode) == (before, mode)
    assert not (cann / "8.1/opp/vendors/new").exists()


def test_the_builds_own_opp_and_the_users_bash_env_stay(repo, cann):
    repo.write({"build/opp/version.info": "", "mine.sh": "mine=read"})
    repo.env["BASH_ENV"] = str(repo.root / "mine.sh")
    seen = run(repo, "ASCEND_OPP_PATH=$PWD/build/opp bash -c 'echo $ASCEND_OPP_PATH $mine'")
    assert seen == [f"{repo.root}/build/opp", "read"]
