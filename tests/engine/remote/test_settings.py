"""Flags, `[tk.remote]` and its variables."""

import sys

import pytest

from tests.engine.remote.checkouts import one_step, warnings
from toolkit import TkError
from toolkit.engine.remote.settings import parse_url


@pytest.mark.parametrize(
    ("url", "target", "tls"),
    [
        ("grpc://cache.example:9092", "cache.example:9092", False),
        (" GRPCS://cache.example/\n", "cache.example:443", True),
        ("grpc://[::1]:1", "[::1]:1", False),
        ("unix:///run/ci@2/cas.sock", "/run/ci@2/cas.sock", False),
        ("unix:/run/cas.sock", "/run/cas.sock", False),
    ],
)
def test_url(url, target, tls):
    assert parse_url(url) == (target, tls)


@pytest.mark.parametrize(
    "url", ["cache:9092", "https://cache", "grpc://", "grpc://c:0", "grpc://c:70000", "grpc://c/x", "unix://cas.sock"]
)
def test_bad_url(url):
    with pytest.raises(TkError, match="write grpc://HOST:PORT"):
        parse_url(url)


def test_unknown_key_is_an_error_even_when_no_server_is_used(repo):
    repo.write({"pants.toml": "[tk.remote]\nreadonly = true\n"})
    error = repo.tk("list", status=2).json["error"]
    assert "pants.toml: [tk.remote] unknown key 'readonly'" in error and "'read_only'" in error


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("execute = true", "remote execution needs a server"),
        ("jobs = 0", "jobs must be above 0"),
        ("timeout = nan", "timeout must be above 0"),
        ("url = 'cache'", "pants.toml: [tk.remote] url: 'cache' is not"),
        ("url = 'grpc://me:hunter2@cache'", "pass those as a header"),
        ("url = 'grpc://ADDRESS'\nexecution_url = 'farm'", "[tk.remote] execution_url: 'farm' is not"),
        (f"url = 'unix:///{'s' * 107}'", "longer than the 107 bytes"),
        ("chips.A9 = {}", "[tk.remote.chips.A9]: unknown chip"),
        ("chips = {A2 = {}, a2 = {}}", "another table is for A2"),
        ("url = 'grpcs://ADDRESS'\nca_file = 'gone.pem'", "ca_file: cannot read"),
        ("url = 'grpcs://ADDRESS'\nca_file = 'BUILD'", "holds no plain certificate"),
        ("url = 'grpcs://ADDRESS'\nkey_file = 'BUILD'", "go together"),
    ],
)
def test_bad_setting(repo, dead_url, table, message):
    one_step(repo)
    repo.write({"pants.toml": "[tk.remote]\n" + table.replace("ADDRESS", dead_url.removeprefix("grpc://"))})
    error = repo.tk("build", status=2).json["error"]
    assert message in error and "hunter2" not in error


def test_bad_header_is_not_repeated(repo, dead_url):
    one_step(repo)
    repo.env["TK_REMOTE_HEADER"] = "Bearer hunter2"
    outcome = repo.tk("build", "--remote", dead_url, status=2)
    assert "TK_REMOTE_HEADER must be" in outcome.stderr and "hunter2" not in outcome.stderr + outcome.stdout


def test_flag_overrides_variable_overrides_file(repo):
    one_step(repo)
    repo.write({"pants.toml": "[tk.remote]\nurl = 'file'\nexecute = true\n"})
    repo.env["TK_REMOTE_URL"] = "variable"
    assert "TK_REMOTE_URL: 'variable'" in repo.tk("build", status=2).stderr
    assert "--remote: 'flag'" in repo.tk("build", "--remote", "flag", status=2).stderr
    assert repo.tk("build", "--no-remote").built == ["//:step"]


def test_build_with_nothing_to_ask_does_not_import_grpc(repo, dead_url):
    one_step(repo)
    for flags in ((), ("--remote", dead_url)):
        outcome = repo.run(sys.executable, "-X", "importtime", "-m", "toolkit", "build", *flags)
        assert "toolkit" in outcome.stderr and "grpc" not in outcome.stderr and not warnings(outcome)


def test_missing_extra_is_named(repo, dead_url):
    one_step(repo)
    without_grpc = "import sys; sys.modules['grpc'] = None; import toolkit.__main__"
    outcome = repo.run(sys.executable, "-c", without_grpc, "build", "--remote", dead_url, status=2)
    assert "pip install grpcio protobuf" in outcome.stderr
