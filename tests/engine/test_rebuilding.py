import os
import shutil

import pytest

from tests.engine.steps import settle, step, tree_of


@pytest.fixture
def chain(repo):
    """`b` reads the output of `a`."""
    repo.write({"a/BUILD": step("a", "cut -c1-3 in > out"), "a/in": "one\n"})
    repo.write({"b/BUILD": step("b", "cat ../a/out in > out", dependencies=["a"]), "b/in": "two\n"})
    settle(repo)
    assert repo.read("dist/b/b/out") == "one\ntwo\n"
    return repo


def test_an_edit_that_keeps_size_and_mtime_is_seen(chain):
    before = (chain.root / "a/in").stat()
    chain.write({"a/in": "six\n"})
    os.utime(chain.root / "a/in", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert chain.tk("build").built == ["a:a", "b:b"]
    assert chain.read("dist/b/b/out") == "six\ntwo\n"


def test_going_back_is_a_cache_hit(chain):
    chain.write({"b/in": "three\n"})
    assert chain.tk("build").built == ["b:b"]
    chain.write({"b/in": "two\n"})
    assert [action["source"] for action in chain.tk("build").json["actions"]] == ["up-to-date", "local-cache"]
    assert chain.read("dist/b/b/out") == "one\ntwo\n"


def test_files_that_come_and_go_under_a_glob(repo):
    repo.write({"BUILD": step("all", "cat $(find src -type f | sort) > out", ["src/**"]), "src/a": "a"})
    settle(repo)
    repo.write({"src/deep/b": "b"})
    assert repo.tk("build").json["actions"][0]["reasons"] == ["src/deep/b is new"]
    settle(repo)
    (repo.root / "src/a").unlink()
    assert repo.tk("build").json["actions"][0]["reasons"] == ["src/a is gone"]
    assert repo.read("dist/all/out") == "b"


@pytest.mark.parametrize(
    "damage",
    [
        lambda out: out.unlink(),
        lambda out: out.write_text("ONE\nTWO\n"),
        lambda out: out.chmod(0o755),
        lambda out: shutil.rmtree(out.parents[2]),
    ],
)
def test_damaged_outputs_are_restored_without_running(chain, damage):
    good = tree_of(chain.root / "dist")
    damage(chain.root / "dist/b/b/out")
    assert chain.tk("build").built == []
    assert tree_of(chain.root / "dist") == good


@pytest.mark.parametrize("part", ["blobs/*", "results/*", "**/*"])
@pytest.mark.parametrize("junk", [b"", b"one\ntwX\n"])
def test_a_damaged_cache_is_a_miss(chain, part, junk):
    damaged = [path for path in chain.cache.glob(f"*/{part}") if path.is_file()]
    for path in damaged:
        path.write_bytes(junk)
    shutil.rmtree(chain.root / "dist/b")
    assert damaged
    assert chain.tk("build").built == ["b:b"]
    assert chain.read("dist/b/b/out") == "one\ntwo\n"


def test_damaged_state_costs_only_a_look_at_the_cache(chain):
    for path in (chain.root / ".tk").glob("**/*"):
        if path.is_file():
            path.write_bytes(path.read_bytes()[:-9] + b"nonsense!")
    assert [action["source"] for action in chain.tk("build").json["actions"]] == ["local-cache"] * 2


def test_links_modes_and_empty_folders_come_through_the_cache(repo):
    command = "mkdir -p out/empty; cp -P tool alias out; ./alias > out/said; chmod 550 out"
    repo.write({"BUILD": step("t", command, ["tool", "alias"]), "tool": "#!/bin/sh\necho hi\n"})
    (repo.root / "alias").symlink_to("tool")
    repo.tk("build")
    shutil.rmtree(repo.root / "dist")
    assert repo.tk("build").built == []
    wanted = {"tool": (b"#!/bin/sh\necho hi\n", True), "alias": "tool", "said": (b"hi\n", False)}
    assert tree_of(repo.root / "dist/t/out") == wanted
    assert (repo.root / "dist/t/out/empty").is_dir()
    (repo.root / "tool").chmod(0o644)
    repo.tk("build", status=1)


def test_a_link_to_an_undeclared_place_counts_as_what_it_points_to(repo, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/a").write_text("1")
    (repo.root / "lib").symlink_to(tmp_path / "lib")
    repo.write({"BUILD": step("t", "cat lib/* > out; echo x >> lib/a", ["lib"])})
    settle(repo)
    (tmp_path / "lib/b").write_text("2")
    repo.tk("build")
    assert (repo.read("dist/t/out"), repo.read("lib/a")) == ("12", "1")


def test_only_allowed_variables_pass_and_they_are_in_the_key(repo):
    repo.write({"pants.toml": '[tk]\nenv = ["KEYED", "FIXED=f"]\nunkeyed_env = ["LOOSE"]'})
    repo.write({"BUILD": step("t", 'echo "$KEYED $FIXED $LOOSE [$OTHER] $TK_CHIP" > out', [], chips=["910b"])})
    repo.env |= {"KEYED": "k", "LOOSE": "l", "OTHER": "o"}
    settle(repo)
    assert repo.read("dist/t/A2/out") == "k f l [] A2\n"
    repo.env |= {"LOOSE": "2", "OTHER": "2"}
    assert repo.tk("build").built == []
    repo.env["KEYED"] = "2"
    assert repo.tk("build").json["actions"][0]["reasons"] == ["the variable KEYED changed"]


def test_a_tool_is_in_the_key_but_the_checkout_is_not(repo, tmp_path):
    repo.write({"BUILD": step("t", "X=1 mycc > out", []), "bin/mycc": "#!/bin/sh\necho 1\n"})
    path = repo.env["PATH"]
    repo.env["PATH"] = f"{repo.root}/bin:{path}"
    settle(repo)
    repo.write({"bin/mycc": "#!/bin/sh\necho 2\n"})
    assert repo.tk("build").json["actions"][0]["reasons"] == ["the toolchain's mycc changed"]
    repo.root = shutil.copytree(repo.root, tmp_path / "第二 份", ignore=shutil.ignore_patterns("dist"))
    repo.env["PATH"] = f"{repo.root}/bin:{path}"
    assert repo.tk("build").built == []
    assert repo.read("dist/t/out") == "2\n"


def test_outputs_go_when_their_target_or_chip_does(repo):
    repo.write({"BUILD": step("t", chips=["A2", "A3"]) + step("u"), "in": "", "dist/mine.whl": ""})
    settle(repo)
    repo.write({"BUILD": step("t", chips=["A2"])})
    repo.tk("build")
    assert sorted(tree_of(repo.root / "dist")) == ["mine.whl", "t/A2/out"]
    repo.tk("clean")
    assert os.listdir(repo.root / "dist") == ["mine.whl"]


def test_a_step_without_chips_sees_every_chip_of_a_dependency(repo):
    repo.write({"k/BUILD": step("k", "echo $TK_CHIP > out", [], chips=["A2", "A5"])})
    repo.write({"BUILD": step("pack", "cat k/k/*/out > out", [], dependencies=["k"])})
    repo.tk("build", "//:pack")
    assert repo.read("dist/pack/out") == "A2\nA5\n"


def test_an_undeclared_file_is_not_there(repo):
    repo.write({"BUILD": step("t", "cat secret | cat > out", []), "secret": ""})
    assert "No such file" in repo.tk("build", status=1).stderr


def test_the_cache_keeps_to_its_bound_and_drops_the_oldest(repo):
    repo.write({"BUILD": step("t", "cat in /dev/zero | head -c 40000 > out || true")})
    repo.env["TK_CACHE_MAX_SIZE"] = "100k"
    for version in "1234":
        repo.write({"in": version})
        repo.tk("build")
    assert repo.tk("cache").json["results"] == 2
    for version, built in (("3", []), ("1", ["//:t"])):
        repo.write({"in": version})
        assert repo.tk("build").built == built
    assert repo.tk("cache", "prune", "--max-size", "0").json["bytes"] == 0
