"""The op registry, and actions on ops and on another plugin's targets."""

import shutil

import pytest

from tests.checkout import ROOT
from tests.engine.steps import step
from toolkit import Op, OpRegistry, TkError

FINDER = """
    import toolkit as tk

    @tk.hookimpl
    def tk_ops():
        yield tk.Op("add", directory="math/add", chips=("A2",))
        yield tk.Op("matmul_all_reduce", directory="mc2/matmul_all_reduce", chips=("A5",))

    @tk.hookimpl
    def tk_affected_ops(changed):
        return {"add": ["common.h", "math/add/a.cpp"]} if "common.h" in changed else None
"""
CLEAN = "// Copyright us\nint a;\n"


def registry(*ops):
    return OpRegistry(ops, lambda first, second: TkError(f"{first.directory} and {second.directory}"))


def with_plugin(repo, text):
    repo.write({"pants.toml": '[tk]\nlocal_plugins = ["p.py"]', "p.py": f"import toolkit as tk\n@tk.hookimpl\n{text}"})


@pytest.mark.parametrize("order", [1, -1])
def test_entries_that_share_a_name_are_one_op(order):
    entries = [Op("RmsNorm", aliases=("rms_norm",), chips=("A5",)), Op("rms_norm", directory="norm/rms_norm")]
    ops = registry(*entries[::order], Op("rms_norm", "experimental", "experimental/rms_norm"))
    assert sorted(ops) == ["experimental/rms_norm", "rms_norm"]
    assert ops["RmsNorm"] == Op("rms_norm", directory="norm/rms_norm", chips=("A5",), aliases=("RmsNorm",))
    assert ops.find("RMSNORM") is ops.at("norm/rms_norm/op_kernel/gone.h") is ops["rms_norm"]
    assert ops.find("rms") is ops.at("norm/other.h") is None


def test_two_folders_may_share_an_alias_but_not_a_name():
    ops = registry(Op("a", directory="a", aliases=("T",)), Op("b", directory="b", aliases=("T",)))
    assert (list(ops), ops["T"].name) == (["a", "b"], "a")
    with pytest.raises(TkError, match="x and y"):
        registry(Op("a", directory="x"), Op("a", directory="y"))


@pytest.fixture
def checked(repo):
    repo.write({"pants.toml": '[tk]\nlocal_plugins = ["finder.py", "op_checks.py"]', "finder.py": FINDER})
    repo.write({"op_checks.py": (ROOT / "examples/op_checks.py").read_bytes(), ".clang-format": "BasedOnStyle: LLVM"})
    repo.write({"math/add/a.cpp": CLEAN, "mc2/matmul_all_reduce/算子 m.h": CLEAN, "common.h": ""})
    repo.commit()
    return repo


def verdicts(repo, *arguments, status=0):
    return {test["name"]: test["verdict"] for test in repo.tk("test", *arguments, status=status).json["tests"]}


def test_ops_are_chosen_by_any_name_by_chip_and_by_change(checked):
    listed = {op["op"] for op in checked.tk("list", "--ops").json["ops"]}
    assert listed & {"matmul_all_reduce", "MatmulAllReduce"} == {"matmul_all_reduce"}
    assert verdicts(checked, "MatmulAllReduce", "--kind", "licence") == {"licence matmul_all_reduce": "passed"}
    assert verdicts(checked, "--chip", "A2", "--kind", "licence") == {"licence add": "passed"}
    checked.append("common.h")
    (test,) = checked.tk("test", "--changed", "--kind", "licence").json["tests"]
    assert (test["op"], test["reason"]) == ("add", "common.h -> math/add/a.cpp")
    assert "did you mean 'licence'" in checked.tk("test", "--kind", "license", status=2).stderr


@pytest.mark.skipif(not shutil.which("clang-format"), reason="clang-format is not installed")
def test_the_example_checks_licences_and_format(checked):
    assert len((ROOT / "examples/op_checks.py").read_text().splitlines()) < 30
    assert set(verdicts(checked).values()) == {"passed"}
    checked.write({"math/add/b.h": "int b;\n", "mc2/matmul_all_reduce/算子 m.h": CLEAN + "int   c ;\n"})
    assert verdicts(checked, "--changed", "--kind", "op_checks", status=1) == {
        "licence add": "failed",
        "format add": "passed",
        "licence matmul_all_reduce": "passed",
        "format matmul_all_reduce": "failed",
    }


