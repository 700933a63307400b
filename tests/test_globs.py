import random
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from toolkit import globs
from toolkit.workspace.files import WorkspaceFiles

PATHS = ["a.h", "b.c", ".x", "a/a.h", "a/b/b.c", "a/b/a/a.h", "b/a.h", "b/x y/b.c"]
PARTS = st.sampled_from(["a", "b", "*", "**", "*.h", "?.c", "[ab].h", "[!a]", "a.h"])
PATTERN = st.lists(PARTS, min_size=1, max_size=3).map("/".join)
QUICK = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))


def test_walking_and_matching_agree_with_each_other_and_with_bash(repo):
    repo.write(dict.fromkeys(PATHS, ""))
    (repo.root / "pants.toml").unlink()

    @settings(QUICK, max_examples=150)
    @given(PATTERN, PATTERN)
    def check(pattern, unwanted):
        files = WorkspaceFiles(str(repo.root), [])
        script = f'shopt -s globstar dotglob nullglob; for f in {pattern}; do [ ! -f "$f" ] || echo "$f"; done'
        assert files.glob([pattern]) == sorted(set(repo.run("bash", "-c", script).stdout.splitlines()))
        both = (pattern, f"!{unwanted}")
        folders = {path[:end] for path in files.glob([pattern]) for end in range(len(path)) if path[end] == "/"}
        assert all(globs.matches_below(folder, [pattern]) for folder in folders)
        assert files.glob(both) == sorted(path for path in PATHS if globs.matches_globs(path, both))

    check()


IGNORABLE = [
    "a/",
    "a/b/",
    "a/b/x.o",
    "a/keep.o",
    "a/z",
    "b",
    "#n",
    "x~",
    "c ",
    ".h/",
    "top/",
    "top/a/",
    "核心/",
    "核心/a.o",
]
IGNORES = [
    "a/",
    "/top",
    "*.o",
    "!keep.o",
    "a/**/z",
    "[^a]",
    "\\#n",
    "#n",
    "*[~#]",
    "c\\ ",
    "b ",
    ".*/",
    "a/b",
    "核心",
    "!",
    "?",
]


def test_ignore_patterns_agree_with_git(repo):
    repo.write({path + "f" * path.endswith("/"): "" for path in IGNORABLE})
    repo.git("init", "--quiet")
    rng = random.Random(0)
    for patterns in (*([line] for line in IGNORES), *(rng.sample(IGNORES, 3) for _ in range(60))):
        repo.write({".git/info/exclude": "\n".join(patterns).encode()})
        kept = repo.git("ls-files", "-z", "--others", "--exclude-standard").split("\0")[:-1]
        files = WorkspaceFiles(str(repo.root), [*patterns, "/.git"])
        assert files.glob(["**"]) == sorted(kept), patterns


@pytest.mark.parametrize("more", [[], ["!keep"]])
def test_a_hidden_folder_is_entered_by_name(repo, more):
    repo.write(dict.fromkeys([".ci/run", ".ci/a/b", ".ci/.old/run", ".ci/x.o"], ""))
    assert WorkspaceFiles(str(repo.root), [".*/", "*.o", *more]).glob([".ci/**"]) == [".ci/a/b", ".ci/run"]


def test_the_default_patterns_need_no_pathspec(repo):
    repo.write({"BUILD": "files(name='all', sources=['**'])", ".gitignore": "# ours\n/dist/\n*.o\n"})
    assert "pathspec" not in repo.run(sys.executable, "-X", "importtime", "-m", "toolkit", "list").stderr
