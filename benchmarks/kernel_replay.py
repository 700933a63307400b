"""Count the kernels that tk and the repository's own gate would compile over the last commits of ops-nn.

Nothing is built. At each commit, the cache's own scanner keys every op. What only a build can give is estimated: the
op script from all that it is generated from, and the tiling library's answer from the text of the structs.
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
from itertools import product
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from ops_nn_gate import Gate

from cmake_gen.kernel_cache.checkout import BuildSite
from cmake_gen.kernel_cache.files import KeyedFiles, digest
from cmake_gen.kernel_cache.kernel import Uncacheable
from cmake_gen.kernel_cache.opc.call import OpcCall
from cmake_gen.kernel_cache.opc.kernel import op_sources
from cmake_gen.kernel_cache.opc.op_script import OpScript
from cmake_gen.kernel_cache.shards import is_in_share
from cmake_gen.kernel_cache.toolchain import CannSnapshot
from cmake_gen.packages.kernel_count import IMPL_MODES, impl_modes
from toolkit import Shard
from toolkit.sources import FileFacts

SOCS = ("ascend910b", "ascend950")
A5_VERSION, SHARDS = "Ascend950PR_9599", 8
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
NOT_BUILT = re.compile(r"(^|/)(tests|docs|examples|experimental|torch_extension|\.[^/]+)(/|$)|\.(md|png|jpg)$")
CPP = (".h", ".hpp", ".inc", ".cpp", ".cc")


class Key(NamedTuple):
    op: str
    own: str
    """Of what the repository itself gives to the call."""
    doubtful: str
    """Of the op's CMake files and the pinned third-party versions. An edit of those may not reach the kernel."""
    binary: str


Keys = dict[str, set[Key]]
"""By SoC."""


class Op(NamedTuple):
    directory: str
    types: list[str]
    paths: list[str]

    @property
    def name(self) -> str:
        return os.path.basename(self.directory)

    def below(self, folder: str) -> list[str]:
        return [path for path in self.paths if path.startswith(f"{self.directory}/{folder}/")]

    def entries(self, soc: str) -> list[str]:
        """An op with a kernel of its own for A5 keeps it in `arch35/` or in `NAME_apt.cpp`."""
        sources = [path.partition("/op_kernel/")[2] for path in self.below("op_kernel") if path.endswith(".cpp")]
        return [path for path in sources if bool(re.search("arch35/|_apt", path)) == (soc == "ascend950")] or sources


class Structs:
    """What the tiling library would answer, as far as the text of the host code shows it."""

    def __init__(self) -> None:
        self._files: dict[str, tuple[list[tuple[str, str]], list[tuple[str, str]]]] = {}
        self._bodies: dict[str, list[str]] = {}
        self._registered: dict[str, list[tuple[str, str]]] = {}

    def read(self, path: str, text: str) -> None:
        self._files.pop(path, None)
        if "TILING_DATA_" in text:
            text = re.sub(r"//.*|/\*[\s\S]*?\*/", "", text)
            bodies = []
            for name, body in re.findall(r"BEGIN_TILING_DATA_DEF\(\s*(\w+)([\s\S]*?)END_TILING_DATA_DEF", text):
                sizes = re.findall(r"_ARR\(\s*\w+\s*,\s*([A-Za-z_]\w*)", body)
                values = [
                    value for size in sizes for value in re.findall(rf"\b{size}\s*=[^;]*|define {size}\b.*", text)
                ]
                bodies.append((name, "".join("".join([body, *values]).split())))
            self._files[path] = (bodies, re.findall(r"REGISTER_TILING_DATA_CLASS\(\s*(\w+)\s*,\s*(\w+)", text))

    def link(self) -> None:
        self._bodies, self._registered = defaultdict(list), defaultdict(list)
        for bodies, pairs in self._files.values():
            for name, body in bodies:
                self._bodies[name].append(body)
            for name, struct in pairs:
                self._registered[re.sub(r"_\d+$", "", name)].append((name, struct))

    def of(self, op_type: str) -> str:
        structs = [struct for _, struct in self._registered[op_type]]
        for struct in structs:
            nested = re.findall(r"_STRUCT\((\w+)", "".join(self._bodies[struct]))
            structs += [name for name in dict.fromkeys(nested) if name not in structs]
        return digest(sorted(self._registered[op_type]), sorted({b for name in structs for b in self._bodies[name]}))


class Keyed(NamedTuple):
    digest: str
    calls: dict[str, str]
    """For each binary, a digest of its parameters."""
    names: set[str]
    """Of the files that it read or looked for."""
    uses_third_party: bool = False
    cmake: str = ""


