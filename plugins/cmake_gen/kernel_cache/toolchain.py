"""The parts of CANN that decide a kernel. Its version is not enough: people patch its headers."""

from __future__ import annotations

import os
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from cmake_gen.kernel_cache.files import KeyedFiles, digest
from toolkit.sources import HEADER_SUFFIXES, FileFacts

TOOLS = ("asc_opc", "opc", "bisheng", "ccec", "ld.lld")

_ARCH = f"{os.uname().machine}-linux"
_TOPS = ("x86_64-linux", "aarch64-linux", "compiler")
CANN_FOLDERS = (
    *(f"{top}/{name}" for top in _TOPS for name in ("asc", "ascendc", "tikcpp", "include")),
    "include",
    "pkg_inc/op_common",
    *(f"python/site-packages/{name}" for name in ("asc_opc_tool", "asc_op_compile_base", "opc_tool", "tbe/tikcpp")),
)
_FILES = (
    "compiler/version.info",
    f"{_ARCH}/ascend_toolkit_install.info",
    "compiler/ccec_compiler/bin/bisheng",
    "lib64/libregister.so",
    "python/site-packages/tbe/tvm/contrib/ccec.py",
)


def cann_folders(home: str) -> dict[str, str]:
    """By their names in CANN, the real paths of its kernel headers and of the compiler's Python. Many are links."""
    names = {os.path.realpath(f"{home}/{name}"): name for name in reversed(CANN_FOLDERS)}
    return {name: path for path, name in names.items() if os.path.isdir(path)}


def home_of(compiler: str) -> str:
    """The CANN that a program belongs to; empty if it lies in none."""
    folders = Path(compiler).resolve().parents
    return next((str(path) for path in folders if (path / "compiler").is_dir() and (path / "opp").is_dir()), "")


class CannSnapshot:
    """One CANN, with the programs that a compile may start."""

    def __init__(self, home: str, tools: Sequence[str], facts: FileFacts) -> None:
        self.home = home
        self.tools = tools
        self.facts = facts
        """It is kept between builds, so that only the first reads all of CANN."""
        self.reads = KeyedFiles(facts)
        self.outdated: str | None = None
        folders = cann_folders(home) if home else {}
        self.folders = tuple(folders.values())
        """Those that the digest covers."""
        self._prefixes = tuple(f"{path}/" for path in self.folders)
        files = {f"{name}/{file}": f"{path}/{file}" for name, path in folders.items() for file in _files_in(path)}
        files |= {name: f"{home}/{name}" for name in _FILES if home}
        digests = sorted((name, self.reads.digest(path)) for name, path in files.items())
        self.digest = digest(os.uname().machine, list(map(self.reads.digest, tools)), digests)
        self.included = self._included(set(files.values()))
        """The names that its headers look for on the include path, by their first parts."""

    def changed(self) -> str | None:
        """A file that is no longer as it was read. Later calls then get a new `CannSnapshot`."""
        self.outdated = self.outdated or self.reads.changed()
        return self.outdated

    def covers(self, path: str) -> bool:
        return f"{path}/".startswith(self._prefixes)

    def _included(self, files: set[str]) -> Mapping[str, set[str]]:
        names = defaultdict(set)
        for path in files:
            for name, form in self.reads.includes(path) if path.endswith(HEADER_SUFFIXES) else ():
                if form != "macro" and (form != "quoted" or os.path.normpath(f"{path}/../{name}") not in files):
                    names[name.partition("/")[0]].add(name)
        return names


class CannSnapshots:
    """Those of one build, whose scripts may source more than one CANN."""

    def __init__(self, state: Path) -> None:
        self._state = state
        self._facts: dict[str, FileFacts] = {}
        self._known: dict[tuple[str, ...], CannSnapshot] = {}
        self._lock = threading.Lock()

    def get(self, home: str, tools: Sequence[str]) -> CannSnapshot:
        home, *tools = place = (home and os.path.realpath(home), *dict.fromkeys(map(os.path.realpath, tools)))
        with self._lock:
            if home not in self._facts:
                self._facts[home] = FileFacts(f"{self._state}/cann-{digest(home)}")
            if place not in self._known or self._known[place].outdated:
                self._known[place] = CannSnapshot(home, tools, self._facts[home])
            return self._known[place]

    def save(self) -> None:
        with self._lock:
            for facts in self._facts.values():
                facts.save()


def _files_in(top: str) -> Iterator[str]:
    """Through links, of which a CANN is full; each folder once."""
    seen = set()
    for folder, folders, names in os.walk(top, followlinks=True):
        seen.add(os.path.realpath(folder))
        folders[:] = sorted(n for n in folders if n != "__pycache__" and os.path.realpath(f"{folder}/{n}") not in seen)
        yield from (os.path.join(folder, name)[len(top) + 1 :] for name in names)
