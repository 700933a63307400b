"""REAPI_SERVER=casd or buildgrid picks the server, and makes its absence a failure rather than a skip."""

import itertools
import os
import shutil
import socket
import uuid
from contextlib import ExitStack

import pytest

import toolkit.engine.remote  # noqa: F401  It must set grpc up before the relay imports that.
from tests.engine.remote.relay import Relay
from tests.engine.remote.servers import PROGRAMS, serve

REQUIRED = os.environ.get("REAPI_SERVER")


def missing(what):
    (pytest.fail if REQUIRED else pytest.skip)(f"NOT TESTED against a real server: {what}")


@pytest.fixture(scope="session")
def kind():
    chosen = REQUIRED or "casd"
    assert chosen in PROGRAMS, f"REAPI_SERVER must be one of {', '.join(PROGRAMS)}"
    if not PROGRAMS[chosen].exists():
        missing(f"run scripts/install-reapi-server {chosen}")
    return chosen


@pytest.fixture(scope="session")
def server(kind, tmp_path_factory):
    """A cache, with no workers."""
    with serve(kind, tmp_path_factory.mktemp("server") / kind) as started:
        yield started


@pytest.fixture(scope="session")
def can_execute(kind):
    if kind != "casd":
        pytest.skip("BuildGrid is run as a cache only")
    if not shutil.which("bwrap"):
        missing("install bubblewrap")


@pytest.fixture(scope="session")
def farm(can_execute, tmp_path_factory):
    with serve("casd", tmp_path_factory.mktemp("server") / "farm", workers=4) as started:
        yield started


@pytest.fixture
def start_server(kind, tmp_path):
    """For a test that stops, fills or kills its server."""
    numbers = itertools.count()
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(serve(kind, tmp_path / f"server{next(numbers)}", **options))


@pytest.fixture
def relay_to():
    with ExitStack() as stack:

        def start(upstream, credentials=None, **options):
            relay = Relay(upstream, credentials, **options)
            stack.callback(relay.close)
            return relay

        yield start


@pytest.fixture
def relay(server, relay_to):
    return relay_to(server)


@pytest.fixture
def dead_url():
    """A port that we hold, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"grpc://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def repo(repo):
    """Tests share a server, so each one's actions get a variable of their own."""
    repo.env["TK_ENV"] = f"NONCE={uuid.uuid4()}"
    repo.env["TK_TOOLS"] = "bash"  # Every clone would hash the compilers anew.
    return repo
