"""Count the direct compiles that the kernel cache would have saved over a repository's last commits.

Nothing is compiled. COMMAND configures the checkout, and must write build/compile_commands.json. Each kernel there is
keyed by the cache's own code. The peer is a script that deletes build/, and so compiles every kernel at each commit
that changes C++ or CMake.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from kernel_replay import git

from cmake_gen.kernel_cache.direct.call import COMPILERS, parse_call
from cmake_gen.kernel_cache.direct.kernel import understand
from cmake_gen.kernel_cache.files import KeyedFiles, digest
from cmake_gen.kernel_cache.kernel import Uncacheable
from cmake_gen.kernel_cache.toolchain import CannSnapshots
from toolkit.sources import FileFacts

BUILT_FROM = re.compile(r"\.(h|hpp|inc|c|cc|cpp|asc|cce|cmake)$|CMakeLists\.txt$")


def keys(root: Path, toolchains: CannSnapshots, facts: FileFacts) -> list[str]:
    found = []
    for entry in json.loads((root / "build/compile_commands.json").read_text()):
        compiler, *arguments = shlex.split(entry["command"])
        if os.path.basename(compiler) in COMPILERS:
            call = parse_call(arguments, entry["directory"])
            try:
                kernel = understand(compiler, call, os.environ, str(root), toolchains, KeyedFiles(facts))
                found.append(digest(sorted(kernel.parts.items())))
            except Uncacheable:
                found.append(os.urandom(8).hex())
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commits", type=int, default=100)
    parser.add_argument("tree", type=Path, help="a clone, which is only read")
    parser.add_argument("command", nargs="+", metavar="COMMAND")
    options = parser.parse_args()
    commits = git(options.tree, "rev-list", "--first-parent", "--reverse", f"-{options.commits + 1}", "HEAD")
    with tempfile.TemporaryDirectory() as folder:
        root, toolchains, facts = Path(folder, "checkout").resolve(), CannSnapshots(Path(folder)), FileFacts()
        git(root.parent, "clone", "--quiet", "--shared", str(options.tree.resolve()), root.name)
        cached: set[str] = set()
        calls, misses, broken, configured = 0, [], 0, False
        for commit in commits:
            fields = git(root, "diff", "--name-status", "--no-renames", "-z", "HEAD", commit)
            changes = [pair for pair in zip(fields[::2], fields[1::2], strict=True) if BUILT_FROM.search(pair[1])]
            git(root, "checkout", "--quiet", "--force", commit)
            if cached and not changes:
                continue
            if not configured or any(how != "M" or path.endswith((".txt", ".cmake")) for how, path in changes):
                shutil.rmtree(root / "build", ignore_errors=True)
                configured = not subprocess.run(options.command, cwd=root, capture_output=True).returncode
            if not configured:
                broken += 1
                continue
            wanted = keys(root, toolchains, facts)
            if cached:  # The first build is not counted.
                calls += len(wanted)
                misses.append(len(set(wanted) - cached))
            cached.update(wanted)
    print(f"{len(misses)} of {len(commits) - 1} commits are counted; {broken} could not be configured")
    if not calls:
        sys.exit("these commits compile no kernel with bisheng or ccec")
    print(f"{sum(misses):,} of {calls:,} compiles left, {1 - sum(misses) / calls:.1%} saved")
    print(f"for one commit: median {sorted(misses)[len(misses) // 2]}, most {max(misses)}")


if __name__ == "__main__":
    main()
