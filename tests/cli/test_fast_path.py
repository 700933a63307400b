"""A repeated build plans only what depends on a change, yet misses none."""

import os
import time

import pytest

from tests.engine.steps import settle, step

SPY = """
    import os
    from toolkit import hookimpl, log

    TK_TRACKS_READS = {promise}

    def say(word):
        with open(os.environ["SPY_LOG"], "a") as stream:
            print(word, file=stream)

    @hookimpl
    def tk_build(build, target):
        say(target.name)

    @hookimpl
    def tk_build_finished(build):
        say("finished")
"""
ALL = ["a", "b", "c", "d", "finished"]


class Spied:
    def __init__(self, repo, promise=True, spy=SPY):
        self.repo, self.log = repo, repo.root.parent / "spy.log"
        repo.env["SPY_LOG"] = str(self.log)
        repo.write({"pants.toml": '[tk]\nlocal_plugins = ["spy.py"]', "spy.py": spy.format(promise=promise)})
        repo.write({"a/BUILD": step("a", "cat i* > out", ["i*"]), "a/in": "1", "b/in": "2", "c/in": "3"})
        repo.write({"b/BUILD": step("b", "cat ../a/out in > out", dependencies=["a"]), "c/BUILD": step("c")})
        repo.write({"d/BUILD": 'build_step(command=f"echo {env(\'WORD\')} > out", outputs=["out"])'})
        settle(repo)

    def build(self, *arguments, status=0):
        """What was built, and what the plugin was asked about."""
        self.log.write_text("")
        time.sleep(0.02)  # The fast path does not trust a file that changed within the clock's last tick.
        return self.repo.tk("build", *arguments, status=status).built, self.log.read_text().split()


def save_by_renaming(repo):
    repo.write({"a/temp": "4"})
    os.replace(repo.root / "a/temp", repo.root / "a/in")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "built", "asked"),
    [
        (save_by_renaming, ["a:a", "b:b"], ["a", "b", "finished"]),
        (lambda repo: (repo.root / "dist/c/c/out").unlink(), [], ["c", "finished"]),
        (lambda repo: repo.write({"a/in2": "5"}), ["a:a", "b:b"], ["a", "b", "finished"]),
        (lambda repo: repo.write({"notes.txt": ""}), [], ["finished"]),
        (lambda repo: repo.write({"c/BUILD": step("c", "rev in > out")}), ["c:c"], ["c", "finished"]),
        (lambda repo: repo.write({"c/BUILD": step("c", dependencies=["a"])}), ["c:c"], ["a", "c", "finished"]),
        (lambda repo: repo.write({"e/f/BUILD": step("f", "> out", [])}), ["e/f:f"], [*"abcdf", "finished"]),
        (lambda repo: repo.append("pants.toml", '\nenv = ["A=b"]'), ["a:a", "b:b", "c:c", "d:d"], ALL),
        (lambda repo: repo.append("spy.py", "# edit\n"), [], ALL),
        (lambda repo: repo.env.update(WORD="w"), ["d:d"], ALL),
    ],
)
def test_only_what_depends_on_a_change_is_planned(repo, change, built, asked):
    spied = Spied(repo)
    assert spied.build() == ([], [])
    change(repo)
    assert spied.build() == (built, asked)
    assert spied.build() == ([], [])


def test_every_way_gives_one_report(repo):
    Spied(repo)
    assert repo.tk("build").json == repo.tk("build", "::").json
    (repo.root / "c/in").touch()
    assert repo.tk("build").json == repo.tk("build", "::").json
    texts = [repo.tk("build", text=True).stdout for _ in range(2)]
    (repo.root / "c/in").touch()
    texts.append(repo.tk("build", text=True).stdout)
    assert {text.partition(" (")[0] for text in texts} == {"4 actions: 4 up to date"}


def test_a_failure_is_tried_again_and_the_plugin_hears_of_it(repo):
    spied = Spied(repo)
    repo.write({"c/BUILD": step("c", "grep -v bad in > out"), "c/in": "bad"})
    assert spied.build(status=1) == spied.build(status=1) == ([], ["c", "finished"])
    assert not (repo.root / "dist/c/c").exists()


def test_a_plugin_that_reads_the_results_gets_them_all(repo):
    spy = SPY.replace('"finished"', '",".join(r.action.name + "=" + r.status for r in results)')
    spied = Spied(repo, spy=spy.replace("finished(build)", "finished(build, results)"))
    repo.append("c/in")
    assert spied.build()[1][-1] == "a:a=cached,b:b=cached,c:c=built,d:d=cached"


def test_a_plugin_that_looks_at_other_targets_is_asked_about_them_all(repo):
    spied = Spied(repo, spy=SPY.replace("say(target.name)", "say(target.name); list(build.workspace.targets)"))
    repo.append("c/BUILD", "# edit\n")
    assert spied.build() == ([], ALL)


def test_messages_are_repeated_while_they_hold(repo):
    repo.write({"a/BUILD": step("a", "cat in > out", ["in", "*.h"]), "a/in": "", "b/BUILD": step("b"), "b/in": ""})
    settle(repo)
    for edit in (lambda: None, lambda: repo.append("a/in"), lambda: repo.append("b/in")):
        edit()
        assert repo.tk("build").stderr.count("'*.h' matches no file") == 1
    repo.write({"a/x.h": ""})
    assert "matches no file" not in repo.tk("build").stderr


def test_a_build_file_in_an_ignored_folder_counts_once_git_tracks_it(repo):
    repo.write({".gitignore": "/gen/\n/dist/\n", "gen/e/BUILD": step("e", "> out", [])})
    spied = Spied(repo)
    repo.commit()
    settle(repo)
    repo.git("rm", "--cached", "c/in")
    assert spied.build() == ([], ["finished"])
    repo.git("add", "--force", "gen")
    assert spied.build()[0] == ["gen/e:e"]


def test_a_link_is_watched_at_every_hop(repo):
    repo.write({"a/BUILD": step("a"), "one": "1", "two": "2"})
    (repo.root / "a/in").symlink_to("../current")
    for name, text in (("one", "1"), ("two", "2")):
        (repo.root / "current").unlink(missing_ok=True)
        (repo.root / "current").symlink_to(name)
        settle(repo)
        assert repo.read("dist/a/a/out") == text


def test_a_promise_is_needed_only_from_a_plugin_that_takes_part_in_the_build(repo):
    assert Spied(repo, promise=False).build() == ([], ALL)
    tester = SPY.partition("@hookimpl")[0] + "say('loaded')\n    @hookimpl\n    def tk_test(): pass"
    assert Spied(repo, promise=False, spy=tester).build() == ([], [])


def test_saved_help_follows_the_plugins(repo):
    Spied(repo)
    first = repo.tk("--help", text=True).stdout
    assert repo.tk("--help", text=True).stdout == first
    command = 'from toolkit import Command\n@hookimpl\ndef tk_commands(): yield Command("peek", "look", print)\n'
    repo.append("spy.py", command)
    assert "peek" in repo.tk("--help", text=True).stdout
