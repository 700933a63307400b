"""What observing adds to the CPU time of a build. In a spare checkout: `observing.py -- bash build.sh ...`."""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

from measure import measure

from toolkit import Observer, Scope, remove_tree

OWN = ("build", "build_out", "third_party")


def observed(command: list[str], scope: Scope) -> tuple[float, float]:
    """The CPU seconds of the command, and those of making its record."""
    with closing(Observer()) as observer, tempfile.TemporaryDirectory() as logs, observer.watch(scope, logs) as watch:
        cost = measure(command, Path.cwd(), watch.env(os.environ, command[0]))
        started = time.process_time()
        record = watch.finish()
        seconds = time.process_time() - started
    if record.blind or record.unstable:
        raise SystemExit(record.blind or record.unstable)
    return cost.cpu, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("command", nargs="+", help="build/ is deleted before each run")
    options = parser.parse_args()
    tracked = subprocess.check_output(["git", "ls-files", "-z"], text=True).split("\0")
    scope = Scope(checkout=os.getcwd(), env=os.environ, declared=set(tracked), own=OWN)
    ratios = []
    for _ in range(options.runs):
        remove_tree("build")
        plain = measure(options.command, Path.cwd(), os.environ).cpu
        remove_tree("build")
        command, record = observed(options.command, scope)
        ratios.append((command + record) / plain)
        print(f"plain {plain:.1f} s; observed {command:.1f} s, and {record:.2f} s for the record", flush=True)
    print(f"observing adds {statistics.median(ratios) - 1:.0%}")


if __name__ == "__main__":
    main()
