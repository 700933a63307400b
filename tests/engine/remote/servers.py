"""Start the real servers that scripts/install-reapi-server installs, on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

INSTALLED = Path(os.environ.get("REAPI_SERVERS_DIR") or Path(__file__).parents[3] / ".servers").absolute()
PROGRAMS = {"casd": INSTALLED / "casd/buildbox-casd", "buildgrid": INSTALLED / "buildgrid/bin/bgd"}

_BUILDGRID_CONFIG = """
server:
  - !channel {{address: "127.0.0.1:{port}", insecure-mode: true}}
authorization: {{method: none}}
monitoring: {{enabled: false}}
thread-pool-size: 100
storages:
  - !lru-storage &blobs {{size: 1GB}}
caches:
  - !lru-action-cache &results {{storage: *blobs, max-cached-refs: 10000}}
instances:
  - name: "{instance}"
    services:
      - !action-cache {{cache: *results}}
      - !cas {{storage: *blobs}}
      - !bytestream {{storage: *blobs}}
"""


class Server:
    def __init__(self, process, port):
        self.process = process
        self.address = f"127.0.0.1:{port}"
        self.url = f"grpc://{self.address}"

    def signal(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def kill(self):
        if self.process.poll() is None:
            self.signal(signal.SIGKILL)
            self.process.wait()


@contextmanager
def serve(kind, folder, *, instance="", workers=0, mounts=()):
    """A server with its files in the new `folder`. Only casd can have workers, which also see `mounts`."""
    folder.mkdir()
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    argv = _casd(folder, port, instance, workers, mounts) if kind == "casd" else _buildgrid(folder, port, instance)
    with open(folder / "log", "w") as log:
        server = Server(subprocess.Popen(argv, stdout=log, stderr=log, start_new_session=True), port)
    try:
        deadline = time.monotonic() + 120
        while not _listens(port):
            if server.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{kind} did not start:\n{(folder / 'log').read_text()}")
            time.sleep(0.02)
        yield server
    finally:
        server.kill()
        shutil.rmtree(folder / "data", ignore_errors=True)


def _casd(folder, port, instance, workers, mounts):
    argv = [PROGRAMS["casd"], f"--bind=127.0.0.1:{port}", "--quota-high=2G", "--reserved=100M"]
    if instance:
        argv.append(f"--local-server-instance={instance}")
    if workers:
        # It keeps failures, as it does by default, which tk must see through.
        argv += [f"--jobs={workers}", f"--buildbox-run={PROGRAMS['casd'].with_name('buildbox-run')}"]
        for path in ("/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", *mounts):
            if os.path.exists(path):
                argv.append(f"--runner-arg=--ro-bind-mount={os.path.realpath(path)}:{path}")
    return [*argv, folder / "data"]


def _buildgrid(folder, port, instance):
    (folder / "config.yml").write_text(_BUILDGRID_CONFIG.format(port=port, instance=instance))
    return [PROGRAMS["buildgrid"], "server", "start", folder / "config.yml"]


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
