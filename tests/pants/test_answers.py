"""What `tk pants` tells the backend. test_real_pants.py checks what Pants makes of it."""

import ast

from tests.checkout import ROOT

BUILD = """
    build_step(name="broken", command="echo no compiler; false", outputs=["o"])
    test_step(name="blocked", command="true", dependencies=[":broken"])
    test_step(name="fine", command="true", chips=["A2", "A3"])
    files(name="data")
"""


def ask(repo, question, *names, **options):
    return repo.tk("pants", question, *(f"--address=t:{name}" for name in names), **options).json


def test_pants_own_types_are_left_to_it(repo):
    types = ask(repo, "schema")["types"]
    assert {"ascend_op", "build_step", "python_tests"} <= types.keys()
    assert "files" not in types
    repo.write({"pants.toml": '[GLOBAL]\nbackend_packages.add = ["pants.backend.python"]'})
    assert "python_tests" not in ask(repo, "schema")["types"]


def test_python_tests_wait_on_all_python_code(repo):
    repo.write({"lib/BUILD": "python_sources()", "t/BUILD": "python_tests()"})
    answer = ask(repo, "inputs")
    assert answer["read_by"] == {"lib:lib": ["tk-config"], "t:t": ["tk-config", "tk-python"]}
    assert answer["owners"]["tk-python"]["dependencies"] == ["lib:lib"]


def test_only_targets_with_tests_are_tested(repo):
    repo.write({"t/BUILD": BUILD})
    assert ask(repo, "tested", "broken", "fine", "data")["addresses"] == ["t:fine"]


def test_a_test_whose_dependency_fails_has_not_passed(repo):
    repo.write({"t/BUILD": BUILD})
    verdicts = ask(repo, "test", "blocked", "fine")["verdicts"]
    assert {address: verdict["ok"] for address, verdict in verdicts.items()} == {"t:blocked": False, "t:fine": True}
    assert "no compiler" in verdicts["t:blocked"]["output"]


def test_a_plugin_that_fails_the_whole_run_is_heard(repo):
    plugin = """
        from toolkit import Report, TestPlan, hookimpl

        @hookimpl
        def tk_test():
            return TestPlan(conclude=lambda results: Report("coverage fell", ok=False))
    """
    repo.write({"t/BUILD": BUILD, "gate.py": plugin, "pants.toml": '[tk]\nlocal_plugins = ["gate.py"]'})
    verdict = ask(repo, "test", "fine")["verdicts"]["t:fine"]
    assert not verdict["ok"]
    assert "coverage fell" in verdict["output"]


def test_a_failed_build_is_no_package(repo):
    repo.write({"t/BUILD": BUILD})
    assert ask(repo, "package", "broken", status=1) == {"ok": False}


def test_a_backend_of_another_protocol_is_refused(repo):
    assert "tk init --pants" in repo.tk("pants", "schema", "--protocol=0", status=2).stderr


def test_both_generations_of_calls_have_the_same_signatures():
    def signatures(module):
        tree = ast.parse((ROOT / "pants-plugins/tk_pants" / module).read_text())
        return {node.name: (type(node), ast.unparse(node.args)) for node in tree.body if hasattr(node, "args")}

    assert signatures("calls_by_name.py") == signatures("calls_by_get.py") != {}
