"""What today's build farms do, each through a relay that behaves that way in front of buildbox-casd."""

import os
import socketserver
import tempfile
import threading
import time

import pytest
from grpc import StatusCode

from tests.engine.remote import models
from tests.engine.remote.checkouts import STEPS, clone, many_steps, on, one_step, sources, staged, warnings
from tests.engine.remote.relay import refuse
from tests.engine.steps import in_namespace
from toolkit.engine.remote import reapi_pb2 as pb

pytestmark = pytest.mark.server

BLOB_CALLS = ("GetActionResult", "FindMissingBlobs", "BatchUpdateBlobs", "BatchReadBlobs")


@pytest.fixture
def scheduler(farm, relay_to):
    return relay_to(farm)


def advertise(relay, **limits):
    def change(capabilities):
        capabilities.cache_capabilities.MergeFrom(pb.ServerCapabilities.Cache(**limits))

    relay.edit("GetCapabilities", pb.ServerCapabilities, change)


def test_worker_that_links_read_only_input_folders(repo, scheduler, tmp_path):
    as_user = () if os.getuid() else in_namespace("--map-user=1000", "--map-group=1000")
    models.LinkingWorker(scheduler, tmp_path / "worker", as_user)
    odd = 'it\'s $(a) "link"'
    check = (
        'touch ~/x "$(mktemp)"; . ../../scripts/env.sh; mkdir sub/build; echo more >> sub/data; test -L it*; cat it*'
    )
    fields = f"command={check!r}, sources=['**/*'], dependencies=['scripts']"
    repo.write(
        {
            **STEPS,
            "scripts/BUILD": "files(sources=['env.sh'])",
            "scripts/env.sh": ": nothing\n",
            "ops/a/sub/data": "data\n",
            "ops/a/BUILD": f"test_step({fields})",
        }
    )
    (repo.root / "ops/a" / odd).symlink_to("sub/data")
    alone = clone(repo)
    alone.tk("build")
    assert sources(repo.tk("build", *on(scheduler))) == {"remote": 4}
    assert staged(repo) == staged(alone)
    (test,) = repo.tk("test", *on(scheduler)).json["tests"]
    assert (test["source"], repo.read(test["log"])) == ("remote", "data\nmore\n")


@pytest.mark.parametrize("code", [StatusCode.INVALID_ARGUMENT, StatusCode.PERMISSION_DENIED])
def test_one_refused_action_fails_alone(repo, scheduler, code):
    def limit_timeout(requests, context):
        if models.action_of(scheduler, requests, context).timeout.seconds > 3600:
            context.abort(code, "the timeout is above the maximum")
        return scheduler.ask_server(models.EXECUTE, requests, context)

    scheduler.instead["Execute"] = limit_timeout
    repo.write({"BUILD": "build_step(name='a', command='touch o', outputs=['o'], timeout=7200)\n"})
    many_steps(repo, 3)
    repo.env["TK_REMOTE_JOBS"] = "1"
    outcome = repo.tk("build", "--keep-going", *on(scheduler), status=1)
    assert (outcome.actions("failed"), len(outcome.built)) == (["//:a"], 3)
    assert "above the maximum" in outcome.stderr


@pytest.mark.parametrize("method", ["GetActionResult", "UpdateActionResult"])
def test_one_refused_entry_does_not_end_the_use_of_the_cache(repo, relay, method):
    many_steps(repo, 3)
    repo.env["TK_REMOTE_JOBS"] = "1"
    relay.before[method] = refuse(StatusCode.INVALID_ARGUMENT, times=1)
    assert ["//:s0" in line for line in warnings(repo.tk("build", "-j1", "--remote", relay.url))] == [True]
    hits = sources(clone(repo).tk("build", "--remote", relay.url))["remote-cache"]
    assert hits == (3 if method == "GetActionResult" else 2)


def test_cache_that_is_full_is_not_tried_for_every_action(repo, relay):
    many_steps(repo, 20)
    repo.env["TK_REMOTE_JOBS"] = "5"
    relay.before["UpdateActionResult"] = refuse(StatusCode.RESOURCE_EXHAUSTED)
    outcome = repo.tk("build", "--remote", relay.url)
    assert "adding nothing more" in outcome.stderr and "3 more transfers failed too" in outcome.stderr
    assert len(set(relay.requests["UpdateActionResult"])) < 10


