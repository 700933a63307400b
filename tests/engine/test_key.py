"""The key sees all that an action uses."""

import os
import shutil

import pytest

from tests.engine.steps import step

SPELLINGS = [
    "if gen > out; then :; fi",
    "{ gen; } > out",
    "while gen > out; do break; done",
    "! gen > out || :",
    "time gen > out",
    '"gen" > out',
    'A="-O2 -g" gen > out',
    "env A=1 gen > out",
    "timeout 9 gen > out",
    "echo | xargs gen > out",
    "$GEN > out",
    "${UNSET:-gen} > out",
    "bash -c 'gen' > out",
]


def write_gen(folder, word):
    folder.mkdir(exist_ok=True)
    (folder / "gen").write_text(f"#!/bin/sh\necho {word}\n")
    (folder / "gen").chmod(0o755)


def test_a_program_counts_wherever_it_stands_and_on_the_targets_own_path(repo, tmp_path):
    env = [f"PATH={tmp_path}/sdk:/usr/bin:/bin"]
    steps = (step(f"s{n}", c, [], env=env + ["GEN=gen"] * ("$GEN" in c)) for n, c in enumerate(SPELLINGS))
    repo.write({"BUILD": "".join(steps), "script/BUILD": step("s", "sh in > out", env=env, tools=["gen"])})
    repo.write({"script/in": "gen", "absolute/BUILD": step("s", f"{tmp_path}/sdk/gen > out", [])})
    for word in ("old", "new"):
        write_gen(tmp_path / "sdk", word)
        assert len(repo.tk("build").built) == len(SPELLINGS) + 2
        assert {path.read_text() for path in repo.root.glob("dist/**/out")} == {f"{word}\n"}


@pytest.mark.parametrize(("config", "env"), [("", ["GEN"]), ('[tk]\nenv = ["GEN"]', [])])
def test_a_program_counts_when_only_a_variable_names_it(repo, tmp_path, config, env):
    repo.env["GEN"] = f"{tmp_path}/sdk/gen"
    repo.write({"pants.toml": config, "BUILD": f"test_step(name='t', command='$GEN', env={env})"})
    for word in ("old", "new"):
        write_gen(tmp_path / "sdk", word)
        assert repo.tk("test").json["tests"][0]["verdict"] == "passed"


def test_a_program_that_comes_to_shadow_another_counts(repo, tmp_path):
    write_gen(tmp_path / "late", "late")
    repo.write({"BUILD": step("a", "gen > out", [], env=[f"PATH={tmp_path}/early:{tmp_path}/late:/usr/bin:/bin"])})
    repo.tk("build")
    write_gen(tmp_path / "early", "early")
    repo.tk("build")
    assert repo.read("dist/a/out") == "early\n"


def test_a_tool_that_is_not_found_is_named(repo):
    repo.write({"BUILD": step("a", "> out", [], tools=["no-such-tool", "sh"])})
    (warning,) = (line for line in repo.tk("build").stderr.splitlines() if "warning" in line)
    assert "BUILD:1" in warning
    assert "'no-such-tool' is not on its PATH" in warning


def test_sources_in_an_output_folder_are_kept_if_named_and_reported_if_not(repo):
    command = "mkdir -p inc; echo > inc/gen.h"
    repo.write({f"{name}/inc/base.h": "" for name in ("named", "needed", "swept")})
    repo.write(
        {"named/BUILD": step("a", command, ["inc/base.h"], ["inc"]), "needed/inc/BUILD": 'files(sources=["*.h"])'}
    )
    repo.write({"needed/BUILD": step("a", command, [], ["inc"], dependencies=["needed/inc"])})
    repo.write({"swept/BUILD": step("a", command, ["**/*.h"], ["inc"])})
    assert "does not see swept/inc/base.h" in repo.tk("build").stderr
    assert sorted(path.parts[-4] for path in repo.root.glob("dist/**/base.h")) == ["named", "needed"]


def test_an_output_that_holds_the_checkouts_path_is_not_shared(repo, tmp_path):
    repo.write({"BUILD": step("a", "echo $DATA > out", [], env=["DATA"]) + step("b", "> out", [], env=["DATA"])})
    first = repo.root
    second = shutil.copytree(first, tmp_path / "second")
    for repo.root, built in ((first, ["//:a", "//:b"]), (second, ["//:a"]), (first, [])):
        repo.env["DATA"] = f"{repo.root}/data"
        shutil.rmtree(repo.root / "dist", ignore_errors=True)
        assert repo.tk("build").built == built
        assert repo.read("dist/a/out") == f"{repo.root}/data\n"


@pytest.mark.parametrize("file", ["version.info", "share/info/compiler/version.info", "opp/version.info"])
def test_one_field_gives_canns_environment_and_version(repo, tmp_path, file):
    repo.write({f"../cann/{file}": "Version=8.5.0"})
    repo.env |= {"ASCEND_HOME_PATH": str(tmp_path / "cann"), "ASCEND_OPP_PATH": str(tmp_path / "cann/opp")}
    test = """test_step(name="t", command='test -d "$ASCEND_HOME_PATH"', cann=True)"""
    repo.write({"BUILD": step("a", "echo $ASCEND_HOME_PATH > out", [], cann=True) + step("b", "> out", []) + test})
    repo.tk("build")
    repo.tk("test")
    assert repo.read("dist/a/out") == f"{tmp_path}/cann\n"
    repo.write({f"../cann/{file}": "Version=9.0.0"})
    assert repo.tk("build").built == ["//:a"]
    assert repo.tk("test").json["tests"][0]["verdict"] == "passed"


def test_a_package_plugin_never_runs_old_bytecode(repo):
    hook = """
        from toolkit import hookimpl
        from .deep.gen import WORD

        @hookimpl
        def tk_build(build, target):
            yield build.action(target, None, outputs=["o"], function=lambda f: (f / "o").write_text(WORD) and None)
    """
    repo.write({"pants.toml": '[tk]\nlocal_plugins = ["p"]', "BUILD": 'files(name="a")', "p/__init__.py": hook})
    for word in ("old", "new"):
        repo.write({"p/deep/gen.py": f"WORD = {word!r}"})
        os.utime(repo.root / "p/deep/gen.py", (1e9, 1e9))
        repo.tk("build")
        assert repo.read("dist/a/o") == word
