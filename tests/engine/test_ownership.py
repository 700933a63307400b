"""tk deletes or replaces only what it can show that it wrote."""

import os
import shutil
import time
from hashlib import sha256

import pytest

from tests.engine.steps import step, tree_of
from toolkit import save_state

GEN = step("gen", "echo x > o", [], ["o"])


@pytest.mark.parametrize(
    ("mine", "flags"),
    [
        ("src/gen/mine.cpp", ["--dist", "src"]),
        ("dist/gen/release.whl", []),
        ("dist/gen/o", []),
        ("dist/gen", []),
        ("../sibling/gen/deep/算子.cpp", ["--dist", "../sibling"]),
    ],
)
def test_a_file_in_the_way_is_named_and_kept(repo, mine, flags):
    repo.write({"BUILD": GEN, mine: "mine"})
    for more in (["--dry-run"], [], ["--force"]):
        assert mine in repo.tk("build", *flags, *more, status=1).json["actions"][0]["error"]
    repo.tk("clean", *flags)
    assert repo.read(mine) == "mine"


def test_a_link_in_dist_leads_to_no_loss(repo):
    repo.write({"a/BUILD": GEN, "a/gen/mine": "mine", "dist/keep": ""})
    (repo.root / "dist/a").symlink_to("../a")
    assert "mine" in repo.tk("build", status=1).stderr
    assert repo.read("a/gen/mine") == "mine"


def test_a_file_that_appears_during_the_action_is_kept(repo):
    repo.write(
        {"BUILD": step("gen", f"mkdir -p '{repo.root}/dist/gen'; touch o '{repo.root}/dist/gen/mine'", [], ["o"])}
    )
    assert "dist/gen/mine" in repo.tk("build", status=1).stderr
    assert os.listdir(repo.root / "dist/gen") == ["mine"]


def test_a_file_added_to_an_output_survives_a_failure_a_removal_and_clean(repo):
    repo.write({"a/BUILD": GEN, "b/BUILD": GEN})
    repo.tk("build")
    repo.write({"dist/a/gen/mine": "mine", "dist/b/gen/mine": "mine"})
    assert repo.tk("build", "-k", status=1).actions("failed") == ["a:gen", "b:gen"]
    (repo.root / "a/BUILD").unlink()
    assert "left dist/a/gen/mine" in repo.tk("build", status=1).stderr
    assert "left dist/b/gen/mine" in repo.tk("clean").stderr
    assert sorted(tree_of(repo.root / "dist")) == ["a/gen/mine", "b/gen/mine"]


def test_the_proof_outlives_the_state_folder_and_moves_with_the_checkout(repo, tmp_path):
    repo.write({"a/BUILD": GEN, "b/BUILD": GEN, "c/BUILD": GEN})
    repo.tk("build")
    repo.root = shutil.copytree(repo.root, tmp_path / "copy", ignore=shutil.ignore_patterns(".tk"))
    shutil.rmtree(repo.root / "b")
    repo.write({"a/BUILD": GEN.replace("echo x", "echo y")})
    repo.tk("build", "a")
    assert tree_of(repo.root / "dist") == {"a/gen/o": (b"y\n", False), "c/gen/o": (b"x\n", False)}
    repo.tk("clean")
    assert not (repo.root / "dist").exists()


def test_no_timestamp_makes_a_users_files_ours(repo):
    repo.write({"BUILD": GEN, "dist/release/a.whl": "mine"})
    for path in ("dist/release/a.whl", "dist/release"):
        now = time.time()
        os.utime(repo.root / path, (now, now))
    for command in ("build", "clean"):
        repo.tk(command)
        assert repo.read("dist/release/a.whl") == "mine"


def test_a_folder_with_no_record_is_refused_unless_the_last_build_shows_it_untouched(repo):
    repo.write({"a/BUILD": GEN, "b/BUILD": GEN})
    repo.tk("build")
    (repo.root / "dist/.tk-outputs").unlink()
    repo.write({"dist/b/gen/o": "mine"})
    assert "dist/b/gen" in repo.tk("build", "-k", status=1).stderr
    assert repo.tk("build", "a", "--force").built == ["a:gen"]
    repo.tk("clean")
    assert tree_of(repo.root / "dist") == {"b/gen/o": (b"mine", False)}


@pytest.mark.parametrize("command", ["build", "clean"])
def test_an_edited_output_is_set_aside_until_the_next_clean(repo, command):
    repo.write({"BUILD": GEN})
    repo.tk("build")
    repo.write({"dist/gen/o": "my experiment"})
    assert "moved dist/gen/o to .tk/set-aside/" in repo.tk(command).stderr
    assert tree_of(repo.root / "dist") == ({"gen/o": (b"x\n", False)} if command == "build" else {})
    assert [path.read_text() for path in repo.root.glob(".tk/set-aside/*/dist/gen/o")] == ["my experiment"]
    assert repo.tk("cache").json["set_aside_bytes"] >= len("my experiment")
    repo.tk("clean")
    assert repo.tk("cache").json["set_aside_bytes"] == 0


def test_the_only_step_can_be_renamed(repo):
    repo.write({"BUILD": GEN})
    repo.tk("build")
    repo.write({"BUILD": GEN.replace("gen", "new")})
    repo.tk("build")
    assert list(tree_of(repo.root / "dist")) == ["new/o"]


