"""Find the files that the compiler may read for one kernel."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cmake_gen.kernel_cache.files import digest
from cmake_gen.kernel_cache.variables import INCLUDE_VARIABLES
from toolkit.sources import included_files

if TYPE_CHECKING:
    from cmake_gen.kernel_cache.checkout import BuildSite
    from cmake_gen.kernel_cache.files import KeyedFiles
    from cmake_gen.kernel_cache.toolchain import CannSnapshot

_PATH_OPTION = re.compile(
    r"(?:(?P<folder>-I|-isystem(?:-after)?|-cxx-isystem|-iquote|-idirafter|--include-directory(?:-after)?=?)"
    r"|--(?:include|imacros)=?|-include|-imacros)(?P<path>.*)",
    re.DOTALL,
)


class IncludedFiles(NamedTuple):
    """By absolute paths."""

    digests: dict[str, str]
    folders: list[str]
    """The include path."""
    with_paths: list[str]
    """The files that include another by the checkout's path, as generated ones do."""
    may_read_more: bool
    """After an include through a macro, or of an installed header. Only watching the compiler can show what."""


def path_options(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """The include folders, and the forced includes."""
    folders: list[str] = []
    forced: list[str] = []
    rest = (part for word in words if word not in ("-Xclang", "-Xpreprocessor") for part in _unwrapped(word))
    for word in rest:
        if match := _PATH_OPTION.fullmatch(word):
            (folders if match["folder"] else forced).append(match["path"] or next(rest, ""))
    return folders, forced


def variable_folders(env: Mapping[str, str]) -> list[str]:
    return [path or "." for name in INCLUDE_VARIABLES if env.get(name) for path in env[name].split(":")]


def find_sources(
    entries: Sequence[str],
    folders: Sequence[str],
    checkout: BuildSite,
    toolchain: CannSnapshot,
    reads: KeyedFiles,
    follows: Callable[[str], bool] = lambda _: True,
) -> IncludedFiles:
    """`#if` is ignored, and a header counts in every folder that has it: so the order of `folders` cannot matter.

    CANN's headers are left out, as the key has them whole. `follows` says whose includes are read.
    """
    real = dict.fromkeys(reads.real_folder(path) for path in folders if os.path.isdir(path))
    folders = [path for path in real if not toolchain.covers(path)]
    unfollowed, with_paths = [], []

    def includes(path: str) -> Sequence[tuple[str, str]]:
        if toolchain.covers(path):
            return ()
        if not follows(path):
            unfollowed.append(path)
            return ()
        found = reads.includes(path)
        if any(name[0] == "/" and checkout.marked(name) != name for name, _ in found):
            with_paths.append(path)
        return found

    def through_macro(path: str, name: str) -> list[str]:
        unfollowed.append(name)
        return []

    roots = list(filter(None, map(reads.locate, [*entries, *_wanted_by_cann(folders, toolchain)])))
    paths = included_files(roots, folders, includes=includes, locate=reads.locate, through_macro=through_macro)
    digests = {path: reads.digest(path) for path in paths if not toolchain.covers(path)}
    digests |= {path: digest(checkout.marked(os.fsdecode(Path(path).read_bytes()))) for path in with_paths}
    return IncludedFiles(digests, folders, with_paths, bool(unfollowed))


def _wanted_by_cann(folders: Sequence[str], toolchain: CannSnapshot) -> Iterator[str]:
    """CANN's headers search the include path too."""
    for folder in folders:
        for first in os.listdir(folder):
            yield from (f"{folder}/{name}" for name in toolchain.included.get(first, ()))


def _unwrapped(word: str) -> list[str]:
    return word.split(",")[1:] if word.startswith("-Wp,") else [word]
