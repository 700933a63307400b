"""Count the compiler calls that the kernel cache would have saved over the last commits of ops-nn.

Nothing is built. At each commit, the cache's own scanners key every op. What only a build can give is replaced by
all that it is generated from, so the count errs towards more compiles.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from cmake_gen.checkout.op_folders import OpFolder
from cmake_gen.checkout.source_tree import CPP, Index, SourceTree
from cmake_gen.kernel_cache.adapter import Adapter
from cmake_gen.kernel_cache.call import Uncacheable
from cmake_gen.kernel_cache.files import FileCache, Reads, digest
from cmake_gen.kernel_cache.includes import kernel_sources
from cmake_gen.kernel_cache.tiling import TilingSources
from toolkit import WorkspaceFiles

SOCS = ("ascend910b", "ascend950")
STAGED = {
    r"common/inc/op_kernel/(.*)": r"inc/\1",
    r"matmul/common/(cmct/.*)": r"common/\1",
    r"(?!experimental/)[^/]+/([^/]+)/op_kernel/(.*)": r"\1/\2",
}
"""How ops-nn's cmake/gen_ops_info.cmake lays the kernel sources out."""
GENERATOR = "scripts/util/ascendc_impl_build.py"
OPTIONS = "scripts/kernel/binary_config/ascendc_config.json"
PINS = ("cmake/third_party/opbase.cmake", "cmake/third_party/ops-tensor.cmake")
THIRD_PARTY_HEADER = re.compile(r"(^|/)(atvoss|op_kernel|blaze|tensor_api|c_api)/")


class Keyed(NamedTuple):
    digest: str
    calls: dict[str, list[str]]
    """For each SoC, a digest of each call's parameters."""
    names: set[str]
    """Of the files that it read or looked for."""
    uses_third_party: bool


class Replay:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.paths: set[str] = set()
        self.keyed: dict[str, Keyed] = {}
        self.not_keyed: dict[str, str] = {}
        self._cache = FileCache()
        self._index: Index = {}

    def advance(self, changed: Iterable[str]) -> dict[str, set[str]] | None:
        """The key of each call, by SoC; None if no source of a package has changed."""
        sources = SourceTree(WorkspaceFiles(str(self.root), ()), "", self._index)
        if not (changed := [path for path in changed if sources.is_source(path) and not sources.is_experimental(path)]):
            return None
        for path in changed:
            self._stage(path)
        sources.paths = sorted(self.paths)
        tiling, names = TilingSources(sources, ""), set(map(os.path.basename, filter(_is_cpp, changed)))
        options = {entry["name"]: entry for entry in json.loads(self._text(OPTIONS) or "[]")}
        pins, generator = re.findall(r"_TAG_ID \w+", "".join(map(self._text, PINS))), digest(self._text(GENERATOR))
        keys: dict[str, set[str]] = defaultdict(set)
        for op in tiling.ops:
            if not (op.types and op.below("op_kernel")):
                continue
            old = self.keyed.get(op.directory)
            if not old or names & old.names or any(path.startswith(f"{op.directory}/") for path in changed):
                self.keyed[op.directory] = self._key(op, tiling)
            keyed = self.keyed[op.directory]
            shared = digest(keyed.digest, generator, options.get(op.types[0]), pins * keyed.uses_third_party)
            for soc, calls in keyed.calls.items():
                keys[soc] |= {digest(shared, call, os.urandom(8) * (not keyed.digest)) for call in calls}
        return keys

    def _key(self, op: OpFolder, tiling: TilingSources) -> Keyed:
        reads, start = Reads(self._cache), len(op.directory) + len("/op_kernel/")
        entries = [path[start:] for path in op.below("op_kernel") if path.endswith(".cpp")]
        literals = defaultdict(list, ascendc_src_dir=[op.name], ascendc_src_file=entries)
        calls = {soc: self._calls(op, soc) for soc in SOCS}
        try:
            adapter = Adapter(b"", literals, ("../ascendc/common",))
            kernel = kernel_sources(adapter, f"{self.root}/build/dynamic", {}, reads).digests
            if (host := tiling.of(op.types[0])) is None:
                raise Uncacheable("its tiling struct goes by the library's bytes")
        except Uncacheable as why:
            self.not_keyed[op.name] = str(why)
            return Keyed("", calls, set(), uses_third_party=False)
        definitions = [path for path in op.below("op_host") if path.endswith(("_def.cpp", ".ini"))]
        files = {path: reads.digest(f"{self.root}/{path}") for path in (*host[0], *definitions)}
        included = (name for path in kernel for name, _ in reads.source(path).includes)
        names = set(map(os.path.basename, (*reads.seen, *host[1])))
        return Keyed(digest(sorted(kernel.items()), files), calls, names, any(map(THIRD_PARTY_HEADER.search, included)))

    def _calls(self, op: OpFolder, soc: str) -> list[str]:
        lists = (path for path in op.below(f"op_host/config/{soc}") if path.endswith("_binary.json"))
        return [digest(entry) for path in lists for entry in json.loads(self._text(path) or "{}").get("op_list", ())]

    def _stage(self, path: str) -> None:
        exists = (self.root / path).is_file()
        (self.paths.add if exists else self.paths.discard)(path)
        if match := next(filter(None, (re.fullmatch(pattern, path) for pattern in STAGED)), None):
            staged = self.root / "build/ascendc" / match.expand(STAGED[match.re.pattern])
            staged.unlink(missing_ok=True)
            if exists:
                staged.parent.mkdir(parents=True, exist_ok=True)
                staged.write_bytes((self.root / path).read_bytes())

    def _text(self, path: str) -> str:
        return (self.root / path).read_text("utf-8-sig", "replace") if path in self.paths else ""


def _is_cpp(path: str) -> bool:
    return path.endswith(CPP)


def git(root: Path, *arguments: str) -> list[str]:
    output = subprocess.run(["git", *arguments], cwd=root, check=True, stdout=subprocess.PIPE).stdout
    return list(filter(None, re.split("[\0\n]", os.fsdecode(output))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path, help="a clone of ops-nn, which is only read")
    parser.add_argument("--commits", type=int, default=200)
    options = parser.parse_args()
    first, *commits = git(options.tree, "rev-list", "--first-parent", "--reverse", f"-{options.commits + 1}", "HEAD")
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        git(root, "clone", "--quiet", "--shared", "--no-checkout", str(options.tree.resolve()), ".")
        git(root, "checkout", "--quiet", first)
        (root / "build/dynamic").mkdir(parents=True)
        replay = Replay(root)
        cached = replay.advance(git(root, "ls-files", "-z")) or {}
        calls, builds, misses = Counter[str](), 0, defaultdict(list)
        for commit in commits:
            changed = git(root, "diff", "--name-only", "--no-renames", "-z", "HEAD", commit)
            git(root, "checkout", "--quiet", commit)
            keys = replay.advance(changed)
            builds += keys is not None
            for soc, wanted in (keys or {}).items():
                calls[soc] += len(wanted)
                misses[soc].append(len(wanted - cached[soc]))
                cached[soc] |= wanted
    print(f"{len(commits)} commits, of which {builds} change a package's sources and are counted")
    print(f"{len(replay.keyed)} ops; not keyed: {replay.not_keyed or 'none'}")
    for soc, counts in misses.items():
        share, median = 1 - sum(counts) / calls[soc], sorted(counts)[len(counts) // 2]
        print(f"{soc}: {sum(counts):,} of {calls[soc]:,} calls left, {share:.1%} saved")
        print(f"  for one commit: median {median}, most {max(counts)}")


if __name__ == "__main__":
    main()