class Counts(NamedTuple):
    """The kernels of one commit."""

    of_gate: int
    different: int
    """Of the gate's: it compiles a dependency again for each package."""
    of_tk: int
    missed_by_gate: int


class Replay:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.paths: set[str] = set()
        self.keyed: dict[tuple[str, str], Keyed] = {}
        self.not_keyed: dict[str, str] = {}
        self._facts = FileFacts()
        self._structs = Structs()
        self._types: dict[str, list[str]] = {}

    def advance(self, changed: Iterable[str]) -> Keys | None:
        """None if no source of a package has changed."""
        if not (changed := [path for path in changed if not NOT_BUILT.search(path)]):
            return None
        for path in changed:
            self._stage(path)
        self._structs.link()
        names = {os.path.basename(path) for path in changed if path.endswith(CPP)}
        options = {entry["name"]: entry for entry in json.loads(self._text(OPTIONS) or "[]")}
        pins, generator = re.findall(r"_TAG_ID \w+", "".join(map(self._text, PINS))), digest(self._text(GENERATOR))
        keys: Keys = defaultdict(set)
        for op, soc in product(self._ops(), SOCS):
            if not (op.types and op.below("op_kernel")):
                continue
            old = self.keyed.get((op.directory, soc))
            if not old or names & old.names or any(p.startswith((f"{op.directory}/", IMPL_MODES)) for p in changed):
                self.keyed[op.directory, soc] = self._key(op, soc)
            keyed = self.keyed[op.directory, soc]
            struct, doubtful = self._structs.of(op.types[0]), digest(pins * keyed.uses_third_party, keyed.cmake)
            sources = keyed.digest or os.urandom(8)  # What has no key is compiled every time.
            shared = digest(sources, struct, generator, options.get(op.types[0]))
            keys[soc] |= {Key(op.name, digest(shared, call), doubtful, name) for name, call in keyed.calls.items()}
        return keys

    def gate(self) -> Gate:
        return Gate(self.paths, self._text)

    def _ops(self) -> list[Op]:
        folders = defaultdict(list)
        for path in sorted(self.paths):
            if match := re.match(r"([^/]+/[^/]+)/op_(host|kernel)/", path):
                folders[match[1]].append(path)
        return [
            Op(folder, [name for path in paths for name in self._types.get(path, ())], paths)
            for folder, paths in folders.items()
        ]

    def _key(self, op: Op, soc: str) -> Keyed:
        reads, calls = KeyedFiles(self._facts), self._calls(op, soc)
        if not calls:
            return Keyed("", calls, set())
        literals = defaultdict(list, ascendc_src_dir=[op.name], ascendc_src_file=op.entries(soc))
        try:
            script = OpScript(b"", literals, ("../ascendc/common",))
            checkout, no_cann = BuildSite(str(self.root), f"{self.root}/build"), CannSnapshot("", (), self._facts)
            kernel = op_sources(script, f"{self.root}/build/dynamic", {}, checkout, no_cann, reads).digests
        except Uncacheable as why:
            self.not_keyed[op.name] = str(why)
            return Keyed("", calls, set())
        definitions = [path for path in op.below("op_host") if path.endswith(("_def.cpp", ".ini"))]
        files = {path: reads.digest(f"{self.root}/{path}") for path in definitions}
        included = (name for path in kernel for name, _ in reads.includes(path))
        names = set(map(os.path.basename, reads.seen))
        cmake = digest([self._text(f"{op.directory}/{part}CMakeLists.txt") for part in ("", "op_host/", "op_kernel/")])
        third_party = any(map(THIRD_PARTY_HEADER.search, included))
        return Keyed(digest(sorted(kernel.items()), files), calls, names, third_party, cmake)

    def _calls(self, op: Op, soc: str) -> dict[str, str]:
        """An op with no list of kernels gets digests in place of the names that the build would give them."""
        lists = (path for path in op.below(f"op_host/config/{soc}") if path.endswith("_binary.json"))
        entries = [entry for path in lists for entry in json.loads(self._text(path) or "{}").get("op_list", ())]
        definition = "".join(self._text(path) for path in op.below("op_host") if path.endswith("_def.cpp"))
        entries = entries or [{"bin_filename": digest(row)} for row in defined_rows(definition, soc)]
        modes = impl_modes(op.types, lambda name: [self._text(f"{op.directory}/{name}")], self._text(IMPL_MODES))
        return {f"{op.types[0]} {e.get('bin_filename')}_{mode}": digest(e, mode) for e in entries for mode in modes}

    def _stage(self, path: str) -> None:
        exists = (self.root / path).is_file()
        (self.paths.add if exists else self.paths.discard)(path)
        if path.endswith(CPP) and "/op_kernel/" not in path:
            self._structs.read(path, text := self._text(path))
            self._types[path] = re.findall(r"\bOP_ADD\(\s*(\w+)", text)
        if match := next(filter(None, (re.fullmatch(pattern, path) for pattern in STAGED)), None):
            staged = self.root / "build/ascendc" / match.expand(STAGED[match.re.pattern])
            staged.unlink(missing_ok=True)
            if exists:
                staged.parent.mkdir(parents=True, exist_ok=True)
                staged.write_bytes((self.root / path).read_bytes())

    def _text(self, path: str) -> str:
        return (self.root / path).read_text("utf-8-sig", "replace") if path in self.paths else ""


