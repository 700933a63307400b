"""A faulty plugin gets one message that names its package, and `--disable-plugin` gets past it."""

import re
import textwrap

import pytest

PRELUDE = """\
from dataclasses import dataclass
from toolkit import *

@dataclass(frozen=True, kw_only=True)
class Thing(Target):
    alias = "thing"
"""


@pytest.fixture
def install(repo, tmp_path):
    """Lay a package out as pip would."""
    site = tmp_path / "site"
    repo.env["PYTHONPATH"] = ":".join(filter(None, (str(site), repo.env.get("PYTHONPATH"))))
    repo.write({"BUILD": 'build_step(name="f", command="touch f", outputs=["f"])\ntest_step(name="t", command="true")'})

    def install(package, code, name=None):
        module = package.replace("-", "_")
        metadata = site / f"{module}-1.0.dist-info"
        metadata.mkdir(parents=True)
        (metadata / "entry_points.txt").write_text(f"[tk]\n{name or package.removeprefix('acme-')} = {module}\n")
        (site / f"{module}.py").write_text(PRELUDE + textwrap.dedent(code))

    return install


def hook(signature, body, marker="@hookimpl"):
    return f"{marker}\ndef {signature}:\n    {body}\n"


def assert_one_message_and_a_way_out(repo, command, *expected):
    outcome = repo.tk(command, status=2)
    assert [line for line in outcome.stderr.splitlines() if not line.startswith("[1/1]")] == [
        f"error: {outcome.json['error']}"
    ]
    for words in expected:
        assert words in outcome.stderr
    repo.tk(command, "--disable-plugin", re.search(r"--disable-plugin (\S+)", outcome.stderr)[1])


FAULTS = {
    "import": ("import no_such_module", "list", "failed on import: ModuleNotFoundError"),
    "syntax": ("def (:", "list", "failed on import: SyntaxError"),
    "exit": ("raise SystemExit(0)", "list", "failed on import: SystemExit"),
    "api": ("TK_API = 2", "list", "needs tk API 2, but"),
    "raises": (hook("tk_config()", "1 / 0"), "list", "in tk_config: ZeroDivisionError"),
    "raises late": (hook("tk_build()", "yield 1 / 0"), "build", "in tk_build: ZeroDivisionError"),
    "wrapper": (hook("tk_config()", "yield; 1 / 0", "@hookimpl(wrapper=True)"), "list", "in tk_config: ZeroDiv"),
    "misspelt": (hook("tk_biuld()", "pass"), "list", "unknown hook tk_biuld: did you mean 'tk_build'?"),
    "unmarked": (hook("tk_build()", "pass", ""), "list", "defines tk_build without @hookimpl"),
    "misspelt and unmarked": (hook("tk_optimize()", "pass", ""), "list", "did you mean tk_optimise"),
    "argument": (hook("tk_build(traget)", "pass"), "list", "tk_build has no argument 'traget'"),
    "no list": (hook("tk_build_finished()", "return 'dist/x'"), "build", "a list was expected"),
    "wrong item": (hook("tk_build()", "return ['make']"), "build", "must be of the type Action"),
    "no plan": (hook("tk_test()", "return ['pytest']"), "test", "must be of the type TestPlan"),
    "no alias": (hook("tk_target_types()", "return [Target]"), "list", "Target with an alias"),
    "host's command": (hook("tk_commands()", "yield Command('build', '', print)"), "list", "the command 'build'"),
    "host's flag": (hook("tk_add_arguments(parser)", "parser.add_argument('--chip')"), "list", "conflicting option"),
}


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_fault(repo, install, fault):
    code, command, expected = FAULTS[fault]
    install("acme-bad", code)
    assert_one_message_and_a_way_out(repo, command, "plugin 'bad' (from acme-bad)", expected)


CLASHES = {
    "the command 'x'": (hook("tk_commands()", "yield Command(__name__, '', print, aliases=('x',))"), "list"),
    "the target type 'thing'": (hook("tk_target_types()", "yield Thing"), "list"),
    "the chip 'Z9'": (hook("tk_config(config)", "config.add_chip('Z9')"), "chips"),
    "the op 'add'": (hook("tk_ops()", "yield Op('add', directory=__name__)"), "list"),
}


@pytest.mark.parametrize("what", CLASHES)
def test_clash(repo, install, what):
    code, command = CLASHES[what]
    install("acme-one", code)
    install("acme-two", code)
    assert_one_message_and_a_way_out(repo, command, "acme-one", "acme-two", f"both define {what}")


def test_two_entry_points_of_one_name(repo, install):
    install("acme-one", "", name="lint")
    install("acme-two", "", name="lint")
    assert_one_message_and_a_way_out(repo, "list", "acme-one and acme-two both have a plugin named 'lint'")


@pytest.mark.parametrize("name", ["tk", "ci_ut"])
def test_taking_one_of_our_names_is_the_newcomers_fault(repo, install, name):
    install("acme-bad", "", name=name)
    assert_one_message_and_a_way_out(repo, "list", "--disable-plugin acme-bad")


def test_crash_in_a_target_type(repo, install):
    install("acme-bad", "Thing.__init__ = lambda *_, **__: 1 / 0\n" + hook("tk_target_types()", "yield Thing"))
    repo.write({"BUILD": 'thing(name="t")'})
    assert_one_message_and_a_way_out(repo, "list", "BUILD:1", "(from acme-bad) failed in its target type")


def test_crash_in_an_action_fails_it_and_names_the_package(repo, install):
    action = "yield build.action(target, None, kind='x', function=lambda folder: 1 / 0)"
    install("acme-bad", hook("tk_build(build, target)", action))
    assert "(from acme-bad) failed in an action" in repo.tk("build", status=1).json["actions"][1]["error"]


def test_verbose_shows_the_traceback(repo, install):
    install("acme-bad", hook("tk_config()", "1 / 0"))
    assert "Traceback" in repo.tk("list", "-v", status=2).stderr


def test_a_plugin_is_disabled_by_file_variable_or_package(repo, install):
    install("acme-bad", "import no_such_module")
    listed = repo.tk("plugins", "--disable-plugin", "Acme_Bad").json["plugins"]
    assert [plugin["name"] for plugin in listed if not plugin["enabled"]] == ["bad"]
    repo.write({"pants.toml": '[tk]\ndisabled_plugins = ["bad"]'})
    repo.tk("list")
    repo.write({"pants.toml": "[tk]"})
    repo.env["TK_DISABLED_PLUGINS"] = "bad"
    repo.tk("list")
