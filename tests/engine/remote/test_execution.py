"""Remote execution, on buildbox-casd."""

import signal
import uuid
from contextlib import suppress
from pathlib import Path

import pytest
from grpc import StatusCode

from tests.engine.remote.checkouts import STEPS, clone, on, one_step, sources, staged, wait_until, warnings
from tests.engine.remote.relay import refuse
from toolkit.engine.remote import reapi_pb2 as pb
from toolkit.testing import Outcome

pytestmark = pytest.mark.server

PLATFORMS = """
    [tk.remote.platform]
    pool = "cann"
    image = "cann:8.0"
    [tk.remote.chips.ascend910_93]
    image = "cann:8.2"
"""


@pytest.fixture
def relay(farm, relay_to):
    return relay_to(farm)


@pytest.fixture
def nap():
    """A duration for `sleep` by which its process can be found."""
    return f"100.{uuid.uuid4().int % 10**9}"


def is_sleeping(nap):
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if path.read_bytes() == f"sleep\0{nap}\0".encode():
                return True
    return False


def test_workers_build_what_this_machine_would(repo, farm):
    repo.write(STEPS)
    repo.env["TK_REMOTE_SAME_TOOLS"] = "true"
    alone, reader = clone(repo), clone(repo)
    alone.tk("build")
    assert "4 actions: 4 built remotely" in repo.tk("build", *on(farm), "--timeout", 99, text=True).stdout
    assert sources(reader.tk("build", "--remote", farm.url, "--timeout", 99)) == {"remote-cache": 4}
    assert staged(repo) == staged(alone) == staged(reader)


def test_a_workers_result_has_no_record_and_so_is_none_for_this_machine(repo, farm):
    one_step(repo)
    repo.tk("build", *on(farm))
    assert sources(repo.tk("build", "--remote", farm.url)) == {"local": 1}


def test_local_result_spares_workers_with_the_same_tools(repo, farm):
    one_step(repo)
    repo.env["TK_REMOTE_SAME_TOOLS"] = "true"
    clone(repo).tk("build", "--remote", farm.url)
    assert sources(repo.tk("build", *on(farm))) == {"remote-cache": 1}
    assert sources(repo.tk("build", *on(farm), "--force")) == {"remote": 1}


def test_compiler_runs_with_a_private_home_in_a_folder_named_like_the_workers_own(repo, farm):
    command = 'test -z "$(ls -A ~)"; touch ~/x "$(mktemp)"; g++ main.cpp -o main; ./main > out'
    repo.write(
        {
            "usr/lib/main.cpp": 'extern "C" int puts(const char*);\nint main() { puts("compiled"); }\n',
            "usr/lib/BUILD": f"build_step(name='x', command={command!r}, sources=['main.cpp'], outputs=['out'])",
        }
    )
    assert sources(repo.tk("build", *on(farm))) == {"remote": 1}
    assert repo.read("dist/usr/lib/x/out") == "compiled\n"


def test_each_chip_gets_its_platform(repo, relay):
    one_step(repo, chips=["A2", "A3"])
    repo.write({"pants.toml": PLATFORMS})
    repo.tk("build", *on(relay))
    batches = map(pb.BatchUpdateBlobsRequest.FromString, relay.requests["BatchUpdateBlobs"])
    blobs = {blob.digest.hash: blob.data for batch in batches for blob in batch.requests}
    platforms = {}
    for request in map(pb.ExecuteRequest.FromString, relay.requests["Execute"]):
        action = pb.Action.FromString(blobs[request.action_digest.hash])
        command = pb.Command.FromString(blobs[action.command_digest.hash])
        assert command.platform == action.platform
        (chip,) = (pair.value for pair in command.environment_variables if pair.name == "TK_CHIP")
        platforms[chip] = [(pair.name, pair.value) for pair in action.platform.properties]
    assert platforms == {
        "A2": [("image", "cann:8.0"), ("pool", "cann")],
        "A3": [("image", "cann:8.2"), ("pool", "cann")],
    }

    repo.write({"pants.toml": PLATFORMS.replace("8.2", "8.3")})
    (rebuilt,) = (entry for entry in repo.tk("build", *on(relay)).json["actions"] if entry["status"] == "built")
    assert (rebuilt["chip"], rebuilt["reasons"]) == ("A3", ["the toolchain's workers changed"])


@pytest.mark.parametrize(("same_tools", "source"), [("false", "local"), ("true", "remote-cache")])
def test_result_of_a_platform_is_for_local_builds_only_if_the_tools_are_the_same(repo, farm, same_tools, source):
    one_step(repo)
    repo.write({"pants.toml": PLATFORMS})
    repo.env["TK_REMOTE_SAME_TOOLS"] = same_tools
    clone(repo).tk("build", *on(farm))
    assert sources(repo.tk("build", "--remote", farm.url)) == {source: 1}


