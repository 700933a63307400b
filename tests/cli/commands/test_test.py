"""`tk test` with no plugin but one that turns each `files` target into a test, whose command is its description."""

import json
from xml.etree import ElementTree

import pytest

PLUGIN = """
    from toolkit import Test, TestPlan, hookimpl

    @hookimpl
    def tk_test(request):
        return TestPlan([
            Test(request.action(target, None, argv=("sh", "-c", target.description)), reason)
            for target, reason in request.targets("files")
        ])
"""


@pytest.fixture
def repo(repo):
    repo.write({"pants.toml": '[tk]\nlocal_plugins = ["checks.py"]\ndisabled_plugins = ["ci_ut"]', "checks.py": PLUGIN})
    return repo


def declare(repo, **commands):
    for name, command in commands.items():
        repo.write({f"{name}/BUILD": f"files(sources=['*.txt'], description={command!r})", f"{name}/in.txt": ""})


def verdicts(outcome):
    return {test["target"].partition(":")[0]: test["verdict"] for test in outcome.json["tests"]}


def test_changes_from_git_select_tests_and_builds_alike(repo):
    declare(repo, a="true", b="true")
    step = "build_step(name='copy', command='cp in.txt out', outputs=['out'], sources=['in.txt'])\n"
    for name in "ab":
        repo.append(f"{name}/BUILD", f"\n{step}")
    repo.commit()
    repo.git("checkout", "--quiet", "-b", "work")
    repo.append("a/in.txt")
    repo.commit()
    assert repo.tk("build", "--changed").built == ["a:copy"]
    outcome = repo.tk("test", "--since", "main", cwd="b")
    assert (verdicts(outcome), outcome.json["changed"]) == ({"a": "passed"}, ["a/in.txt"])


@pytest.mark.parametrize(
    ("changed", "names"),
    [("a/BUILD", "a"), ("a/gone.txt", "a"), ("b", "b"), ("pants.toml", "ab"), ("BUILD", "ab"), ("dist/a/in.txt", "")],
)
def test_what_a_path_selects(repo, changed, names):
    declare(repo, a="true", b="true")
    assert "".join(verdicts(repo.tk("test", "-n", "--changed-files", "-", stdin=f"D\t{changed}"))) == names


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_a_list_saved_on_windows(repo, encoding):
    declare(repo, a="true", b="true")
    repo.write({"my list.txt": "a\\核.txt\r\n".encode(encoding)})
    assert verdicts(repo.tk("test", "-n", "--changed-files", "my list.txt")) == {"a": "would run"}


@pytest.mark.parametrize(
    ("changed", "why"), [("", "no file changed"), ("a/README.md", "only documentation"), ("a/x.c", "file (a/x.c)")]
)
def test_it_says_why_nothing_ran(repo, changed, why):
    declare(repo, a="true")
    report = repo.tk("test", "--changed-files", "-", stdin=changed).json
    assert why in report["summary"]
    assert report["selected"] == report["dormant"] == report["commands"] == []


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--changed"], "not a git repository"),
        (["--changed-files", "nope.txt"], "cannot read nope.txt"),
        (["--changed", "--changed-files", "-"], "one or the other"),
        (["--shard", "0/2"], "from 1 to N"),
        (["--durations", "x"], "add --shard"),
        (["--junit", "pants.toml/junit.xml"], "cannot write"),
    ],
)
def test_bad_input_is_never_a_pass(repo, flags, said):
    repo.env |= {"GIT_CEILING_DIRECTORIES": str(repo.root.parent), "LC_ALL": "C.UTF-8"}
    assert said in repo.tk("test", *flags, status=2).json["error"]


def test_every_outcome_reaches_the_summary_and_junit(repo, tmp_path):
    flaky = f"test -e {tmp_path}/seen || {{ touch {tmp_path}/seen; exit 1; }}"
    declare(repo, broken=r"printf '<&]]>\033[31mred\001'; exit 3", fine="true", flaky=flaky)
    text = repo.tk("test", "--retries", 1, "--junit", "junit.xml", text=True, status=1).stdout
    assert "failed: test broken:broken: exit status 3, after 2 attempts; log: .tk/logs/" in text
    assert "flaky: test flaky:flaky: passed only at attempt 2" in text
    assert "3 tests: 1 passed, 1 flaky, 1 failed" in text

    suite = ElementTree.parse(repo.root / "junit.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("3", "1")
    assert [case[0].tag for case in suite] == ["failure", "system-out", "flakyFailure"]
    assert "<&]]>red\ufffd" in suite[0][0].text
    assert verdicts(repo.tk("test", status=1)) == {"broken": "failed", "fine": "cached", "flaky": "passed"}


def test_a_timeout_is_a_failure_and_fail_fast_skips_the_rest(repo):
    declare(repo, a="sleep 60", b="true")
    outcome = repo.tk("test", "--timeout", 0.2, "--fail-fast", "-j1", status=1)
    assert verdicts(outcome) == {"a": "failed", "b": "skipped"}
    assert "timed out" in outcome.json["tests"][0]["error"]


def test_a_dependency_that_fails_to_build_fails_only_the_shard_that_needs_it(repo):
    declare(repo, b="true")
    repo.write({"a/BUILD": "files(dependencies=[':x'])\nbuild_step(name='x', command='false', outputs=['x'])"})
    assert verdicts(repo.tk("test", "--shard", "1/2", "--junit", "junit.xml", status=1)) == {"a": "skipped"}
    assert [case[0].tag for case in ElementTree.parse(repo.root / "junit.xml").iter("testcase")] == ["error", "skipped"]
    assert verdicts(repo.tk("test", "--shard", "2/2")) == {"b": "passed"}


def test_durations_balance_the_shards(repo):
    declare(repo, a="true", b="true", c="true")
    repo.write({"times.json": json.dumps({"test a:a": 1, "test b:b": 9, "test c:c": 2})})
    assert list(verdicts(repo.tk("test", "-n", "--shard", "2/2", "--durations", "times.json"))) == ["a", "c"]


def test_an_old_report_does_not_outlive_a_run_that_could_not_start(repo):
    repo.write({"junit.xml": "<testsuites/>"})
    repo.tk("test", "--junit", "junit.xml", "--changed-files", "nope.txt", status=2)
    assert not (repo.root / "junit.xml").exists()
