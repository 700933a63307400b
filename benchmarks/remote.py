"""Time a build that only hits the remote cache, beside Bazel on the same buildbox-casd.

    scripts/install-reapi-server casd
    python benchmarks/remote.py [--ops N] [--runs N]

Each tool first fills the cache. Before every timed run it loses its outputs and all local state on disk; it then
downloads every output, with 16 requests at a time. Bazel is timed with its server kept, and started afresh as on
a CI machine. CPU and memory are those of the tool, Bazel's server included, and not of the cache.
"""

from __future__ import annotations

import argparse
import os
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import bazel
import workload
from measure import Cost, cpu_seconds, measure, median, peak_mib

sys.path.append(str(Path(__file__).parents[1]))
from tests.engine.remote.servers import PROGRAMS, serve

REQUESTS = 16


def time_tk(root: Path, url: str, expected: str) -> Cost:
    for folder in ("dist", ".tk", "../cache"):
        shutil.rmtree(root / folder, ignore_errors=True)
    env = {**os.environ, "TK_CACHE_DIR": str(root.parent / "cache"), "TK_REMOTE_JOBS": str(REQUESTS)}
    return measure([sys.executable, "-m", "toolkit", "build", "--remote", url], root, env, expected)


def time_bazel(peer: bazel.Bazel, url: str, expected: str, *, warm: bool) -> Cost:
    peer.run("clean")
    before = cpu_seconds(peer.server_pid()) if warm else 0.0
    if not warm:
        peer.run("shutdown")
    command = peer.build_command(f"--remote_cache={url}", "--remote_download_outputs=all", f"--jobs={REQUESTS}")
    client = measure(command, peer.root, peer.env, expected)
    server = peer.server_pid()
    return Cost(client.wall, client.cpu + cpu_seconds(server) - before, peak_mib(server))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--ops", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    if not PROGRAMS["casd"].exists():
        sys.exit("no server: run scripts/install-reapi-server casd")
    actions = options.ops * len(workload.CHIPS)
    costs: dict[str, list[Cost]] = {}

    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = stack.enter_context(serve("casd", scratch / "server")).url
        workload.write_tk(scratch / "tk", options.ops)
        time_tk(scratch / "tk", url, f"{actions + workload.OTHER_ACTIONS} built")
        peer = None
        if bazel.is_installed():
            peer = stack.enter_context(bazel.bazel_workspace(scratch / "bazel", options.ops))
            time_bazel(peer, url, "Build completed successfully", warm=True)
        for _ in range(options.runs):
            costs.setdefault("tk", []).append(
                time_tk(scratch / "tk", url, f"{actions + workload.OTHER_ACTIONS} from the remote cache")
            )
            if peer:
                cost = time_bazel(peer, url, f"{actions} remote cache hit", warm=True)
                costs.setdefault("Bazel, server kept", []).append(cost)
        for _ in range(options.runs if peer else 0):  # Last, so that the runs above had a JVM at its warmest.
            assert peer
            cost = time_bazel(peer, url, f"{actions} remote cache hit", warm=False)
            costs.setdefault("Bazel, new server", []).append(cost)

    print(f"{actions} actions, all remote hits; medians of {options.runs} runs; load {os.getloadavg()[0]:.1f}")
    print(f"{'':20}{'wall s':>8}{'CPU s':>8}{'MiB':>8}")
    for name, runs in costs.items():
        wall, cpu, mib = median(runs)
        print(f"{name:20}{wall:8.2f}{cpu:8.2f}{mib:8.0f}")
    if not peer:
        print(f"Bazel was NOT timed; install it with: {bazel.INSTALL_HINT}")


if __name__ == "__main__":
    main()
