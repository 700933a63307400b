"""A repeated build skips plugins and BUILD files, yet misses no change."""

import os

import pytest

from tests.engine.steps import settle, step

SPY = """
    import os
    from toolkit import hookimpl

    TK_TRACKS_READS = {promise}

    @hookimpl
    def tk_config():
        with open(os.environ["SPY_LOG"], "a") as log:
            log.write("x")
"""


class Spied:
    def __init__(self, repo, promise=True):
        self.repo, self.log = repo, repo.root.parent / "spy.log"
        repo.env["SPY_LOG"] = str(self.log)
        repo.write({"pants.toml": '[tk]\nlocal_plugins = ["spy.py"]', "spy.py": SPY.format(promise=promise)})
        repo.write({"a/BUILD": step("a", "cat i* > out", ["i*"]), "a/in": "1", "b/in": "2", "c/in": "3"})
        repo.write({"b/BUILD": step("b", "cat ../a/out in > out", dependencies=["a"]), "c/BUILD": step("c")})
        repo.write({"d/BUILD": 'build_step(command=f"echo {env(\'WORD\')} > out", outputs=["out"])'})
        settle(repo)

    def build(self, status=0):
        """What was built, and whether plugins were loaded for it."""
        self.log.write_text("")
        return self.repo.tk("build", status=status).built, bool(self.log.read_text())


def test_no_ops_and_edits_take_the_shortcut(repo):
    spied = Spied(repo)
    assert spied.build() == ([], False)
    repo.write({"a/draft": "4"})
    os.replace(repo.root / "a/draft", repo.root / "a/in")  # As editors save.
    assert spied.build() == (["a:a", "b:b"], False)
    assert repo.read("dist/b/b/out") == "42"
    (repo.root / "dist/c/c/out").unlink()
    assert spied.build() == ([], False)
    assert repo.read("dist/c/c/out") == "3"


def test_both_ways_give_one_report(repo):
    Spied(repo)
    assert repo.tk("build").json == repo.tk("build", "::").json
    long_way, shortcut = (repo.tk("build", text=True).stdout.partition(" (")[0] for _ in range(2))
    assert long_way == shortcut == "4 actions: 4 up to date"


@pytest.mark.parametrize(
    ("change", "built"),
    [
        (lambda repo: repo.write({"a/in2": "5"}), ["a:a", "b:b"]),
        (lambda repo: repo.write({"c/BUILD": step("c", "rev in > out")}), ["c:c"]),
        (lambda repo: repo.write({"e/f/BUILD": step("f", "> out", [])}), ["e/f:f"]),
        (lambda repo: repo.append("pants.toml", '\nenv = ["A=b"]'), ["a:a", "b:b", "c:c", "d:d"]),
        (lambda repo: repo.append("spy.py", "# edit\n"), []),
        (lambda repo: repo.env.update(WORD="w"), ["d:d"]),
    ],
)
def test_what_could_change_the_plan_goes_the_long_way(repo, change, built):
    spied = Spied(repo)
    change(repo)
    assert spied.build() == (built, True)


def test_a_failure_is_tried_again(repo):
    spied = Spied(repo)
    repo.write({"c/BUILD": step("c", "grep -v bad in > out")})
    settle(repo)
    repo.write({"c/in": "bad"})
    assert spied.build(status=1) == spied.build(status=1) == ([], False)
    assert not (repo.root / "dist/c/c").exists()


def test_a_plugin_that_makes_no_promise_is_always_asked(repo):
    assert Spied(repo, promise=False).build() == ([], True)


def test_saved_help_follows_the_plugins(repo):
    Spied(repo)
    first = repo.tk("--help", text=True).stdout
    assert repo.tk("--help", text=True).stdout == first
    command = 'from toolkit import Command\n@hookimpl\ndef tk_commands(): yield Command("peek", "look", print)\n'
    repo.append("spy.py", command)
    assert "peek" in repo.tk("--help", text=True).stdout
