"""Time the choice of Python tests after one edit, beside Pants, and check that both choose the same files.

    python benchmarks/select_python.py [--no-pants] [--vllm-ascend CHECKOUT]

The generated repository has 500 test files and 1,500 modules in 100 packages. The edit is to a low one.
With a checkout of vllm-ascend, it times a Python edit and a kernel edit there instead, with no index and with one.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import TK, measure, median

PACKAGES, MODULES, TESTS = 100, 15, 5
MOST_CPU_SECONDS = 3
CONFIG = """\
[GLOBAL]
pants_version = "2.17.1"
backend_packages = ["pants.backend.python"]
[python]
interpreter_constraints = ["==3.11.*"]
[python-infer]
use_rust_parser = true
"""


def generate(root: Path) -> None:
    """Each file has 250 lines, and imports ten modules of its own package and of lower ones."""
    rng = random.Random(0)
    body = "".join(f'\n\ndef f{n}(x):\n    """Add."""\n    return x + len("text {n}")  # why\n' for n in range(48))
    files = {"pants.toml": CONFIG, ".gitignore": ".pants.d\n.pids\n"}
    for package in range(PACKAGES):
        folder = f"src/p{package}"
        files |= {f"{folder}/BUILD": 'python_sources()\npython_tests(name="tests")\n', f"{folder}/__init__.py": ""}
        for name in (*(f"m{n}" for n in range(MODULES)), *(f"test_{n}" for n in range(TESTS))):
            imports = (f"from p{rng.randint(0, package)} import m{rng.randrange(MODULES)}\n" for _ in range(10))
            files[f"{folder}/{name}.py"] = "".join(imports) + body
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    git = ("git", "-c", "user.name=tk", "-c", "user.email=tk@example.invalid")
    for arguments in (("init", "--quiet"), ("add", "--all"), ("commit", "--quiet", "--message=start")):
        subprocess.run([*git, *arguments], cwd=root, check=True)
    with (root / "src/p10/m0.py").open("a") as stream:
        stream.write("# edit\n")


def time_vllm_ascend(checkout: Path) -> float:
    """The most that one choice takes. tk's state goes to a new folder, so the checkout stays as it is."""
    most = 0.0
    for edit in (next(checkout.glob(glob)) for glob in ("vllm_ascend/models/*mtp.py", "csrc/moe/*/op_kernel/*.cpp")):
        with tempfile.TemporaryDirectory(prefix="tk-bench-") as folder:
            Path(folder, "list").write_text(f"{edit.relative_to(checkout)}\n")
            env = {**os.environ, "TK_CACHE_DIR": f"{folder}/cache", "TK_STATE_DIR": f"{folder}/state"}
            tk = [TK, "test", "--dry-run", f"--changed-files={folder}/list"]
            first, again = (measure(tk, checkout, env, "would run").cpu for _ in range(2))
        print(f"{edit.name}: {first:.1f} CPU s, and then {again:.1f} (at most {MOST_CPU_SECONDS})")
        most = max(most, first, again)
    return most


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--no-pants", action="store_true", help="time tk alone")
    parser.add_argument("--vllm-ascend", type=Path, metavar="CHECKOUT", help="time tk in this checkout")
    options = parser.parse_args()
    if options.vllm_ascend:
        sys.exit(time_vllm_ascend(options.vllm_ascend) > MOST_CPU_SECONDS)
    with tempfile.TemporaryDirectory(prefix="tk-bench-") as folder:
        root, env = Path(folder, "repo"), {**os.environ, "TK_CACHE_DIR": f"{folder}/cache"}
        generate(root)
        tk = [TK, "test", "--since=HEAD", "--dry-run"]
        plan = json.loads(subprocess.run([*tk, "--json"], cwd=root, env=env, capture_output=True, check=True).stdout)
        chosen = {word for argv in plan["commands"] for word in argv if word.endswith(".py")}
        ours = median(measure(tk, root, env, "would run") for _ in range(3))
        print(f"tk chose {len(chosen)} files in {ours.cpu:.1f} CPU s (at most {MOST_CPU_SECONDS}), {ours.mib:.0f} MiB")
        if not options.no_pants:
            pants = str(Path(__file__).resolve().parents[1] / "scripts/pants.sh")
            flags = ("--changed-since=HEAD", "--changed-dependents=transitive", "--filter-target-type=python_test")
            measure([pants, "--no-pantsd", "--version"], root, env)  # It installs itself.
            theirs = measure([pants, "--no-pantsd", *flags, "list", f"--list-output-file={folder}/list"], root, env)
            print(f"Pants, with no daemon: {theirs.cpu:.1f} CPU s, {theirs.mib:.0f} MiB")
            if chosen != {line.partition(":")[0] for line in Path(folder, "list").read_text().split()}:
                sys.exit("tk and Pants chose different files")
    sys.exit(ours.cpu > MOST_CPU_SECONDS)


if __name__ == "__main__":
    main()
