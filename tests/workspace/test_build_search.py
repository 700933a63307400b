"""Which BUILD files count. One that git tracks is never skipped without a word."""

import pytest


def listed(repo):
    outcome = repo.tk("list")
    return [target["address"] for target in outcome.json["targets"]], outcome.stderr


@pytest.mark.parametrize("cover", [{"a/CMakeCache.txt": ""}, {"a/pyvenv.cfg": ""}, {".gitignore": "a*/"}])
def test_in_a_generated_or_ignored_folder_only_tracked_ones_count(repo, cover):
    repo.write({"a/BUILD": "files()", "a/b/c/BUILD": "files()"})
    repo.commit()
    repo.write({**cover, "a/copy/BUILD": "nonsense(", "a/b/BUILD": "nonsense("})
    assert listed(repo) == (["a:a", "a/b/c:c"], "")


def test_outputs_outlive_a_cmake_run_in_the_sources(repo):
    repo.write({"a/BUILD": 'build_step(command="touch o", outputs=["o"])'})
    repo.commit()
    repo.tk("build")
    repo.write({"a/CMakeCache.txt": ""})
    assert repo.tk("build").actions("cached") == ["a:a"]


def test_without_git_one_beside_a_mark_is_named(repo):
    repo.write({"a/BUILD": "files()", "a/CMakeCache.txt": ""})
    assert "a/BUILD is skipped, as CMakeCache.txt is beside it" in listed(repo)[1]


def test_one_in_a_hidden_folder_is_named_until_the_user_decides(repo):
    repo.write({".ci/x/BUILD": "files()"})
    repo.commit()
    assert ".ci/x/BUILD is skipped, as its folder is hidden" in listed(repo)[1]
    repo.write({"pants.toml": "[GLOBAL]\nbuild_ignore = ['/.ci/']"})
    assert listed(repo) == ([], "")
    repo.write({"pants.toml": "[GLOBAL]\npants_ignore.add = ['!/.ci/']"})
    assert listed(repo) == ([".ci/x:x"], "")


@pytest.mark.parametrize("pattern", ["a/**", "/a", "a/BUILD"])
def test_build_ignore_leaves_out_even_tracked_ones(repo, pattern):
    repo.write({"pants.toml": f"[GLOBAL]\nbuild_ignore = ['{pattern}']", "a/BUILD": "nonsense(", "b/BUILD": "files()"})
    repo.commit()
    assert listed(repo) == (["b:b"], "")
