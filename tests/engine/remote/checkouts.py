"""Small workspaces, and ways to compare what they built."""

import os
import shutil
import time
from collections import Counter

from toolkit.testing import Repo

STEPS = {
    "k/in.txt": "source\n",
    "k/BUILD": """
        build_step(
            name="kernel",
            command='''
                mkdir -p "pkg/算子 a" pkg/hollow
                cat in.txt > "pkg/算子 a/$TK_CHIP.o"
                printf '#!/bin/sh\\\\necho ran\\\\n' > pkg/tool && chmod +x pkg/tool
                ln -s "算子 a" pkg/link
                ln -s tool pkg/shortcut
                : > empty
                head -c 1500000 /dev/zero | cat in.txt - > large
            ''',
            sources=["in.txt"],
            outputs=["pkg", "empty", "large"],
            chips=["A2", "A3"],
        )
        build_step(
            name="bundle",
            command="(pkg/shortcut; cat pkg/link/*.o; wc -c < large) > out/bundle.txt",
            dependencies=[":kernel"],
            outputs=["out/bundle.txt"],
            chips=["A2", "A3"],
        )
    """,
}


def one_step(repo, command="echo made > out", **fields):
    more = "".join(f", {name}={value!r}" for name, value in {"outputs": ["out"], **fields}.items())
    repo.write({"BUILD": f"build_step(name='step', command={command!r}{more})\n"})


def many_steps(repo, count):
    steps = f"for n in range({count}): build_step(name=f's{{n}}', command=f'echo {{n}} > o', outputs=['o'])\n"
    repo.append("BUILD", steps)


def on(server):
    return ("--remote", server.url, "--remote-exec")


def clone(repo):
    """The same sources on another machine: at another path, with nothing built and an empty cache."""
    number = len(list(repo.root.parent.glob("clone*")))
    home = repo.root.parent / f"clone{number}"
    shutil.copytree(repo.root, home / "repo", symlinks=True, ignore=shutil.ignore_patterns("dist", ".tk"))
    other = Repo(home / "repo", home / "cache")
    other.env = {**repo.env, "TK_CACHE_DIR": str(other.cache)}
    return other


def sources(outcome, key="actions"):
    return Counter(entry.get("source", entry["status"]) for entry in outcome.json[key])


def warnings(outcome):
    return [line for line in outcome.stderr.splitlines() if line.startswith("warning:")]


def staged(repo):
    """All that is in dist/, with the checkout's own path taken out."""

    def describe(path):
        if path.is_symlink():
            return os.readlink(path)
        return path.is_dir() or (path.read_bytes().replace(bytes(repo.root), b""), path.stat().st_mode & 0o100)

    paths = (path for path in (repo.root / "dist").rglob("*") if path.name not in (".tk-outputs", ".gitignore"))
    found = {str(path.relative_to(repo.root)): describe(path) for path in paths}
    assert found
    return found


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