def busy_status(code, seconds):
    delay = pb.RetryInfo(retry_delay={"seconds": int(seconds), "nanos": int(seconds % 1 * 1e9)})
    detail = {"type_url": "type.googleapis.com/google.rpc.RetryInfo", "value": delay.SerializeToString()}
    return pb.Status(code=code.value[0], message="no room", details=[detail])


@pytest.mark.parametrize("code", [StatusCode.RESOURCE_EXHAUSTED, StatusCode.UNAVAILABLE])
def test_busy_farm_is_waited_for_beyond_the_usual_tries(repo, scheduler, code):
    one_step(repo)
    scheduler.before["Execute"] = refuse(code, times=5, text="no room")
    outcome = repo.tk("build", *on(scheduler))
    assert sources(outcome) == {"remote": 1}
    assert outcome.stderr.count(f"is busy ({code.name}: no room)") == 1


@pytest.mark.parametrize("in_response", [False, True])
def test_pause_that_the_farm_asks_for_is_kept(repo, scheduler, in_response):
    def busy_once(requests, context):
        asked.append(time.monotonic())
        if asked[1:]:
            return scheduler.ask_server(models.EXECUTE, requests, context)
        if not in_response:
            context.set_trailing_metadata([("grpc-status-details-bin", status.SerializeToString())])
            context.abort(StatusCode.UNAVAILABLE, status.message)
        return [models.finished(status=status)]

    asked, status = [], busy_status(StatusCode.UNAVAILABLE, 1.25)
    scheduler.instead["Execute"] = busy_once
    one_step(repo)
    assert sources(repo.tk("build", *on(scheduler))) == {"remote": 1}
    assert asked[1] - asked[0] >= 1.25


def test_farm_that_stays_busy_is_given_up_at_the_queue_timeout(repo, scheduler):
    scheduler.instead["Execute"] = lambda *_: [models.finished(status=busy_status(StatusCode.RESOURCE_EXHAUSTED, 999))]
    one_step(repo)
    repo.env["TK_REMOTE_QUEUE_TIMEOUT"] = "0.2"
    assert "no room; it had no room for 0.2 s" in repo.tk("build", *on(scheduler), status=1).stderr


def test_action_that_kills_its_worker_is_not_taken_for_a_busy_farm(repo, scheduler):
    running = pb.Operation(name="model", metadata={"value": {"stage": "EXECUTING"}}).SerializeToString()
    died = models.finished(status={"code": StatusCode.UNAVAILABLE.value[0], "message": "the worker is gone"})
    scheduler.instead["Execute"] = lambda *_: [running, died]
    one_step(repo)
    assert "the worker is gone" in repo.tk("build", *on(scheduler), status=1).stderr
    assert len(scheduler.requests["Execute"]) == 5


def test_cache_on_a_socket_and_scheduler_on_a_port(repo, farm, scheduler, relay_to):
    scheduler.before.update(dict.fromkeys(BLOB_CALLS, refuse(StatusCode.UNIMPLEMENTED, text="Method not found!")))
    one_step(repo)
    error = repo.tk("build", *on(scheduler), status=1).json["actions"][0]["error"]
    assert "does not offer ContentAddressableStorage/FindMissingBlobs" in error and "execution_url" in error

    with tempfile.TemporaryDirectory(dir="/tmp", prefix="缓存 @") as short:
        cache = relay_to(farm, socket=f"{short}/cas")
        repo.env["TK_REMOTE_EXECUTION_URL"] = scheduler.url
        outcome = repo.tk("build", *on(cache))
    assert (sources(outcome), warnings(outcome)) == ({"remote": 1}, [])
    assert scheduler.requests["Execute"] and not cache.requests["Execute"]


@pytest.mark.parametrize("advertised", [True, False])
def test_oversized_blob_skips_only_its_action(repo, relay, advertised):
    repo.write({"BUILD": "build_step(name='a', command='head -c 1500000 /dev/urandom > o', outputs=['o'])\n"})
    many_steps(repo, 3)
    repo.env["TK_REMOTE_JOBS"] = "1"
    advertise(relay, max_cas_blob_size_bytes=1_000_000 * advertised)
    relay.before["Write"] = refuse(StatusCode.INVALID_ARGUMENT)
    (warning,) = warnings(repo.tk("build", "-j1", "--remote", relay.url))
    assert "//:a is not added" in warning and ("limit of 1000000" in warning) == advertised
    assert len(relay.requests["Write"]) == 0 if advertised else relay.requests["Write"]
    assert sources(clone(repo).tk("build", "--remote", relay.url, "--remote-read-only"))["remote-cache"] == 3


