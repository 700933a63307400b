"""No secret of the environment is in anything that tk writes or sends."""

import sys

import pytest

from tests.ci_ut.ops_repo import OpsRepo
from tests.cmake_gen.packages.trees import PLAIN, Checkout, install_cann
from tests.engine.remote.servers import serve

pytestmark = pytest.mark.server

SECRETS = {
    "TK_REMOTE_HEADER": "Authorization: Bearer hunter2-header",
    "https_proxy": "http://me:hunter2-password@127.0.0.1:9",
    "ASCEND_HUB_TOKEN": "hunter2-token",
    "LICENCE_KEY_TOKEN": "hunter2-licence",
}
STEPS = """
    build_step(name="good", command="echo x > o", outputs=["o"], cann=True, description=env("LICENCE_KEY_TOKEN"))
    build_step(name="bad", command="env; exit 1", outputs=["o"], cann=True)
    test_step(name="t", command="env; exit 1")
"""


def test_planted_secrets_reach_no_file_no_output_and_no_server(can_execute, tmp_path):
    install_cann(tmp_path / "cann")
    (tmp_path / "tmp").mkdir()
    nn = Checkout(tmp_path / "nn", tmp_path / "cache", tmp_path / "cann")
    nn.add_repository()
    nn.write({"pants.toml": '[tk]\nunkeyed_env = ["LICENCE_KEY_TOKEN"]\n', "steps/BUILD": STEPS})
    nn.before_compile('[ -z "$TK_REMOTE_HEADER$TK_REMOTE_HEADER_FILE" ] || exit 9')
    uts = OpsRepo(tmp_path / "uts", tmp_path / "cache")
    uts.op("norm/x")
    uts.append("build.sh", "env; [[ -z $TK_REMOTE_HEADER && -z $BREAK ]]\n")
    for repo in (nn, uts):
        repo.env |= {**SECRETS, "TMPDIR": str(tmp_path / "tmp")}
    said = []

    def tk(repo, *arguments, status=0):
        outcome = repo.tk(*arguments, text=True, status=status)
        said.append(outcome.stdout + outcome.stderr)

    with serve("casd", tmp_path / "farm", workers=2, mounts=[nn.cann, sys.prefix, sys.base_prefix]) as farm:
        remote, reports = ("--remote", farm.url), ("--junit", "junit.xml", "--summary", "summary.md")
        tk(nn, "build", "steps:good", "gelu", "--chip", "A2", *remote, "--remote-exec", "--trace", "trace.json")
        tk(nn, "build", "steps:good")
        tk(nn, "build", "steps:bad", "--keep-sandbox", "--stream", status=1)
        tk(nn, "test", "steps:t", *reports, status=1)
        tk(nn, "wrap", *remote, "--", *PLAIN, "--ops=layer_norm")
        tk(nn, "install", "gelu", "--chip", "A2", *remote)
        for command in ("--help", "list", "why", "log", "cache", "chips", "plugins", "doctor", "deps"):
            tk(nn, command, status=None)
        tk(uts, "test", *remote)
        uts.env["BREAK"] = "1"
        tk(uts, "test", "--force", *reports, status=1)

        assert "ASCEND_HUB_TOKEN=*************" in uts.read("junit.xml")
        assert [text for text in said if "hunter2" in text] == []
        files = [path for path in tmp_path.rglob("*") if path.is_file()]
        assert any("farm/data" in str(path) for path in files) and any(path.name == "tk-rerun.sh" for path in files)
        assert [path for path in files if b"hunter2" in path.read_bytes()] == []


def test_the_kernel_cache_of_a_package_still_sends_the_header(server, relay_to, tmp_path):
    install_cann(tmp_path / "cann")
    nn = Checkout(tmp_path / "nn", tmp_path / "cache", tmp_path / "cann")
    nn.add_repository()
    nn.env["TK_REMOTE_HEADER"] = "Authorization: Bearer right"
    relay, headers = relay_to(server), set()
    relay.before["*"] = lambda context: headers.add(dict(context.invocation_metadata()).get("authorization"))
    nn.wrap(*PLAIN, "--ops=gelu", flags=["--remote", relay.url])
    other = nn.clone("other", tmp_path / "other-cache")
    other.env["TK_REMOTE_HEADER"] = nn.env["TK_REMOTE_HEADER"]
    assert other.build("gelu", "--remote", relay.url)["calls"] == (1, 0)
    assert headers == {"Bearer right"}
