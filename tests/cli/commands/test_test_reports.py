"""The cases of a test, and the files that `tk test` writes."""

from xml.etree import ElementTree

import pytest

PLUGIN = """
    from toolkit import Test, TestPlan, hookimpl

    @hookimpl
    def tk_test(request):
        return TestPlan([
            Test(request.action(target, None, argv=("sh", "-c", target.description), reports=["r.xml"]), reason)
            for target, reason in request.targets("files")
        ])
"""
GOOD = '<testcase classname="m" name="good" time="0.5"/>'
BAD = '<testcase classname="m" name="bad[a|`b`]"><failure message="no">why</failure></testcase>'


@pytest.fixture
def repo(repo):
    repo.write({"pants.toml": '[tk]\nlocal_plugins = ["checks.py"]\ndisabled_plugins = ["ci_ut"]', "checks.py": PLUGIN})
    return repo


def declare(repo, name, cases, then="true"):
    command = f"cp in.txt r.xml; {then}"
    repo.write({f"{name}/BUILD": f"files(sources=['in.txt'], description={command!r})"})
    repo.write({f"{name}/in.txt": f"<testsuites><testsuite name='s'>{cases}</testsuite></testsuites>"})


def test_the_summary_counts_cases_and_names_the_failed(repo):
    declare(repo, "a", GOOD + BAD)
    declare(repo, "b", GOOD, "exit 4")
    declare(repo, "c", "<testcase")
    text = repo.tk("test", "--junit", "junit.xml", text=True, status=1).stdout
    assert "test a:a: it exited 0, but 1 case did not pass" in text
    assert "\n  failed: m.bad[a|`b`]\n" in text
    assert "is not valid XML" in text
    assert "3 tests: 3 failed; 3 cases: 2 passed, 1 failed" in text

    root = ElementTree.parse(repo.root / "junit.xml").getroot()
    assert (root.get("tests"), root.get("failures")) == ("5", "3")
    assert {suite.get("name"): [case.get("name") for case in suite.iter("testcase")] for suite in root} == {
        "tk test": ["test c:c"],
        "test a:a": ["good", "bad[a|`b`]"],
        "test b:b": ["good", "test b:b"],
    }


def test_a_report_with_cases_still_balances_shards(repo):
    for name in "abc":
        declare(repo, name, GOOD)
    repo.tk("test", "--junit", "junit.xml")
    tree = ElementTree.parse(repo.root / "junit.xml")
    for suite, seconds in zip(tree.getroot(), "192", strict=True):
        suite.set("time", seconds)
    tree.write(repo.root / "junit.xml")
    tests = repo.tk("test", "-n", "--shard", "1/2", "--durations", "junit.xml").json["tests"]
    assert [test["name"] for test in tests] == ["test b:b"]


@pytest.mark.parametrize("value", ["null", '"n/a"', "-1", "true", "[1]", "NaN"])
def test_a_bad_duration_names_its_test(repo, value):
    repo.write({"times.json": f'{{"test a:a": {value}}}'})
    error = repo.tk("test", "--shard", "1/2", "--durations", "times.json", status=2).json["error"]
    assert f"times.json: 'test a:a' cannot take {value} seconds" in error


def test_the_markdown_summary_keeps_users_text_as_text(repo):
    declare(repo, "a", BAD, "echo '```<b>'; exit 1")
    declare(repo, "b", GOOD)
    repo.tk("test", "--summary", "out.md", "--changed-files", "-", stdin="a/in.txt\nb/in.txt", status=1)
    text = repo.read("out.md")
    assert "### tk test failed" in text
    assert "- failed: `` m.bad[a|`b`] ``\n" in text
    assert "\n````\n```<b>\n````\n" in text
    assert [line.split(" | ")[1::3] for line in text.splitlines() if line.startswith("| test")] == [
        ["failed", "`a/in.txt` → `a:a` |"],
        ["passed", "`b/in.txt` → `b:b` |"],
    ]


def test_a_steps_summary_is_appended_to(repo):
    declare(repo, "a", GOOD)
    repo.write({"step": "earlier\n"})
    repo.env["GITHUB_STEP_SUMMARY"] = str(repo.root / "step")
    repo.tk("test", "--summary", repo.root / "step")
    assert repo.read("step").startswith("earlier\n\n<!-- tk test -->\n### tk test passed")


@pytest.mark.parametrize(
    "flags",
    [
        "--junit checks.py",
        "--summary a/in.txt",
        "--junit list --changed-files list",
        "--junit a/in.txt --durations a/in.txt --shard 1/1",
        "--junit out --summary out",
    ],
)
def test_a_report_replaces_no_input_and_no_source(repo, flags):
    declare(repo, "a", GOOD)
    repo.write({"list": ""})
    before = {name: repo.read(name) for name in ("checks.py", "a/in.txt", "list")}
    assert "name " in repo.tk("test", *flags.split(), status=2).stderr
    assert {name: repo.read(name) for name in before} == before


def test_finding_no_test_fails_unless_a_change_or_a_shard_explains_it(repo):
    assert "there are none" in repo.tk("test", status=1).json["summary"]
    repo.tk("test", "--allow-empty")
    assert "there are none" in repo.tk("test", "--changed-files", "-", stdin="D x.c", status=1).json["summary"]
    declare(repo, "a", GOOD)
    repo.tk("test", "--changed-files", "-", stdin="D x.c")
    assert "none falls to shard 2/2" in repo.tk("test", "--shard", "2/2").json["summary"]
