"""TLS and the auth header, through a relay that demands them."""

import subprocess

import grpc
import pytest

from tests.engine.remote.checkouts import clone, one_step, sources, warnings

pytestmark = pytest.mark.server


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    for name in ("server", "client"):
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
            f" -subj /CN={name} -addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.pem"
        )
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def tls_relay(server, relay_to, keys):
    def start(**options):
        pair = ((keys / "server.key").read_bytes(), (keys / "server.pem").read_bytes())
        return relay_to(server, grpc.ssl_server_credentials([pair], **options))

    return start


def demand_token(context):
    given = dict(context.invocation_metadata()).get("authorization")
    if given != "Bearer right-token":
        context.abort(grpc.StatusCode.UNAUTHENTICATED, f"{given} is no good")


def test_header_is_on_every_call_and_in_no_output(repo, tls_relay, keys):
    relay = tls_relay()
    relay.before["*"] = demand_token
    one_step(repo, "env; head -c 1500000 /dev/urandom > out")
    windows_pem = b"\xef\xbb\xbf" + (keys / "server.pem").read_bytes().replace(b"\n", b"\r\n")
    repo.write({"ca.pem": windows_pem, "pants.toml": f'[tk.remote]\nurl = "{relay.url}"\nca_file = "ca.pem"\n'})
    repo.env["TK_REMOTE_HEADER"] = "Authorization: Bearer right-token\n"
    outcome = repo.tk("-v", "build")
    assert sources(clone(repo).tk("build")) == {"remote-cache": 1}
    kept = b"".join(path.read_bytes() for path in (repo.root / ".tk").rglob("*") if path.is_file())
    assert b"NONCE=" in kept and b"right-token" not in kept
    assert "right-token" not in outcome.stdout + outcome.stderr

    repo.env["TK_REMOTE_HEADER"] = "authorization=Bearer wrong-token"
    outcome = clone(repo).tk("-v", "build")
    assert sources(outcome) == {"local": 1}
    assert "UNAUTHENTICATED: *** is no good; check TK_REMOTE_HEADER" in outcome.stderr
    assert "wrong-token" not in outcome.stdout + outcome.stderr


def test_untrusted_server_is_sent_nothing(repo, tls_relay):
    relay = tls_relay()
    one_step(repo)
    outcome = repo.tk("build", "--remote", relay.url)
    assert ["CERTIFICATE_VERIFY_FAILED" in line for line in warnings(outcome)] == [True]
    assert sources(outcome) == {"local": 1} and not relay.requests


def test_client_certificate_and_the_systems_roots(repo, tls_relay, keys):
    relay = tls_relay(root_certificates=(keys / "client.pem").read_bytes(), require_client_auth=True)
    one_step(repo)
    repo.env["SSL_CERT_FILE"] = str(keys / "server.pem")
    assert warnings(clone(repo).tk("build", "--remote", relay.url))
    repo.env.update(TK_REMOTE_CERT_FILE=str(keys / "client.pem"), TK_REMOTE_KEY_FILE=str(keys / "client.key"))
    assert not warnings(repo.tk("build", "--remote", relay.url))
    assert relay.requests["UpdateActionResult"]
