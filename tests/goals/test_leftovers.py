"""After `tk build --changed`, nothing in dist/ comes from an edit that has been undone."""

import pytest

from tests.engine.steps import step

EDITS = {
    "edited": lambda repo: repo.write({"lib/in": "experiment"}),
    "added": lambda repo: repo.write({"lib/in2": "experiment"}),
    "deleted": lambda repo: (repo.root / "lib/in1").unlink(),
    "declared": lambda repo: repo.write({"lib/BUILD": step("lib", "echo experiment > out", ["in*"])}),
}


@pytest.fixture
def built(repo):
    repo.write({"lib/BUILD": step("lib", "cat in* > out", ["in*"]), "lib/in": "a", "lib/in1": "b", "other/in": "c"})
    repo.write({"app/BUILD": step("app", "cat ../lib/out > out", [], dependencies=["lib"])})
    repo.write({"other/BUILD": step("other", chips=["A2", "A5"]), ".gitignore": "/dist/"})
    repo.commit()
    repo.tk("build")
    return repo


@pytest.mark.slow
@pytest.mark.parametrize("edit", EDITS)
def test_what_an_undone_edit_made_is_removed_and_the_rest_stays(built, edit):
    EDITS[edit](built)
    built.tk("build", *["--since", "HEAD"] * (edit != "added"))
    built.git("stash", "--include-untracked")
    built.tk("build", "--since", "HEAD", "--dry-run")
    assert (built.root / "dist/lib/lib/out").exists()
    assert "removed dist/app/app, dist/lib/lib, which" in built.tk("build", "--since", "HEAD").stderr
    assert sorted(path.name for path in (built.root / "dist").glob("[!.]*")) == ["other"]
    built.tk("build")
    assert built.read("dist/app/app/out") == "ab"


def test_only_the_chips_that_were_asked_for_are_checked(built):
    built.write({"other/in": "experiment"})
    built.tk("build")
    built.git("checkout", ".")
    built.tk("build", "--since", "HEAD", "--chip", "A5")
    assert [path.name for path in (built.root / "dist/other/other").iterdir()] == ["A2"]
