"""test_step."""


def test_a_step_runs_for_each_chip_on_what_its_dependencies_built(repo):
    repo.write(
        {
            "gen/BUILD": 'build_step(command="cat in > out", sources=["in"], outputs=["out"])',
            "gen/in": "A2",
            "check/BUILD": 'test_step(command="grep $TK_CHIP ../gen/out", dependencies=["gen"], chips=["A2", "A5"])',
            "other/BUILD": 'test_step(command="false")',
        }
    )
    tests = repo.tk("test", "--changed-files", "-", stdin="gen/in", status=1).json["tests"]
    assert [(test["chip"], test["verdict"]) for test in tests] == [("A2", "passed"), ("A5", "failed")]
    assert tests[0]["reason"] == "gen/in -> gen:gen -> check:check"


def test_a_step_that_cannot_fail_is_refused(repo):
    repo.write({"t/BUILD": 'test_step(command=" ")'})
    assert "t/BUILD:1" in repo.tk("test", status=2).stderr
