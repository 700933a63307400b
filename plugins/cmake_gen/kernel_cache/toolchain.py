"""The parts of CANN that decide a kernel. Its version is not enough: people patch its headers."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from cmake_gen.kernel_cache.files import FileCache, Reads, digest
from cmake_gen.kernel_cache.launcher import programs
from toolkit import Cann, load_state, save_state

TOOLS = ("asc_opc", "opc", "bisheng", "ccec", "ld.lld")
HOME_VARIABLES = ("ASCEND_HOME_PATH", "ASCEND_TOOLKIT_HOME")

_ARCH = f"{os.uname().machine}-linux"
_FOLDERS = (
    *(f"{top}/{name}" for top in (_ARCH, "compiler") for name in ("asc", "ascendc", "tikcpp", "include")),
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
    names = {os.path.realpath(f"{home}/{name}"): name for name in reversed(_FOLDERS) if os.path.isdir(f"{home}/{name}")}
    return {name: path for path, name in names.items()}


class Toolchain(NamedTuple):
    digest: str
    folders: tuple[str, ...]
    """Those that the digest covers, each with a final slash."""
    reads: Reads


def locate(compiler: str, env: Mapping[str, str], root: str) -> tuple[str, tuple[str, ...]]:
    """CANN's folder and the programs, as this call sees them: its script may have sourced another CANN."""
    home = Cann.home_in(env) or os.path.dirname(os.path.dirname(compiler))
    found = [file for name in TOOLS for file in programs(name, env.get("PATH", ""))]
    found += filter(None, [env.get("BISHENG_REAL_PATH")])
    # One in the checkout is build.sh's wrapper for ccache, which holds paths and runs a later one.
    real = (os.path.realpath(file) for file in (compiler, *found) if not file.startswith(f"{root}/"))
    return os.path.realpath(home), tuple(dict.fromkeys(real))


def describe(home: str, tools: tuple[str, ...], state: Path) -> Toolchain:
    """The folder `state` keeps the digests, so that only the first build reads all of it."""
    cache, saved = FileCache(), state / f"cann-{digest(home)}"
    cache.digests = load_state(saved) or {}
    before, reads, folders = dict(cache.digests), Reads(cache), cann_folders(home)
    files = {f"{name}/{file}": f"{path}/{file}" for name, path in folders.items() for file in _files_in(path)}
    files |= {name: f"{home}/{name}" for name in _FILES}
    digests = sorted((name, reads.digest(path)) for name, path in files.items())
    identity = digest(os.uname().machine, list(map(reads.digest, tools)), digests)
    if cache.digests != before:
        save_state(saved, cache.digests)
    return Toolchain(identity, tuple(f"{path}/" for path in folders.values()), reads)


def _files_in(top: str) -> Iterator[str]:
    """Through links, of which a CANN is full; each folder once."""
    seen = set()
    for folder, folders, names in os.walk(top, followlinks=True):
        seen.add(os.path.realpath(folder))
        folders[:] = sorted(n for n in folders if n != "__pycache__" and os.path.realpath(f"{folder}/{n}") not in seen)
        yield from (os.path.join(folder, name)[len(top) + 1 :] for name in names)
