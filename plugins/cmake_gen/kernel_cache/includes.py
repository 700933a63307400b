"""Find the files that the compiler may read for one kernel."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from cmake_gen.kernel_cache.files import Reads
from cmake_gen.kernel_cache.opc.call import Uncacheable
from cmake_gen.kernel_cache.opc.op_script import OpScript, path_options

INCLUDE_VARIABLES = ("CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH")


class KernelSources(NamedTuple):
    digests: dict[str, str]
    """By absolute path."""
    folders: list[str]
    """The include path."""


def kernel_sources(
    script: OpScript, folder: str, env: Mapping[str, str], reads: Reads, known: tuple[str, ...] = ()
) -> KernelSources:
    """`folder` holds the op script. Folders that start with one of `known` are left out, as the key has them whole."""
    first, last = script.entry_files(folder)
    first += filter(None, [env.get("BUILD_KERNEL_SRC")])
    entries = list(filter(reads.exists, first)) or list(filter(reads.exists, last))
    if not entries:
        raise Uncacheable("tk cannot find the kernel's source file")
    named, forced = path_options(script.options(env))
    named += [path for name in INCLUDE_VARIABLES for path in env.get(name, "").split(":") if path]
    if relative := next((path for path in (*entries, *named, *forced) if not os.path.isabs(path)), None):
        raise Uncacheable(f"the path {relative} depends on the working folder")
    entries = list(map(reads.canonical, entries))
    folders = [*map(os.path.dirname, entries), *(f"{folder}/{path}" for path in script.folders), *named]
    folders = [reads.canonical(f"{path}/")[:-1] for path in folders if os.path.isdir(path)]
    folders = [path for path in dict.fromkeys(folders) if not f"{path}/".startswith(known)]
    roots = [*entries, *map(reads.canonical, filter(reads.exists, forced))]
    return KernelSources(_closure(roots, folders, reads), folders)


def _closure(roots: Sequence[str], folders: Sequence[str], reads: Reads) -> dict[str, str]:
    """`#if` is ignored, and a header counts in every folder that has it: so the order of `folders` cannot matter."""
    digests: dict[str, str] = {}
    searched: set[str] = set()
    pending = list(roots)
    while pending:
        if (path := pending.pop()) in digests:
            continue
        source, beside = reads.source(path), path.rpartition("/")[0]
        digests[path] = source.digest
        for name, form in source.includes:
            if form == "macro":
                raise Uncacheable(f"{os.path.basename(path)} includes a file through the macro {name}")
            if name[0] == "/":
                pending += map(reads.canonical, filter(reads.exists, [name]))
            elif form == "quoted" and reads.exists(f"{beside}/{name}"):
                pending.append(reads.canonical(f"{beside}/{name}"))
            elif name not in searched:
                searched.add(name)
                pending += map(reads.canonical, filter(reads.exists, (f"{folder}/{name}" for folder in folders)))
    return digests
