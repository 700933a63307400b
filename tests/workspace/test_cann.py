"""Which CANN this is, and what a build that uses it is given."""

import shutil

import pytest

from tests.engine.steps import step
from toolkit import Cann


@pytest.fixture
def cann(repo, tmp_path):
    repo.write(
        {"../cann/set_env.sh": "export PATH=/x:$PATH\n  export NEW_IN_10=1\n", "../cann/version.cfg": "version=9"}
    )
    repo.env |= {"ASCEND_HOME_PATH": str(tmp_path / "cann"), "HOME": str(tmp_path / "home")}
    return tmp_path / "cann"


def seen_by_step(repo, command):
    repo.write({"BUILD": step("s", f"({command}) > out", [], cann=True)})
    repo.tk("build")
    return repo.read("dist/s/out")


def test_it_gets_what_set_env_exports_and_no_other_variable(repo, cann):
    passed = (
        "CMAKE_PREFIX_PATH",
        "TOOLCHAIN_HOME",
        "NEW_IN_10",
        "ASCEND_3RD_LIB_PATH",
        "CCACHE_MAXSIZE",
        "https_proxy",
    )
    repo.env |= dict.fromkeys([*passed, "ASCEND_HUB_TOKEN", "EDITOR"], "1")
    names = {line.partition("=")[0] for line in seen_by_step(repo, "env").splitlines()}
    assert names >= set(passed) and not names & {"ASCEND_HUB_TOKEN", "EDITOR"}
    repo.env |= {"https_proxy": "2", "CCACHE_MAXSIZE": "2"}
    assert repo.tk("build").built == []


def test_it_clones_through_the_users_mirror_and_gets_no_other_git_setting(repo, cann, tmp_path):
    repo.commit()
    mirror = shutil.copytree(repo.root, tmp_path / "it's a mirror/dependency")
    repo.env["GIT_CONFIG_GLOBAL"] = str(tmp_path / "gitconfig")
    repo.git("config", "--global", f"url.{mirror.parent}/.insteadOf", "https://example.invalid/")
    repo.git("config", "--global", "credential.helper", "store")
    command = "git clone -q https://example.invalid/dependency; ls dependency; git config credential.helper || true"
    assert seen_by_step(repo, command) == "pants.toml\n"


@pytest.mark.skipif(not shutil.which("ccache"), reason="ccache is not installed")
def test_it_shares_the_users_ccache(repo, cann, tmp_path):
    repo.env = {name: value for name, value in repo.env.items() if not name.startswith(("XDG_", "CCACHE_"))}
    repo.write({"../home/.config/ccache/ccache.conf": "max_size = 7.0G\n"})
    command = "ccache --get-config cache_dir; ccache --get-config max_size"
    assert seen_by_step(repo, command) == repo.run("sh", "-c", command).stdout


def test_of_two_canns_it_takes_that_of_the_scripts_and_says_so(repo, cann, tmp_path):
    repo.write({"../image/version.cfg": "version=8", "BUILD": step("s", "echo > out", [], cann=True)})
    repo.env["ASCEND_TOOLKIT_HOME"] = str(tmp_path / "image")
    assert f"tk uses {cann};" in repo.tk("build").stderr
    assert Cann.home_in(repo.env) == str(cann)


def test_the_files_in_which_older_releases_kept_the_header_are_removed(repo):
    old = [".tk/stamps/0123abcd.v1-py311", ".tk/logs/ut.log", "../cache/tk-help/0123abcd.v1-py310"]
    repo.write({**dict.fromkeys(old, "Bearer token"), ".tk/.gitignore": "*\n", "BUILD": step("s", "echo > out", [])})
    repo.tk("build")
    assert [path for path in old if (repo.root / path).exists()] == []
