from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from toolkit.workspace import globs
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
        assert files.glob(both) == sorted(path for path in PATHS if globs.matches(path, both))

    check()


def test_ignore_patterns_read_as_gitignore():
    ignored = globs.Ignore(["# note", "build/", "/top", "*.o", "!keep.o", "a/**/z"])
    assert all(map(ignored, ["build/", "x/build/", "top", "top/", "x/y.o", "a/z", "a/b/c/z/"]))
    assert not any(map(ignored, ["build", "x/top", "x/keep.o", "b/a/z", "# note"]))