def test_streams_go_several_at_once_after_one_question_for_the_result_and_one_for_its_record(repo, relay):
    together = threading.Barrier(4, timeout=30)
    advertise(relay, max_batch_total_size_bytes=65536)
    relay.before["Write"] = relay.before["Read"] = lambda _: together.wait()
    one_step(repo, "mkdir out; head -c 1200000 /dev/urandom | split -b 100000 - out/")
    repo.tk("build", "--remote", relay.url)
    other = clone(repo)
    assert sources(other.tk("build", "--remote", relay.url)) == {"remote-cache": 1}
    assert staged(other) == staged(repo)
    assert [len(relay.requests[name]) for name in ("FindMissingBlobs", "Write", "Read")] == [2, 12, 12]


def test_cut_streams_go_on_from_where_they_stopped(repo, relay):
    link = models.CutStreams(relay, most=210_000)  # More cuts than there are tries.
    one_step(repo, "head -c 1500000 /dev/urandom > out")
    assert not warnings(repo.tk("build", "--remote", relay.url))
    other = clone(repo)
    assert sources(other.tk("build", "--remote", relay.url)) == {"remote-cache": 1}
    assert staged(other) == staged(repo) and link.moved == 2 * 1_500_000


@pytest.mark.parametrize("code", [StatusCode.INVALID_ARGUMENT, StatusCode.UNKNOWN])
def test_upload_starts_again_if_the_server_cannot_resume(repo, relay, code):
    codes = [code, StatusCode.UNAVAILABLE]
    relay.before["Write"] = lambda context: codes and context.abort(codes.pop(), "injected")
    relay.instead["QueryWriteStatus"] = lambda *_: [pb.QueryWriteStatusResponse(committed_size=9).SerializeToString()]
    one_step(repo, "head -c 1500000 /dev/urandom > out")
    assert not warnings(repo.tk("build", "--remote", relay.url))
    assert 9 in {pb.WriteRequest.FromString(request).write_offset for request in relay.requests["Write"]}
    assert sources(clone(repo).tk("build", "--remote", relay.url)) == {"remote-cache": 1}


def test_proxy_is_not_used_for_this_machine_and_is_named_otherwise(repo, server):
    class Forbid(socketserver.StreamRequestHandler):
        def handle(self):
            asked.append(self.rfile.readline().split()[1])
            self.wfile.write(b"HTTP/1.0 403 Forbidden\r\n\r\n")

    asked = []
    one_step(repo)
    with socketserver.TCPServer(("127.0.0.1", 0), Forbid) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.05,)).start()
        repo.env = {name: value for name, value in repo.env.items() if not name.lower().endswith("_proxy")}
        repo.env["http_proxy"] = f"http://127.0.0.1:{proxy.server_address[1]}"
        try:
            assert not warnings(clone(repo).tk("build", "--remote", server.url)) and not asked
            # Only the proxy hears of this name.
            (warning,) = warnings(repo.tk("build", "--remote", "grpc://cache.invalid:1"))
        finally:
            proxy.shutdown()
    assert set(asked) == {b"cache.invalid:1"} and "http_proxy is set" in warning and "no_proxy" in warning


def test_every_call_names_its_action(repo, scheduler):
    def note(context):
        header = dict(context.invocation_metadata())["build.bazel.remote.execution.v2.requestmetadata-bin"]
        seen.append(pb.RequestMetadata.FromString(header))

    seen = []
    scheduler.before.update({"*": note, "GetCapabilities": lambda _: None})
    advertise(scheduler, max_batch_total_size_bytes=4096)
    one_step(repo, "mkdir out; head -c 20000 /dev/urandom | split -b 10000 - out/", chips=["A2", "A3"])
    repo.tk("build", *on(scheduler))
    assert len(scheduler.requests["Read"]) == 4 and len({about.tool_invocation_id for about in seen}) == 1
    named = {(about.target_id, about.action_mnemonic, about.configuration_id) for about in seen}
    assert named == {("//:step", "build", "A2"), ("//:step", "build", "A3")}
    executed = {pb.ExecuteRequest.FromString(request).action_digest.hash for request in scheduler.requests["Execute"]}
    assert {about.action_id for about in seen} == executed
