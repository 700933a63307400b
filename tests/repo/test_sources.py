"""What counts as a source of a package."""

import pytest

from tests.cmake_gen.packages.trees import Checkout, install_cann


@pytest.fixture
def one(ops):
    ops.add("norm/a")
    return ops


def sources(ops):
    return ops.workspace().repository.sources.paths


def test_a_text_file_at_the_top_counts_if_a_script_names_it(one):
    one.write({"version.txt": "1.0", "list.txt": "", "flags.txt": "", "CMakeLists.txt": "file(READ flags.txt FLAGS)"})
    one.append("build.sh", "version=$(cat version.txt)\n# Not list.txt.\n")
    assert [path for path in sources(one) if "/" not in path] == [
        "CMakeLists.txt",
        "build.sh",
        "flags.txt",
        "version.txt",
    ]
    assert (one.packaged("version.txt"), one.packaged("list.txt")) == (["a"], [])


@pytest.mark.parametrize("category_list", [True, False])
def test_a_linked_worktree_is_another_checkout_but_a_submodule_is_not(one, category_list):
    if not category_list:
        (one.root / "cmake/variables.cmake").unlink()
    one.commit()
    before = sources(one)
    one.git("worktree", "add", "wt/feature")
    assert sources(one) == before
    assert list(one.workspace().repository.by_id) == ["a"]
    assert one.dry_run("--changed", "--since", "HEAD").json["actions"] == []
    one.write({"libs/fmt/.git": "gitdir: ../../.git/worktrees/w/modules/fmt", "libs/fmt/fmt.h": ""})
    assert set(sources(one)) - set(before) == {"libs/fmt/fmt.h"}


def test_outputs_and_a_repositorys_own_cache_leave_a_package_cached(tmp_path):
    install_cann(tmp_path / "cann")
    repo = Checkout(tmp_path / "repo", tmp_path / "cache", tmp_path / "cann")
    repo.add_vendored_repository()
    repo.root /= "csrc"
    repo.append(
        "cmake/scripts/prepare.sh", "mkdir -p build_cache/third_party; date +%N > build_cache/third_party/entry\n"
    )
    assert repo.build("gelu", "--dist", "out")["calls"][0] == 1
    assert repo.build("gelu", "--dist", "out")["calls"] == (0, 0)
    assert repo.build("gelu")["calls"] == (0, 0)
