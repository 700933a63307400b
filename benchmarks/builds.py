"""Time `tk build` beside ninja and, if it is installed, Bazel: in turn, on the same tree, with two jobs."""

from __future__ import annotations

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import bazel
import workload
from measure import TK, Cost, cpu_seconds, measure, median, peak_mib


class Tool(NamedTuple):
    root: Path
    build: Callable[[int], Cost]
    """Given how many actions must run."""
    forget: Callable[[], object]


def tk_tool(root: Path, ops: int) -> Tool:
    workload.write_tk(root, ops)
    cache = root.with_name(f"{root.name}-cache")
    env = {**os.environ, "TK_CACHE_DIR": str(cache)}

    def build(actions: int) -> Cost:
        total = 3 * ops + workload.OTHER_ACTIONS
        expected = f": {total if actions == 3 * ops else actions} built" if actions else f": {total} up to date"
        return measure([TK, "build", "-j2"], root, env, expected)

    return Tool(
        root, build, lambda: [shutil.rmtree(p, ignore_errors=True) for p in (cache, root / "dist", root / ".tk")]
    )


def ninja_tool(root: Path, ops: int) -> Tool:
    workload.write_ninja(root, ops)

    def build(actions: int) -> Cost:
        return measure(["ninja", "-j2"], root, os.environ, f"[{actions}/{actions}]" if actions else "no work to do")

    return Tool(root, build, lambda: shutil.rmtree(root / "dist", ignore_errors=True))


def bazel_tool(peer: bazel.Bazel) -> Tool:
    def build(actions: int) -> Cost:
        server = peer.server_pid()
        before = cpu_seconds(server)
        client = measure(peer.build_command(), peer.root, peer.env, f"{actions + 1} total action")
        return Cost(client.wall, client.cpu + cpu_seconds(server) - before, peak_mib(server))

    return Tool(peer.root, build, lambda: peer.run("clean"))


def compare(tools: dict[str, Tool], ops: int, cold_runs: int, runs: int) -> dict[str, dict[str, Cost]]:
    """The median cost of each case for each tool."""

    def cold(tool: Tool) -> Cost:
        tool.forget()
        os.sync()
        return tool.build(3 * ops)

    def after(change: Callable[[Path], None]) -> Callable[[Tool], Cost]:
        def once(tool: Tool) -> Cost:
            # The peers have no globs or BUILD files here, so their nearest change is an edit.
            (change if (tool.root / "pants.toml").exists() else workload.edit_one_source)(tool.root)
            return tool.build(3)

        return once

    cases = {
        "cold": (cold, cold_runs),
        "no-op": (lambda tool: tool.build(0), runs),
        "one edit": (after(workload.edit_one_source), runs),
        "other op": (after(workload.edit_another_op), runs),
        "new file": (after(workload.add_one_source), runs),
        "BUILD": (after(workload.edit_one_declaration), runs),
    }
    medians = {}
    for case, (once, count) in cases.items():
        rounds = [{name: once(tool) for name, tool in tools.items()} for _ in range(count)]
        medians[case] = {name: median(costs[name] for costs in rounds) for name in tools}
        os.sync()
    return medians


def show(medians: dict[str, dict[str, Cost]], base: dict[str, Cost], base_name: str) -> None:
    print(f"{'':18}{'wall s':>8}{'CPU s':>8}{'MiB':>6}   wall, CPU and memory against {base_name}")
    for case, costs in medians.items():
        for name, cost in costs.items():
            ratios = "".join(f"{ours / theirs:7.1f}x" for ours, theirs in zip(cost, base[case], strict=True))
            print(f"{case:10}{name:8}{cost.wall:8.3f}{cost.cpu:8.3f}{cost.mib:6.0f}{ratios}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ops", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--cold-runs", type=int, default=1)
    parser.add_argument("--no-bazel", action="store_true")
    parser.add_argument("--no-scaling", action="store_true", help="leave out tk on ten times the ops")
    options = parser.parse_args()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        env = {**os.environ, "TK_CACHE_DIR": str(scratch / "help-cache")}
        commands = ([TK, "--help"], [sys.executable, "-c", "pass"])
        rounds = [[measure(argv, scratch, env).wall for argv in commands] for _ in range(31)]
        ours, bare = (sorted(walls)[15] for walls in zip(*rounds, strict=True))
        first = rounds[0][0] / bare
        print(f"tk --help: {ours / bare:.1f}x python -c pass ({bare * 1e3:.0f} ms); the first time {first:.1f}x")

        tools = {"ninja": ninja_tool(scratch / "ninja", options.ops), "tk": tk_tool(scratch / "tk", options.ops)}
        with ExitStack() as peers:
            if bazel.is_installed() and not options.no_bazel:
                tools["Bazel"] = bazel_tool(peers.enter_context(bazel.bazel_workspace(scratch / "bazel", options.ops)))
            else:
                print(f"Bazel is NOT timed; it installs with: {bazel.INSTALL_HINT}")
            medians = compare(tools, options.ops, options.cold_runs, options.runs)
        show(medians, {case: costs["ninja"] for case, costs in medians.items()}, "ninja")
        if not options.no_scaling:
            large = compare({"tk x10": tk_tool(scratch / "large", 10 * options.ops)}, 10 * options.ops, 1, 5)
            show(large, {case: costs["tk"] for case, costs in medians.items()}, f"tk on {options.ops} ops")


if __name__ == "__main__":
    main()
