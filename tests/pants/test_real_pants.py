"""The backend in real Pants, on a copy of examples/ with a third party's target type added."""

import json
import os
import shutil
import signal
from xml.etree import ElementTree

import pytest

from tests import pages
from tests.checkout import ROOT
from toolkit.testing import Repo

pytestmark = pytest.mark.skipif(not os.environ.get("REAL_PANTS"), reason="needs real Pants: `make pants` runs it")

ADDED = {
    "third_party.py": """
        from collections.abc import Mapping
        from dataclasses import dataclass
        from toolkit import Target, hookimpl

        @dataclass(frozen=True, kw_only=True)
        class Note(Target):
            alias = "note"
            words: Mapping[str, tuple[int, ...]]

        @hookimpl
        def tk_target_types():
            return [Note]
    """,
    "probe/BUILD": """
        note(name="note", words={"a": [1, 2]}, dependencies=["ops/add"])
        files(name="data", sources=["*.txt"])
        test_step(name="op", command="test -d ../ops/scale/op_api", dependencies=["ops/scale"], chips=["910b"])
        test_step(name="text", command="grep good *.txt", dependencies=[":data"], timeout=60)
        test_step(name="each", command="true", chips=parametrize(old=["A2"], new=["A5"]))
    """,
    "probe/d/BUILD": '__defaults__({note: dict(tags=["parent"])}, all=dict(description="parent"))',
    "probe/d/all/BUILD": '__defaults__(all=dict(tags=["child"]), extend=True)\nnote(words={})',
    "probe/d/own/BUILD": '__defaults__({note: dict(words={})})\nnote(dependencies=["probe:data", "!probe/b.txt:data"])',
    "probe/a.txt": "good",
    "probe/b.txt": "other",
    "probe/py/BUILD": "python_sources()\npython_tests(name='tests', timeout=120)",
    "probe/py/answer.py": "VALUE = 42",
    "probe/py/test_answer.py": "from answer import VALUE\n\ndef test_value():\n    assert VALUE == 42",
}
PANTS = ROOT / "scripts/pants.sh"
CHANGED = ("--changed-since=HEAD", "--changed-dependents=transitive")


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pants")
    shutil.copytree(ROOT / "examples", folder / "repo", ignore=shutil.ignore_patterns("dist", ".tk", "__pycache__"))
    repo = Repo(folder / "repo", folder / "cache")
    config = repo.read("pants.toml").replace("[tk]\n", '[tk]\nlocal_plugins = ["third_party.py"]\n', 1)
    repo.write({**ADDED, "pants.toml": f'{config}\n[tk.chips.A2]\naliases = ["ours"]\n'})
    repo.tk("init", "--pants")
    repo.commit()
    yield repo
    for pid_file in repo.root.glob(".pids/*/pantsd/pid"):
        os.kill(int(pid_file.read_text()), signal.SIGTERM)


@pytest.fixture
def repo(examples):
    """One daemon serves all tests, as it serves a user; so a stale answer would show."""
    yield examples
    examples.git("checkout", "--", ".")
    examples.git("clean", "--force", "-d")


def pants(repo, *arguments, status=0):
    return repo.run(PANTS, *arguments, status=status)


def verdicts(outcome):
    marks = (line.split() for line in outcome.stderr.splitlines() if line.startswith(("✓", "✕")))
    return {address: mark == "✓" for mark, address, *_ in marks}


def test_both_tools_see_the_same_targets_and_dependencies(repo):
    peeked = json.loads(pants(repo, "peek", "::").stdout)
    declared = {t["address"]: t for t in peeked if t["target_type"] not in ("file", "_tk_inputs")}
    # Pants puts the files of a files() target in its place.
    makers = {file: t["address"] for t in peeked if t["target_type"] == "files" for file in t["dependencies"]}
    in_pants = {
        address: (target["target_type"], {makers.get(d, d) for d in target["dependencies"] if "//:tk-" not in d})
        for address, target in declared.items()
    }
    in_pants = {address: (kind, others - {address}) for address, (kind, others) in in_pants.items()}
    in_tk = {t["address"]: (t["type"], set(t["dependencies"])) for t in repo.tk("list").json["targets"]}
    assert in_pants == in_tk
    tags = {t["address"]: t["tags"] for t in repo.tk("list").json["targets"]}
    assert {address: target["tags"] or [] for address, target in declared.items()} == tags
    assert {"note", "ascend_op", "test_step", "python_tests"} <= {kind for kind, _ in in_pants.values()}


@pytest.mark.parametrize("path", ["common/tiling.h", "scripts/host_build.sh"])
def test_a_change_runs_the_tests_that_tk_would(repo, path):
    repo.append(path, "\n")
    wanted = {test["target"] for test in repo.tk("test", "--since=HEAD", "--dry-run").json["tests"]}
    assert "probe:op" in wanted
    assert "probe:text" not in wanted
    assert verdicts(pants(repo, *CHANGED, "test")) == dict.fromkeys(wanted, True)


def test_each_target_has_its_own_verdict(repo):
    (repo.root / "probe/a.txt").unlink()
    repo.append("ops/scale/v220/op_kernel/scale.cpp")
    step = pages.script_of(".github/workflows/pants.yml", "pants").removeprefix("pants")
    found = verdicts(repo.run("bash", "-c", f'BASE=HEAD SHARD=0/1; "$0" {step}', PANTS, status=1))
    assert (found["probe:text"], found["probe:op"]) == (False, True)
    assert ElementTree.parse(repo.root / "dist/test/reports/tk.xml").getroot().get("failures") == "1"


def test_an_imported_module_selects_its_python_test(repo):
    repo.write({"probe/py/answer.py": "VALUE = 41"})
    outcome = pants(repo, *CHANGED, "test", status=1)
    assert verdicts(outcome)["probe/py:tests"] is False
    assert "assert 41 == 42" in outcome.stderr


def test_package_builds_an_op_as_tk_does(repo):
    def staged():
        files = (path for path in (repo.root / "dist/custom_opp").rglob("*") if path.is_file())
        return {path: (path.read_bytes(), os.access(path, os.X_OK)) for path in files}

    repo.tk("clean")
    assert "Wrote dist/custom_opp/A5/" in pants(repo, "package", "ops/add").stderr
    by_pants = staged()
    repo.tk("clean")
    repo.tk("build", "ops/add")
    assert by_pants == staged()

    repo.append("ops/add/v220/op_kernel/add.cpp", "#error broken on purpose\n")
    assert "broken on purpose" in pants(repo, "package", "ops/add", status=1).stderr


def test_tk_has_the_last_word_on_values(repo):
    repo.append("probe/BUILD", 'test_step(name="x", command="true", chips=["A4"])\n')
    assert "probe/BUILD:6: test_step(): unknown chip 'A4'" in pants(repo, "list", "::", status=1).stderr


def test_a_daemon_that_knows_older_types_says_so(repo):
    pants(repo, "list", "probe:")
    repo.write({"third_party.py": repo.read("third_party.py").replace('"note"', '"memo"')})
    repo.write({"probe/BUILD": repo.read("probe/BUILD").replace("note(", "memo(")})
    assert "end it with `kill " in pants(repo, "list", "probe:", status=1).stderr


def test_a_change_of_settings_affects_every_target_of_tk(repo):
    repo.append("pants.toml", "# edit\n")
    everything = {target["address"] for target in repo.tk("list").json["targets"] if target["type"] != "files"}
    assert everything <= set(pants(repo, "--no-pantsd", *CHANGED, "list").stdout.split())
