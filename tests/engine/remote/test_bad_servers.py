"""A cache that is down or slow, or that loses or damages data, costs one warning, never the build."""

import signal
import time

import pytest
from grpc import StatusCode

from tests.engine.remote.checkouts import STEPS, clone, many_steps, one_step, sources, staged, wait_until, warnings
from tests.engine.remote.relay import hang, refuse
from toolkit.engine.remote import reapi_pb2 as pb
from toolkit.testing import Outcome

needs_server = pytest.mark.server


def only_warning(outcome):
    (warning,) = warnings(outcome)
    return warning


def test_server_that_is_down(repo, dead_url):
    many_steps(repo, 20)
    outcome = repo.tk("build", "--remote", dead_url)
    assert sources(outcome) == {"local": 20}
    assert f"going on without the remote cache {dead_url}: UNAVAILABLE" in only_warning(outcome)


@needs_server
def test_server_that_hangs(repo, start_server):
    server = start_server()
    server.signal(signal.SIGSTOP)
    many_steps(repo, 20)
    repo.env["TK_REMOTE_TIMEOUT"] = "0.5"
    outcome = repo.tk("build", "--remote", server.url)
    assert sources(outcome) == {"local": 20}
    assert "DEADLINE_EXCEEDED" in only_warning(outcome)


@needs_server
def test_server_that_answers_just_in_time_is_dropped(repo, relay):
    many_steps(repo, 20)
    relay.before["GetActionResult"] = lambda _: time.sleep(0.4)
    repo.env.update(TK_REMOTE_TIMEOUT="1.5", TK_REMOTE_JOBS="1")
    outcome = repo.tk("build", "--remote", relay.url, "--remote-read-only")
    assert sources(outcome) == {"local": 20}
    assert "DEADLINE_EXCEEDED" in only_warning(outcome)
    assert len(relay.requests["GetActionResult"]) <= 8


@needs_server
def test_server_killed_mid_build(repo, start_server, tmp_path):
    server = start_server()
    repo.write(STEPS)
    gate = f"touch {tmp_path}/waiting; until test -e {tmp_path}/open; do sleep 0.02; done; echo late > out"
    one_step(repo, gate, dependencies=["k:kernel"])
    repo.append("BUILD", "build_step(name='last', command='cp out end', outputs=['end'], dependencies=[':step'])")
    clone(repo).tk("build", "k:kernel", "--remote", server.url)

    tk = repo.start("--json", "build", "--remote", server.url)
    try:
        wait_until((tmp_path / "waiting").exists)
        server.kill()
    finally:
        (tmp_path / "open").touch()
        streams = tk.communicate(timeout=120)
    outcome = Outcome(tk.returncode, *streams)
    assert (outcome.status, sources(outcome)) == (0, {"remote-cache": 2, "local": 4})
    assert "UNAVAILABLE" in only_warning(outcome)
    alone = clone(repo)
    alone.tk("build")
    assert staged(repo) == staged(alone)


@needs_server
def test_transient_errors_are_retried_in_silence(repo, relay):
    one_step(repo, "echo $NONCE > small; head -c 1500000 /dev/urandom > large", outputs=["small", "large"])
    for method in ("GetCapabilities", "GetActionResult", "FindMissingBlobs", "BatchUpdateBlobs", "Write"):
        relay.before[method] = refuse(StatusCode.UNAVAILABLE, times=1)
    relay.before["UpdateActionResult"] = refuse(StatusCode.RESOURCE_EXHAUSTED, times=2)
    relay.after["Read"] = relay.after["BatchReadBlobs"] = refuse(StatusCode.INTERNAL, times=3)
    assert not warnings(repo.tk("build", "--remote", relay.url))
    other = clone(repo)
    outcome = other.tk("build", "--remote", relay.url)
    assert (sources(outcome), warnings(outcome)) == ({"remote-cache": 1}, [])
    assert staged(other) == staged(repo)