def test_read_only_execution_leaves_no_result(repo, farm):
    one_step(repo)
    assert sources(clone(repo).tk("build", *on(farm), "--remote-read-only")) == {"remote": 1}
    assert sources(repo.tk("build", "--remote", farm.url)) == {"local": 1}


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        ("echo one; echo two >&2; echo three; exit 7", ()),
        ("echo forgot", ()),
        ("mkdir out; ln -s ../../BUILD out/link", ()),
        ("echo begun; sleep 100", ("--timeout", 1)),
    ],
)
def test_failure_reads_as_it_does_locally(repo, farm, command, flags):
    def failure(*more):
        (entry,) = repo.tk("build", *flags, *more, status=1).json["actions"]
        return entry["error"], entry.get("exit_code"), Path(entry["log"]).read_text()

    one_step(repo, command)
    assert failure(*on(farm)) == failure()


def test_failure_that_the_server_kept_is_run_again(repo, farm):
    one_step(repo, "head -c 16 /dev/urandom | od -x; exit 1")
    logs = {Path(repo.tk("build", *on(farm), status=1).json["actions"][0]["log"]).read_text() for _ in range(2)}
    assert len(logs) == 2


def test_unkeyed_variable_is_not_sent_and_that_is_said(repo, farm):
    one_step(repo, "echo ${LICENCE:-unset} > out")
    repo.env.update(TK_UNKEYED_ENV="LICENCE,PATH", LICENCE="secret")
    assert "workers are not sent the unkeyed variables: LICENCE, PATH" in repo.tk("build", *on(farm)).stderr
    assert repo.read("dist/step/out") == "unset\n"


def test_interrupt_ends_the_command_on_the_worker(repo, relay, nap):
    one_step(repo, f"sleep {nap}")
    tk = repo.start("build", *on(relay))
    try:
        wait_until(lambda: is_sleeping(nap))
    finally:
        tk.send_signal(signal.SIGINT)
    assert tk.communicate(timeout=60)[1] == "error: interrupted\n" and tk.returncode == 130
    assert relay.requests["CancelOperation"]
    wait_until(lambda: not is_sleeping(nap))


def test_cut_stream_is_resumed(repo, relay):
    def cut_at_the_end(answer, context):
        if pb.Operation.FromString(answer).done and len(relay.requests["Execute"]) == 1:
            context.abort(StatusCode.UNAVAILABLE, "cut")
        return answer

    one_step(repo)
    relay.after["Execute"] = cut_at_the_end
    assert sources(repo.tk("build", *on(relay))) == {"remote": 1}
    assert relay.requests["WaitExecution"]


def test_server_error_with_exit_code_0_is_no_pass(repo, relay):
    def break_down(operation):
        if operation.done:
            operation.response.value.status.CopyFrom(pb.Status(code=StatusCode.INTERNAL.value[0], message="no disk"))

    one_step(repo)
    relay.edit("Execute", pb.Operation, break_down)
    assert "failed: INTERNAL: no disk" in repo.tk("build", *on(relay), status=1).stderr
    assert len(relay.requests["Execute"]) == 5 and not (repo.root / "dist/step").exists()


def test_evicted_input_is_sent_again(repo, relay):
    one_step(repo)
    relay.before["Execute"] = refuse(StatusCode.FAILED_PRECONDITION, times=1)
    assert sources(repo.tk("build", *on(relay))) == {"remote": 1}
    assert len(relay.requests["FindMissingBlobs"]) == 2


def test_action_that_no_worker_takes_is_given_up(repo, relay, nap):
    def still_queued(operation):  # buildbox-casd itself never says so.
        operation.metadata.value.stage = pb.ExecuteOperationMetadata.QUEUED

    one_step(repo, f"sleep {nap}")
    relay.edit("Execute", pb.Operation, still_queued)
    repo.env.update(TK_REMOTE_TIMEOUT="2", TK_REMOTE_QUEUE_TIMEOUT="0.1")
    assert "no worker took it within 0.1 s" in repo.tk("build", *on(relay), status=1).stderr
    assert relay.requests["CancelOperation"]


def test_server_without_workers_is_a_clear_error(repo, server):
    one_step(repo)
    assert "this server is only a cache" in repo.tk("build", *on(server), status=1).stderr


@pytest.mark.parametrize(("fallback", "number"), [(True, signal.SIGKILL), (False, signal.SIGSTOP)])
def test_server_lost_mid_execution(repo, can_execute, start_server, fallback, number):
    server, nap = start_server(workers=1), f"20.{uuid.uuid4().int % 10**9}"
    one_step(repo, f"test $HOME != /tk-home || sleep {nap}; echo made > out")
    repo.env.update(TK_REMOTE_FALLBACK=str(fallback), TK_REMOTE_TIMEOUT="2")
    tk = repo.start("--json", "build", *on(server))
    try:
        wait_until(lambda: is_sleeping(nap))
        server.signal(number)
    finally:
        streams = tk.communicate(timeout=120)
    outcome = Outcome(tk.returncode, *streams)
    assert f"remote execution on {server.url} failed" in outcome.stderr
    if fallback:
        assert (outcome.status, sources(outcome), len(warnings(outcome))) == (0, {"local": 1}, 1)
        assert repo.read("dist/step/out") == "made\n"
    else:
        assert outcome.status == 1 and "fallback = true" in outcome.json["actions"][0]["error"]