def defined_rows(definition: str, soc: str) -> set[tuple[str, ...]]:
    """The different dtypes and formats of the tensors that are not optional. The build makes a kernel for each."""
    text = re.sub(r"//.*", "", definition)
    if not (config := re.search(rf'AddConfig\(\s*"{soc}"\s*,?\s*(\w*)', text)):
        return set()
    tensors = {
        name: chain
        for owner in ("this", config[1] or "this")
        for name, chain in re.findall(rf"\b{owner}\s*(?:->|\.)\s*((?:In|Out)put\(\s*\S+?\))([^;]*)", text)
    }
    columns = []
    for chain in (chain for chain in tensors.values() if "ParamType(OPTIONAL" not in chain):
        for words in re.findall(r"\.(?:DataType|Format)\(([^)]*)", chain):
            named = re.search(rf"\b{re.escape(words.strip())}\s*=?\s*(\{{[^}}]*)", text)
            columns.append(re.findall(r"(?:DT|FORMAT)_\w+", named[1] if named and "{" not in words else words))
    return set(zip(*filter(None, columns), strict=False)) or {()}


def count(wanted: set[Key], cached: set[Key], packages: list[set[str]]) -> Counts:
    """`packages` are those of the gate. It is not blamed for a kernel whose only change is doubtful."""
    calls, built = Counter(key.op for key in wanted), set[str]().union(*packages)
    new, known = wanted - cached, {key.own for key in cached}
    missed = [key for key in new if key.op not in built and key.own not in known]
    return Counts(
        sum(calls[op] for ops in packages for op in ops), sum(calls[op] for op in built), len(new), len(missed)
    )


def shares(binaries: list[str]) -> list[int]:
    """As `tk build --shard` splits them."""
    pairs = (binary.split(" ", 1) for binary in binaries)
    calls = [OpcCall("", {"soc_version": A5_VERSION}, b"", op_type, (name,), False) for op_type, name in pairs]
    return [sum(is_in_share(call.identity, Shard(n + 1, SHARDS)) for call in calls) for n in range(SHARDS)]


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
        keys = replay.advance(git(root, "ls-files", "-z")) or {}
        cached, counts = {soc: set(keys[soc]) for soc in SOCS}, defaultdict[str, list[Counts]](list)
        for commit in commits:
            changed = git(root, "diff", "--name-only", "--no-renames", "-z", "HEAD", commit)
            git(root, "checkout", "--quiet", commit)
            keys, gate = replay.advance(changed) or keys, replay.gate()
            for soc, packages in zip(SOCS, (gate.packages_for_a2(changed), gate.packages_for_a5(changed)), strict=True):
                counts[soc].append(count(keys[soc], cached[soc], packages))
                cached[soc] |= keys[soc]
    print(f"{len(commits)} commits; not keyed: {replay.not_keyed or 'none'}")
    for soc, rows in counts.items():
        of_gate, different, of_tk, missed = zip(*rows, strict=True)
        print(f"{soc}: the gate compiles {sum(of_gate):,}, or {sum(different):,} without repeats within a commit")
        print(f"  tk compiles {sum(of_tk):,}, and at most {max(of_tk):,} for a commit")
        print(f"  the gate misses {sum(missed):,} kernels whose inputs changed, in {sum(map(bool, missed))} commits")
    sizes = shares([key.binary for key in keys[SOCS[1]]])
    print(f"the largest of {SHARDS} shares of A5's {sum(sizes):,} kernels is {max(sizes) / mean(sizes):.2f}x the mean")


if __name__ == "__main__":
    main()
