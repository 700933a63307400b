"""`--changed` selects whatever a change can break. Each case passes, is changed, and must then fail."""

import shutil

import pytest

from toolkit.testing import Repo

MACROS = {
    "pants.toml": '[GLOBAL]\nbuild_file_prelude_globs = ["macros.py"]',
    "macros.py": """
        def mode(word): __defaults__(all=dict(env=["MODE=" + word]))
        def good(): mode("good")
        def headers(): files(name="h")
    """,
    "a/b/BUILD": 'test_step(command="test ${MODE:-} = good")',
}
OTHER = {"other/BUILD": 'test_step(command="true")'}


def apply(repo, files):
    """None deletes a path, and `-> x` makes it a link."""
    for name, content in files.items():
        path = repo.root / name
        if path.is_symlink() or path.is_file():
            path.unlink()
        shutil.rmtree(path, ignore_errors=True)
        if content is not None and content.startswith("-> "):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.symlink_to(content[3:])
        elif content is not None:
            repo.write({name: content})


def selected(outcome):
    return [test["target"] for test in outcome.json["tests"]]


def step(command, **fields):
    return f"test_step(command={command!r}, **{fields!r})"


GREP = step("grep 1 x.h", sources=["*.h"])
GREP_INC = step("grep 1 inc/x.h", sources=["inc/*.h"])
CASES = {
    "a linked file": ({"a/BUILD": GREP, "a/x.h": "-> ../s/x.h", "s/x.h": "1"}, {"s/x.h": "2"}),
    "a chain of links": ({"a/BUILD": GREP, "a/x.h": "-> ../m/x.h", "m": "-> s", "s/x.h": "1"}, {"s/x.h": "2"}),
    "a link on the way": ({"a/BUILD": GREP, "a/x.h": "-> ../m/x.h", "m": "-> s", "s/x.h": "1"}, {"m": None}),
    "an ignored link": ({"a/BUILD": GREP, "a/x.h": "-> ../s/y", "s/y": "1", ".gitignore": "x.h"}, {"s/y": "2"}),
    "an ignored source": ({"a/BUILD": GREP_INC, "a/inc/x.h": "1", ".gitignore": "inc"}, {"a/inc/x.h": "2"}),
    "a linked folder": ({"a/BUILD": GREP_INC, "a/inc": "-> ../s", "s/x.h": "1"}, {"s/x.h": None}),
    "a removed link to a folder": ({"a/BUILD": GREP_INC, "a/inc": "-> ../s", "s/x.h": "1"}, {"a/inc": None}),
    "a folder that is taken whole": (
        {"a/BUILD": step("grep 1 inc/x.h", sources=["inc"]), "a/inc": "-> ../s", "s/x.h": "1", "up": "-> ."},
        {"s/x.h": "2"},
    ),
    "a linked BUILD file": ({"a/BUILD": "-> ../shared.txt", "shared.txt": step("true")}, {"shared.txt": step("false")}),
    "a source spelt with a dot": ({"a/BUILD": step("grep 1 x.h", sources=["./x.h"]), "a/x.h": "1"}, {"a/x.h": "2"}),
    "defaults through a macro": ({**MACROS, "a/BUILD": 'mode("good")'}, {"a/BUILD": 'mode("bad")'}),
    "defaults that are taken out": ({**MACROS, "a/BUILD": "good()"}, {"a/BUILD": "headers()"}),
    "a BUILD file that comes to light": ({"a/BUILD": step("false"), "a/pants.toml": ""}, {"a/pants.toml": None}),
    "a removed owner of a file": (
        {
            "a/BUILD": step("test -e ../s/t/y", dependencies=["s/t/x"]),
            "s/BUILD": "files(sources=['t/*'])",
            "s/t/BUILD": "files(sources=['x'])",
            "s/t/x": "",
            "s/t/y": "",
        },
        {"s/BUILD": None},
    ),
    "a removed dependency of a type of Pants": (
        {
            "a/BUILD": step("test -e ../s/x", dependencies=["m"]),
            "m/BUILD": "target(dependencies=['s'])",
            "s/BUILD": "files(sources=['x'])",
            "s/x": "",
        },
        {"s/BUILD": None},
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize(("before", "change"), CASES.values(), ids=list(CASES))
def test_a_change_that_breaks_a_test_selects_it_and_no_other(repo, before, change):
    apply(repo, before | OTHER)
    repo.commit()
    repo.tk("test")
    apply(repo, change)
    assert [address[0] for address in selected(repo.tk("test", "--changed", status=1))] == ["a"]


@pytest.mark.parametrize("name", ["a linked file", "a removed link to a folder", "defaults that are taken out"])
def test_a_list_of_the_changes_needs_no_git(repo, name):
    before, change = CASES[name]
    apply(repo, before | OTHER | change)
    outcome = repo.tk("test", "--changed-files", "-", stdin="\n".join(change), status=1)
    assert [address[0] for address in selected(outcome)] == ["a"]


def test_links_are_followed_where_there_is_no_build_file(repo):
    apply(repo, {"op/x.h": "-> ../s/x.h", "s/x.h": "1"})
    repo.commit()
    apply(repo, {"op/new.h": "-> ../s/x.h"})
    outcome = repo.tk("test", "--changed-files", "-", "--allow-empty", stdin="s/x.h")
    assert outcome.json["changed"] == ["s/x.h", "op/new.h", "op/x.h"]


def test_the_reason_starts_at_the_real_file(repo):
    apply(repo, CASES["a linked file"][0])
    tests = repo.tk("test", "-n", "--changed-files", "-", stdin="s/x.h").json["tests"]
    assert tests[0]["reason"] == "s/x.h -> a/x.h -> a:a"


def test_a_build_file_without_defaults_does_not_reach_the_folders_below(repo):
    apply(repo, {**MACROS, "BUILD": "good()", "a/BUILD": "headers()"})
    repo.commit()
    repo.append("a/BUILD", "\nfiles(name='more')")
    assert selected(repo.tk("test", "--changed")) == []


def test_a_changed_local_plugin_selects_everything(repo):
    apply(repo, {"pants.toml": '[tk]\nlocal_plugins = ["p.py"]', "p.py": "", **OTHER})
    assert selected(repo.tk("test", "-n", "--changed-files", "-", stdin="p.py")) == ["other:other"]


def test_a_plugin_that_is_installed_from_the_checkout_selects_everything(repo, tmp_path):
    (info := tmp_path / "site/mine-1.dist-info").mkdir(parents=True)
    (info / "entry_points.txt").write_text("[tk]\nmine = mine.register\n")
    repo.env["PYTHONPATH"] = f"{info.parent}:{repo.root}/src:{repo.env.get('PYTHONPATH', '')}"
    hook = "from toolkit import hookimpl\n@hookimpl\ndef tk_config(): pass"
    apply(repo, {"src/mine/__init__.py": "", "src/mine/register.py": hook, **OTHER})
    plans = [repo.tk("test", "-n", "--changed-files", "-", stdin=path) for path in ("src/mine/rules.py", "src/x.py")]
    assert list(map(selected, plans)) == [["other:other"], []]


def test_a_program_of_the_checkout_selects_those_that_run_it_however_they_find_it(repo):
    repo.env |= {"PATH": f"{repo.root}/../links:{repo.root}/bin:{repo.env['PATH']}", "CHECK": f"{repo.root}/bin/check"}
    ways = {
        "a/BUILD": step("true\ncheck"),
        "b/BUILD": step("mine", env=[f"PATH={repo.root}/own:/usr/bin:/bin"]),
        "c/BUILD": step("$CHECK", env=["CHECK"]),
        "d/BUILD": step("true", tools=["linked"]),
        "e/BUILD": step("gone"),
    }
    apply(repo, {**ways, "bin/check": "#!", "own/mine": "#!", "../links/linked": f"-> {repo.root}/bin/check", **OTHER})
    plan = repo.tk("test", "-n", "--changed-files", "-", stdin="bin/check\nown/mine\nbin/gone")
    assert selected(plan) == ["a:a", "b:b", "c:c", "d:d", "e:e"]


@pytest.mark.parametrize("change", [{"s/x.h": "2"}, {"s/x.h": None}, {"s/new.h": ""}])
def test_a_link_may_lead_out_of_the_workspace_to_a_change_in_the_same_checkout(repo, change):
    apply(repo, {"w/pants.toml": "", "s/x.h": "1", "w/a/BUILD": GREP_INC, "w/a/inc": "-> ../../s"})
    apply(repo, {"w/b/BUILD": GREP, "w/b/x.h": "-> ../../same.h", "same.h": "1"})
    repo.commit()
    apply(repo, change)
    assert selected(repo.tk("test", "--changed", "-n", cwd="w")) == ["a:a"]


def test_chinese_names_in_an_ascii_locale(repo):
    repo.env |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    apply(repo, {"核/BUILD": step("true", sources=["头.h"]), "核/头.h": ""})
    assert selected(repo.tk("test", "--changed-files", "-", stdin="核/头.h")) == ["核:核"]


@pytest.mark.parametrize("command", ["test", "build"])
@pytest.mark.parametrize("gone", ["lib", "lib/BUILD"])
def test_a_removed_dependency_is_an_error(repo, command, gone):
    apply(repo, {"b/BUILD": step("true", dependencies=["lib"]), "lib/BUILD": "files()", "lib/x": ""})
    repo.commit()
    repo.git("rm", "-r", "--quiet", gone)
    assert "the dependency 'lib' is no target" in repo.tk(command, "--changed", status=2).stderr


@pytest.mark.parametrize("fields", [{"dependencies": ["gone"]}, {"dependencies": ["b"]}, {"sources": ["gone.h"]}])
def test_what_was_broken_before_is_an_error_only_where_a_whole_run_meets_it(repo, fields):
    apply(repo, {"b/BUILD": f"files(name='unused', **{fields!r})\n{step('true', **fields)}", **OTHER})
    assert repo.tk("test", "--changed-files", "-", status=2).stderr.endswith(repo.tk("test", status=2).stderr)
    repo.tk("test", "other", "--changed-files", "-")


def test_a_submodule_that_is_not_on_disk_stands_for_all_that_it_held(repo):
    library = Repo(repo.root.with_name("library"), repo.cache)
    library.write({"x.h": ""})
    library.commit()
    apply(repo, {"a/BUILD": step("test -e third.party/x.h", sources=["**/*.h"]), **OTHER})
    repo.commit()
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", library.root, "a/third.party")
    repo.commit()

    repo.git("submodule", "deinit", "--quiet", "--all")
    repo.git("update-index", "--cacheinfo", f"160000,{'1' * 40},a/third.party")
    moved = repo.tk("test", "--changed", status=1)
    assert (selected(moved), "git submodule update --init" in moved.stderr) == (["a:a"], True)
    repo.git("rm", "--quiet", "--force", "a/third.party")
    assert selected(repo.tk("test", "--changed", status=1)) == ["a:a"]


def test_nul_separated_output_of_git(repo):
    apply(repo, {"a/BUILD": GREP, "a/x.h": "1", **OTHER})
    repo.commit()
    repo.append("a/x.h")
    listed = repo.git("diff", "--name-status", "-z")
    assert selected(repo.tk("test", "--changed-files", "-", stdin=listed)) == ["a:a"]
