"""The shared cache, when the server works."""

import filecmp
import sys

import pytest

from tests.engine.remote.checkouts import STEPS, clone, one_step, sources, staged, warnings

pytestmark = pytest.mark.server

PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
"""


def test_second_checkout_builds_nothing_and_stages_the_same_files(repo, server):
    repo.write({**STEPS, "pants.toml": f'[tk.remote]\nurl = "{server.url}"\n'})
    first = repo.tk("build")
    assert (sources(first), warnings(first)) == ({"local": 4}, [])
    assert repo.read("dist/k/bundle/A3/out/bundle.txt") == "ran\nsource\n1500007\n"

    other = clone(repo)
    assert sources(other.tk("build", "--dry-run")) == {"remote-cache": 4}
    assert not (other.root / "dist").exists()
    assert sources(other.tk("build")) == {"remote-cache": 4}
    assert staged(other) == staged(repo)


def test_summary_tells_local_hits_remote_hits_and_runs_apart(repo, server):
    repo.write({"BUILD": "for n in 'abcd': build_step(name=n, command=f'echo {n} > out', outputs=['out'])"})
    clone(repo).tk("build", "//:a", "//:b", "--remote", server.url)
    repo.tk("build", "//:b", "//:c", "--remote", server.url)
    (repo.root / "dist/b/out").unlink()
    summary = repo.tk("build", "--remote", server.url, text=True).stdout
    assert "1 built, 1 from the local cache, 1 from the remote cache, 1 up to date" in summary


def test_changed_source_or_tool_is_a_miss(repo, server):
    repo.write({"in": "1", "../bin/cc": "#!/bin/sh\necho old\n"})
    repo.env["PATH"] = f"{repo.root.parent}/bin:{repo.env['PATH']}"
    one_step(repo, "(cc; cat in) > out", sources=["in"])
    repo.tk("build", "--remote", server.url)
    for change, expected in (({"in": "2"}, "old\n2"), ({"../bin/cc": "#!/bin/sh\necho new\n"}, "new\n2")):
        repo.write(change)
        other = clone(repo)
        other.tk("build", "--remote", server.url)
        assert other.read("dist/step/out") == expected


def test_read_only_reads_and_sends_nothing(repo, relay):
    one_step(repo)
    clone(repo).tk("build", "--remote", relay.url, "--remote-read-only")
    assert set(relay.requests) == {"GetCapabilities", "GetActionResult"}
    assert sources(clone(repo).tk("build", "--remote", relay.url)) == {"local": 1}
    repo.env["TK_REMOTE_READ_ONLY"] = "true"
    assert sources(repo.tk("build", "--remote", relay.url)) == {"remote-cache": 1}


def test_instance_name_is_in_every_call(repo, start_server, relay_to):
    relay = relay_to(start_server(instance="team"))
    one_step(repo, "echo $NONCE > small; head -c 1500000 /dev/urandom > large", outputs=["small", "large"])
    repo.env["TK_REMOTE_INSTANCE"] = "team"
    repo.tk("build", "--remote", relay.url)
    assert sources(clone(repo).tk("build", "--remote", relay.url)) == {"remote-cache": 1}
    assert {"Read", "Write", "BatchReadBlobs", "BatchUpdateBlobs"} <= set(relay.requests)
    assert all(b"team" in request[:20] for calls in relay.requests.values() for request in calls)


def test_output_that_is_itself_a_link(repo, server):
    one_step(repo, "echo made > lib.so.1; ln -s lib.so.1 lib.so", outputs=["lib.so", "lib.so.1"])
    clone(repo).tk("build", "--remote", server.url)
    assert sources(repo.tk("build", "--remote", server.url)) == {"remote-cache": 1}
    assert staged(repo)["dist/step/lib.so"] == "lib.so.1"


def test_failure_is_never_sent(repo, relay):
    one_step(repo, "echo half > out; exit 3")
    repo.tk("build", "--remote", relay.url, status=1)
    assert set(relay.requests) == {"GetCapabilities", "GetActionResult"}


def test_pass_that_force_invalidated_does_not_come_back(repo, server, tmp_path):
    one_step(repo, f"test ! -e {tmp_path}/broken; echo made > out")
    repo.tk("build", "--remote", server.url)
    (tmp_path / "broken").touch()
    repo.tk("build", "--remote", server.url, "--force", status=1)
    repo.tk("build", "--remote", server.url, status=1)


def test_unkeyed_variables_and_logs_stay_here(repo, relay):
    one_step(repo, "echo $LICENCE; echo $NONCE > out")
    repo.env.update(TK_UNKEYED_ENV="LICENCE", LICENCE="first-secret")
    repo.tk("build", "--remote", relay.url)
    sent = b"".join(request for calls in relay.requests.values() for request in calls)
    assert b"tk-work/out" in sent and b"first-secret" not in sent
    repo.env["LICENCE"] = "second-secret"
    assert sources(clone(repo).tk("build", "--remote", relay.url, "--timeout", 99)) == {"remote-cache": 1}


def test_name_that_is_not_utf8_is_built_but_not_shared(repo, server):
    one_step(repo, r"mkdir out; echo made > out/$'\xff'")
    outcome = repo.tk("build", "--remote", server.url)
    assert sources(outcome) == {"local": 1}
    assert ["not UTF-8" in line for line in warnings(outcome)] == [True]


def test_many_small_files_travel_in_few_batches(repo, relay):
    one_step(repo, "mkdir out; head -c 5000000 /dev/urandom | split -b 10000 -a 3 - out/")
    repo.tk("build", "--remote", relay.url)
    other = clone(repo)
    assert sources(other.tk("build", "--remote", relay.url)) == {"remote-cache": 1}
    assert staged(other) == staged(repo)
    assert len(relay.requests["BatchUpdateBlobs"]) < 10 and len(relay.requests["BatchReadBlobs"]) < 10
    assert not relay.requests["Write"]


def test_200_mb_make_the_round_trip_in_150_mib(repo, server):
    one_step(repo, "head -c 200000000 /dev/urandom > out")
    other = clone(repo)
    for checkout, source in ((repo, "local"), (other, "remote-cache")):
        tk = (sys.executable, "-m", "toolkit", "--json", "build", "--remote", server.url)
        outcome = checkout.run(sys.executable, "-c", PEAK_MEMORY, *tk)
        assert sources(outcome) == {source: 1}
        assert int(outcome.stderr.split()[-1]) < 150 << 10
    assert filecmp.cmp(repo.root / "dist/step/out", other.root / "dist/step/out", shallow=False)
    for checkout in (repo, other):  # pytest keeps its last three folders.
        checkout.run("rm", "-r", "dist", checkout.cache)
