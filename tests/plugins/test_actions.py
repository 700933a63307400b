"""Actions that a plugin makes with no target: on files above the workspace, and under its own supervision."""

import pytest

PLUGIN = """
    import toolkit as tk

    TK_API = 1

    def supervise(launch):
        (launch.cwd / "prepared").write_text("prepared\\n")
        status = launch.run(env={{**launch.env, "SERVED": "served"}})
        launch.note("the command has ended")
        if "refuse" in (launch.out / "out").read_text():
            raise tk.TkError("the output is refused\\nand this is why")
        return status

    @tk.hookimpl
    def tk_build_ops(build):
        argv = ["sh", "-c", {command!r}]
        inputs, dest = ["sub/in", "../../above/data"], f"{{build.workspace.dist_dir}}/made"
        yield build.action(
            None, None, name="made", cwd="sub", argv=argv, inputs=inputs, outputs=["out"], dest=dest, {fields}
        )
"""
COMMAND = "cat in ../../../above/data ../../repo/sub/in > out; touch ../../../above/litter"


def add_plugin(repo, command=COMMAND, fields=""):
    repo.root = repo.root.parent / "inner/repo"
    repo.write({"pants.toml": "[tk]\nlocal_plugins = ['made.py']", "sub/in": "in\n", "../../above/data": "one\n"})
    repo.write({"made.py": PLUGIN.format(command=command, fields=fields)})


def test_inputs_above_the_workspace_lie_in_their_true_places(repo):
    add_plugin(repo)
    for text in ("one\n", "two\n"):
        repo.write({"../../above/data": text})
        assert repo.tk("build").built == ["made"]
        assert repo.read("dist/made/out") == f"in\n{text}in\n"
    assert repo.tk("build").built == []
    assert not (repo.root / "../../above/litter").exists()


def test_a_supervisor_works_before_around_and_after_the_command(repo):
    add_plugin(repo, "{ cat prepared in; echo $SERVED; } > out", "supervise=supervise")
    repo.tk("build")
    assert repo.read("dist/made/out") == "prepared\nin\nserved\n"
    repo.write({"sub/in": "refuse"})
    failed = repo.tk("build", status=1)
    assert failed.json["actions"][0]["error"] == "the output is refused"
    assert "and this is why" in failed.stderr
    assert not (repo.root / "dist/made").exists()


@pytest.mark.parametrize(("command", "error"), [("touch out; exit 3", "exit status 3"), ("sleep 60", "timed out")])
def test_a_supervised_command_fails_like_any_other(repo, command, error):
    add_plugin(repo, command, f"supervise=supervise, timeout={0.1 if 'sleep' in command else 60}")
    assert repo.tk("build", status=1).json["actions"][0]["error"].startswith(error)