def test_dist_stays_out_of_git_status_only_where_tk_made_it(repo):
    repo.write({"BUILD": GEN, "theirs/README": ""})
    repo.commit()
    repo.tk("build")
    assert repo.git("status", "--porcelain") == ""
    repo.tk("build", "--dist", "theirs")
    assert "theirs/gen" in repo.git("status", "--porcelain")


def test_a_record_with_no_digests_still_counts_but_its_guesses_do_not(repo):
    record = '\n["gen", ["o"], ["..", "//:gen", null]]\n["release", ["a.whl"], ["..", "?", null]]'
    repo.write({"BUILD": GEN, "dist/gen/o": "old", "dist/release/a.whl": "mine", "dist/.tk-outputs": record})
    repo.tk("build")
    repo.tk("clean")
    assert tree_of(repo.root / "dist") == {"release/a.whl": (b"mine", False)}


def test_the_record_of_the_first_release_counts_in_a_copy_of_the_checkout(repo, tmp_path):
    repo.write({"a/BUILD": GEN})
    repo.tk("build")
    (repo.root / "dist/.tk-outputs").unlink()
    save_state(repo.root / f".tk/products-{sha256(b'dist').hexdigest()[:8]}", {"a/gen": ("a:gen", None)})
    repo.root = shutil.copytree(repo.root, tmp_path / "copy", copy_function=shutil.copy)
    repo.write({"a/BUILD": GEN.replace("echo x", "echo y")})
    assert repo.tk("build").built == ["a:gen"]


@pytest.mark.parametrize("record", [".tk-outputs", "lost"])
def test_a_change_of_mode_does_not_make_an_added_file_ours(repo, record):
    repo.write({"BUILD": step("gen", "mkdir o; touch o/{1..9}", [], ["o"])})
    repo.tk("build")
    shutil.rmtree(repo.root / ".tk")
    (repo.root / "dist/.tk-outputs").rename(repo.root / "dist" / record)
    repo.run("sh", "-c", "echo mine > dist/gen/mine; sleep 0.02; chmod g+w dist/gen")
    repo.tk("build", "--force", status=1)
    assert repo.read("dist/gen/mine") == "mine\n"


def test_a_damaged_record_loses_only_its_damaged_lines(repo):
    repo.write({"a/BUILD": GEN, "b/BUILD": GEN, "mine": ""})
    repo.tk("build")
    repo.append("dist/.tk-outputs", f'\n["{"x" * 300}", {{}}, null]')
    repo.append("dist/.tk-outputs", '\n["../mine", [""], null]\n["\\ud800", {}, null]\n7\n["a/g')
    repo.tk("clean")
    assert not (repo.root / "dist").exists()
    assert (repo.root / "mine").exists()


def test_two_checkouts_share_one_output_folder(repo, tmp_path):
    repo.write({"BUILD": GEN, "../other/pants.toml": "", "../other/b/BUILD": GEN})
    for folder in (".", "../other"):
        repo.tk("build", "--dist", tmp_path / "out", cwd=folder)
    assert sorted(tree_of(tmp_path / "out")) == ["b/gen/o", "gen/o"]
    repo.tk("clean", "--dist", tmp_path / "out")
    assert sorted(tree_of(tmp_path / "out")) == ["b/gen/o"]


@pytest.mark.parametrize("victim", ["BUILD", "a.cpp", "link"])
def test_a_trace_replaces_only_a_trace(repo, victim):
    repo.write({"BUILD": GEN, "a.cpp": "int a;"})
    (repo.root / "link").symlink_to("a.cpp")
    assert "would replace" in repo.tk("build", "--trace", victim, status=2).stderr
    assert (repo.read("BUILD"), repo.read("a.cpp")) == (GEN, "int a;")
    for _ in range(2):
        repo.tk("build", "--trace", "trace.json")


def test_a_generator_does_not_replace_its_input(repo):
    repo.write({"g.json": "{}"})
    assert "an input" in repo.tk("codegen", "vector", "g.json", "-o", "./g.json", status=2).stderr
    assert "an input" in repo.run("sh", "-c", "tk codegen vector - -o g.json < g.json", status=2).stderr
    assert repo.read("g.json") == "{}"


def test_saved_help_leaves_other_files_in_the_cache(repo):
    repo.write({f"../cache/{folder}/{n}.txt": "" for n in range(250) for folder in ("help", "tk-help")})
    repo.tk("--help", text=True)
    assert len(list(repo.cache.glob("*/*.txt"))) == 500


def test_a_checkout_is_left_untouched_once_the_state_folder_is_moved(repo, tmp_path):
    repo.write({"BUILD": GEN + 'test_step(name="t", command="test -s o", dependencies=[":gen"])'})
    repo.env["TK_STATE_DIR"] = str(tmp_path / "state")
    for command in ("build", "why", "test"):
        repo.tk(command, "--dist", tmp_path / "out")
    assert sorted(os.listdir(repo.root)) == ["BUILD", "pants.toml"]


def test_a_link_does_not_make_a_users_folder_the_state_folder(repo):
    mine = {"../disk/logs/train.log": "mine", "../disk/work/model.py": "mine"}
    repo.write({"BUILD": GEN, **mine})
    (repo.root / ".tk").symlink_to("../disk")
    for command in ("build", "clean"):
        assert "link it to an empty folder" in repo.tk(command, status=2).stderr
    assert {name: repo.read(name) for name in mine} == mine

    shutil.rmtree(repo.root / "../disk")
    (repo.root / "../disk").mkdir()
    repo.tk("build")
    repo.tk("clean")
