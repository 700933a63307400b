import json
import os
import sys

import pytest

from toolkit import TkError
from toolkit.testing import Repo
from toolkit.workspace.git import changed_since


@pytest.fixture
def repo(repo, monkeypatch):
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    repo.write({name: f"{name}\n" * 20 for name in ("kept", "edited", "staged", "deleted", "old", "sub/inner")})
    repo.write({".gitignore": "*.o\n"})
    repo.commit()
    return repo


def changed(root, ref=None):
    return changed_since(str(root), ref)[0]


def clone(repo, *flags):
    copy = Repo(repo.root.with_name("clone"), repo.cache)
    copy.git("clone", "--quiet", *flags, repo.root.as_uri(), ".")
    return copy


def test_every_kind_of_change_since_the_merge_base_counts(repo):
    work = clone(repo)
    work.git("checkout", "--quiet", "-b", "feature")
    work.git("mv", "old", "new")
    work.commit()
    repo.write({"upstream_only": ""})
    repo.commit()
    work.git("fetch", "--quiet")
    work.append("staged")
    work.git("add", "staged")
    work.write({"staged": "staged\n" * 20, "新 建/it's.h": "", "ignored.o": ""})
    work.append("edited")
    (work.root / "deleted").unlink()
    os.utime(work.root / "kept", (1, 1))

    paths, base = changed_since(str(work.root), None)
    assert paths == ["deleted", "edited", "new", "old", "staged", "新 建/it's.h"]
    assert base.startswith("origin/main (")
    assert "old" not in changed(work.root, "HEAD")


def test_a_fork_compares_with_upstream(repo):
    work = clone(repo, "--origin", "upstream")
    work.append("edited")
    work.commit()
    work.git("update-ref", "refs/remotes/origin/main", "HEAD")
    assert changed(work.root) == ["edited"]


def test_a_workspace_below_the_git_root_sees_its_own_paths(repo):
    repo.write({"sub/inner": "", "sub/new": "", "outside": ""})
    assert changed(repo.root / "sub") == ["inner", "new"]


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_was_told_to_overlook_counts(repo, flag):
    repo.git("update-index", flag, "edited", "sub/inner", "deleted")
    repo.write({"edited": "", "sub/inner": ""})
    (repo.root / "deleted").unlink()
    assert {"edited", "sub/inner"} <= set(changed(repo.root))
    assert ("deleted" in changed(repo.root)) == (flag == "--assume-unchanged")
    assert changed(repo.root / "sub") == ["inner"]


def add_submodule(repo):
    library = Repo(repo.root.with_name("library"), repo.cache)
    library.write({"a.h": "", "b.h": "", "same.h": "", ".gitignore": "local.h\n"})
    library.commit()
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", library.root, "lib")


def test_an_ignored_input_in_a_submodule_counts(repo):
    add_submodule(repo)
    repo.write({"BUILD": "test_step(name='t', command='true', sources=['lib/*.h'])"})
    repo.commit()
    repo.write({"lib/local.h": ""})
    assert repo.tk("test", "--changed", "-n").json["changed"] == ["lib/local.h"]


@pytest.mark.parametrize("flags", [[], ["-z"]])
def test_a_short_status_may_list_an_edited_submodule(repo, flags):
    add_submodule(repo)
    repo.commit()
    repo.append("lib/a.h")
    listed = repo.git("status", "--short", *flags)
    assert "lib/a.h" in repo.tk("test", "--changed-files", "-", "--allow-empty", stdin=listed).json["changed"]


def test_submodules_show_their_files(repo):
    add_submodule(repo)
    assert changed(repo.root) == [".gitmodules", "lib"]
    repo.commit()
    assert changed(repo.root) == []

    inner = Repo(repo.root / "lib", repo.cache)
    inner.append("a.h")
    inner.commit()
    inner.write({"b.h": "edit", "c.h": ""})
    assert changed(repo.root) == ["lib/a.h", "lib/b.h", "lib/c.h"]


def test_a_hook_of_a_linked_worktree_sees_only_the_change(repo):
    repo.write({"sub/pants.toml": "", "sub/other": ""})
    repo.commit()
    linked = repo.root.with_name("linked")
    repo.git("worktree", "add", "--quiet", linked)
    hook = f"#!/bin/sh\n{sys.executable} -m toolkit -C sub test --changed --allow-empty --json > ../out"
    repo.write({".git/hooks/pre-commit": hook})
    (linked / "sub/inner").write_text("edited")
    repo.git("-C", linked, "commit", "--all", "--message", "edit")
    assert json.loads(linked.with_name("out").read_text())["changed"] == ["inner"]


def test_a_repository_that_only_the_variables_name_still_works(repo, monkeypatch):
    (repo.root / ".git").rename(repo.root.with_name("apart"))
    monkeypatch.setenv("GIT_DIR", str(repo.root.with_name("apart")))
    monkeypatch.setenv("GIT_WORK_TREE", str(repo.root))
    repo.append("edited")
    assert changed(repo.root) == ["edited"]


def test_a_sparse_checkout_is_named(repo, capsys):
    changed(repo.root)
    assert capsys.readouterr().err == ""
    repo.git("sparse-checkout", "set", "elsewhere")
    assert changed(repo.root) == []
    assert "sparse checkout" in capsys.readouterr().err


def test_the_earlier_text_of_a_file(repo):
    (repo.root / "link").symlink_to("sub")
    repo.commit()
    repo.write({"sub/inner": "now"})
    earlier = changed(repo.root).earlier_text
    assert [*map(earlier, ["sub/inner", "sub/new", "new/new", "link", "link/inner"])] == [
        "sub/inner\n" * 20,
        "",
        "",
        None,
        None,
    ]
    assert changed(repo.root / "sub").earlier_text("inner") == "sub/inner\n" * 20


@pytest.mark.parametrize("ref", [None, "origin/main", "HEAD~1"])
def test_a_shallow_clone_is_an_error(repo, ref):
    repo.append("edited")
    repo.commit()
    with pytest.raises(TkError, match="git fetch --unshallow"):
        changed(clone(repo, "--depth=1").root, ref)


@pytest.mark.parametrize("ref", ["nope", "", "--all"])
def test_an_unknown_ref_is_an_error(repo, ref):
    with pytest.raises(TkError, match="no such commit"):
        changed(repo.root, ref)


def test_where_git_cannot_tell_it_is_an_error(repo):
    repo.write({"vendored.o/file": ""})
    with pytest.raises(TkError, match="git ignores"):
        changed(repo.root / "vendored.o")
    repo.git("checkout", "--quiet", "--orphan", "fresh")
    with pytest.raises(TkError, match="no commit"):
        changed(repo.root)
    repo.commit("another start")
    with pytest.raises(TkError, match="no common ancestor"):
        changed(repo.root)
    repo.git("branch", "--quiet", "-D", "main")
    with pytest.raises(TkError, match="--since"):
        changed(repo.root)