@needs_server
def test_cache_that_refuses_writes_is_still_read(repo, relay):
    repo.write({"in": "old"})
    one_step(repo, "cat in > /dev/null; echo same > out", sources=["in"])
    repo.append("BUILD", "build_step(name='z', command='sleep 0.1; echo z > z', outputs=['z'])")
    clone(repo).tk("build", "--remote", relay.url)
    relay.before["UpdateActionResult"] = refuse(StatusCode.PERMISSION_DENIED)
    repo.write({"in": "new"})
    outcome = repo.tk("build", "--remote", relay.url)
    assert sources(outcome) == {"local": 1, "remote-cache": 1}
    assert "adding nothing more" in only_warning(outcome) and "--remote-read-only" in only_warning(outcome)


def flip_last_byte(message):
    message.data = message.data[:-1] + bytes([message.data[-1] ^ 1])


def lose(response):
    response.ClearField("data")
    response.status.code = StatusCode.NOT_FOUND.value[0]


def link_out(result):
    del result.output_files[:]
    result.output_symlinks.add(path="tk-work/small", target="large")
    result.output_symlinks.add(path="tk-work/large", target="../../pants.toml")


def altered(method, kind, change):
    return lambda relay: relay.edit(method, kind, change)


def in_batch(change):
    return altered("BatchReadBlobs", pb.BatchReadBlobsResponse, lambda batch: change(batch.responses[0]))


def in_result(change):
    def unless_records(result):
        if not result.output_files[0].path.endswith(".inside"):
            change(result)

    return altered("GetActionResult", pb.ActionResult, unless_records)


def stall(relay):
    relay.before["Read"] = hang


BAD_ANSWERS = {
    "lost small blob": (in_batch(lose), "has lost a blob"),
    "lost large blob": (lambda relay: relay.before.update(Read=refuse(StatusCode.NOT_FOUND)), "has lost a blob"),
    "damaged small blob": (in_batch(flip_last_byte), "does not match"),
    "damaged large blob": (altered("Read", pb.ReadResponse, flip_last_byte), "does not match"),
    "stalled download": (stall, "stalled"),
    "path outside": (in_result(lambda r: setattr(r.output_files[0], "path", "../../owned")), "no declared output"),
    "link outside": (in_result(link_out), "outside the outputs"),
    "missing output": (in_result(lambda r: r.output_files.pop()), "missing or empty"),
    "no protobuf": (lambda relay: relay.after.update(GetActionResult=lambda *_: b"\xff\xff"), "malformed"),
}


@needs_server
@pytest.mark.parametrize("name", BAD_ANSWERS)
def test_bad_result_is_built_again(repo, relay, name):
    one_step(repo, "echo small > small; head -c 1500000 /dev/zero > large", outputs=["small", "large"])
    repo.tk("build", "--remote", relay.url)
    misbehave, message = BAD_ANSWERS[name]
    misbehave(relay)
    other = clone(repo)
    other.env["TK_REMOTE_TIMEOUT"] = "2" if misbehave is stall else ""
    outcome = other.tk("build", "--remote", relay.url)
    assert sources(outcome) == {"local": 1}
    assert message in only_warning(outcome)
    assert staged(other) == staged(repo)
    assert not (other.root / "owned").exists() and not list(other.cache.glob("*/drafts/*"))


@needs_server
def test_interrupt_does_not_wait_for_uploads(repo, relay):
    one_step(repo)
    relay.before["FindMissingBlobs"] = hang
    repo.env["TK_REMOTE_TIMEOUT"] = "3600"
    tk = repo.start("build", "--remote", relay.url)
    try:
        assert any("waiting for 1 upload" in line for line in tk.stderr)
    finally:
        tk.send_signal(signal.SIGINT)
    assert tk.communicate(timeout=60)[1] == "error: interrupted\n" and tk.returncode == 130
    assert sources(repo.tk("build")) == {"up-to-date": 1}