def test_the_code_of_a_function_is_in_its_key_even_if_the_action_is_made_by_hand(repo):
    hook = (
        "def tk_test(): return tk.TestPlan([tk.Test(tk.Action(name='t', argv=(), function=lambda f: 1 / %s and ''))])"
    )
    for divisor, status in ((1, 0), (0, 1)):
        with_plugin(repo, hook % divisor)
        repo.tk("test", status=status)


def test_a_kind_lets_a_second_plugin_act_on_a_target(repo):
    hook = "def tk_build(build, target): yield build.action(target, None, argv=['touch', 'n'], outputs=['n'], %s)"
    repo.write({"BUILD": step("t", "> out", [])})
    with_plugin(repo, hook % "")
    assert "tk itself and plugin 'p' (from p.py) both made" in repo.tk("build", "-n", status=2).stderr
    with_plugin(repo, hook % "name='other'")
    assert "must pass kind=" in repo.tk("build", "-n", status=2).stderr
    with_plugin(repo, hook % "kind='notes'")
    repo.tk("build")
    assert sorted(str(path.relative_to(repo.root)) for path in repo.root.glob("dist/*/*")) == [
        "dist/t.notes/n",
        "dist/t/out",
    ]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("request.action(t, None, argv='true')", "the string 'true' as argv"),
        ("request.action(t, None, output=['o'])", "did you mean 'outputs'"),
        ("request.action(tk.Op('elsewhere'), None)", "no op with a folder"),
        ("request.targets('test_stpe')", "did you mean 'test_step'"),
    ],
)
def test_an_authors_mistake_names_the_plugin(repo, call, message):
    repo.write({"BUILD": 'files(name="f")'})
    with_plugin(repo, f"def tk_test(request):\n    [(t, _)] = request.targets(tk.Target)\n    {call}")
    error = repo.tk("test", status=2).json["error"]
    assert error.startswith("plugin 'p'")
    assert message in error


def test_a_command_can_build_and_an_action_in_the_checkout_can_have_outputs_and_be_inspected(repo):
    plugin = """
        from dataclasses import replace
        import toolkit as tk

        def inspect(result):
            text = open(result.action.dest + "/o").read().strip()
            return replace(result, details={"text": text}) if text else replace(result, status="failed", error="empty")

        @tk.hookimpl
        def tk_build(build, target):
            shell = tk.shell_fields('cat in > "$TK_OUT/o"')
            yield build.action(target, None, **shell, outputs=["o"], sandboxed=False, inspect=inspect)

        @tk.hookimpl
        def tk_commands():
            def run(workspace, options):
                (result,) = tk.run_build(workspace, ["f"], options=options)
                return tk.Report(data={"status": result.status, **result.details})

            yield tk.Command("go", "build", run, tk.add_run_arguments)
    """
    repo.write({"pants.toml": '[tk]\nlocal_plugins = ["p.py"]', "p.py": plugin, "in": "one"})
    repo.write({"BUILD": 'files(name="f", sources=["in"])'})
    for flags, status in (([], "built"), ([], "cached"), (["--force"], "built")):
        assert repo.tk("go", *flags).json == {"ok": True, "status": status, "text": "one"}
    repo.write({"in": ""})
    assert repo.tk("go").json["status"] == repo.tk("go").json["status"] == "failed"
    assert not (repo.root / "dist/f").exists()


def test_a_build_that_could_do_nothing_says_why_and_fails(repo):
    assert "no BUILD file declares a target" in repo.tk("build", status=2).stderr
    repo.write({"BUILD": 'files(name="f")'})
    assert "none of these targets has outputs" in repo.tk("build", status=2).stderr
    assert "nothing to build" in repo.tk("build", "--changed-files", "-", stdin="D BUILD", text=True).stdout
