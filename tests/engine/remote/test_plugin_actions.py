"""Actions that no build_step makes: tests, functions, pools and retries."""

import threading

import pytest

from tests.engine.remote.checkouts import clone, sources
from tests.plugins.test_actions import add_plugin
from toolkit.engine.remote import reapi_pb2 as pb

pytestmark = pytest.mark.server

PLUGIN = """
from toolkit import Action, Pool, Test, TestPlan, hookimpl

def shell(name, command, **fields):
    return Action(name=name, argv=("/bin/sh", "-c", command), env={{"NONCE": {nonce!r}}}, **fields)

@hookimpl
def tk_test(request):
    root = request.workspace.root
    return TestPlan([Test(action) for action in [{actions}]])
"""


def plan(repo, actions):
    plugin = PLUGIN.format(nonce=repo.env["TK_ENV"], actions=actions)
    repo.write({"checks.py": plugin, "pants.toml": '[tk]\nlocal_plugins = ["checks.py"]\n'})


def test_only_clean_passes_are_shared(repo, server):
    plan(
        repo,
        """shell("passes", "true"), shell("fails", "false"), shell("never", ": never", cacheable=False),
        shell("flaky", "test -e seen || { touch seen; false; }", retries=1, sandboxed=False)""",
    )
    other = clone(repo)
    repo.tk("test", "--remote", server.url, status=1)
    assert sources(other.tk("test", "--remote", server.url, status=1), "tests") == {"remote-cache": 1, "local": 3}


def test_what_stays_here_says_so_and_is_still_shared(repo, farm):
    plan(
        repo,
        """shell("away", "true"), shell("in place", "test -e pants.toml", sandboxed=False),
        shell("by path", f"test -e {root}/pants.toml"), shell("python", "", function=lambda folder: None)""",
    )
    outcome = repo.tk("test", "--remote", farm.url, "--remote-exec")
    assert sources(outcome, "tests") == {"remote": 1, "local": 3}
    assert "in place stays on this machine: it runs in the checkout" in outcome.stderr
    assert "python stays on this machine: it runs inside tk" in outcome.stderr
    assert "by path stays on this machine: its command or a variable names the checkout" in outcome.stderr
    assert sources(clone(repo).tk("test", "--remote", farm.url, "--remote-exec"), "tests") == {"remote-cache": 4}


def test_lookups_wait_for_no_slot_and_a_pool_keeps_its_order(repo, server, relay_to, tmp_path):
    relay, all_asked = relay_to(server), threading.Barrier(6, timeout=30)
    relay.before["GetActionResult"] = lambda _: all_asked.wait()
    plan(repo, f"shell(str(n), f'echo {{n}} >> {tmp_path}/order', pool=Pool('one')) for n in range(6)")
    repo.tk("test", "-j1", "--remote", relay.url)
    assert not all_asked.broken
    assert (tmp_path / "order").read_text().split() == list("012345")


def test_second_try_on_a_worker_really_runs_and_is_not_kept(repo, farm, relay_to):
    relay = relay_to(farm)
    plan(repo, 'shell("fails", "false", retries=1)')
    repo.tk("test", "--remote", relay.url, "--remote-exec", status=1)
    first, second = map(pb.ExecuteRequest.FromString, relay.requests["Execute"])
    last_upload = pb.BatchUpdateBlobsRequest.FromString(relay.requests["BatchUpdateBlobs"][-1])
    (action,) = (blob.data for blob in last_upload.requests if blob.digest == second.action_digest)
    assert second.skip_cache_lookup and not first.skip_cache_lookup
    assert pb.Action.FromString(action).do_not_cache


def reports_of(repo):
    return {path.name: path.read_text() for path in (repo.root / ".tk/reports").rglob("*") if path.suffix == ".xml"}


REPORTING = """
    shell("passes", "echo passed > xml/a.xml; echo top > c.xml", reports=("xml/a.xml", "c.xml", "absent"), cwd="t"),
    shell("fails", "mkdir xml; echo failed > xml/b.xml; exit 1", reports=("xml",)),
    shell("writes none", "true", reports=("xml",))"""


@pytest.mark.parametrize("flags", [(), ("--remote-exec",)])
def test_reports_come_back_from_the_cache_and_from_workers(repo, farm, flags):
    plan(repo, REPORTING)
    other = clone(repo)
    first = repo.tk("test", "--remote", farm.url, *flags, status=1)
    second = other.tk("test", "--remote", farm.url, *flags, status=1)
    runner = "remote" if flags else "local"
    assert (sources(first, "tests"), sources(second, "tests")) == ({runner: 3}, {"remote-cache": 2, runner: 1})
    assert reports_of(repo) == reports_of(other) == {"a.xml": "passed\n", "c.xml": "top\n", "b.xml": "failed\n"}


@pytest.mark.parametrize(("fields", "source"), [("", "remote"), ("local=True", "local")])
def test_a_worker_gets_files_above_the_workspace_unless_the_action_is_local(repo, farm, fields, source):
    add_plugin(repo, fields=fields)
    assert sources(repo.tk("build", "--remote", farm.url, "--remote-exec", "--force")) == {source: 1}
    assert repo.read("dist/made/out") == "in\none\nin\n"
