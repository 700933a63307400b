"""One compile that tk understands: all that decides its result, how to run it, and where its files go."""

from __future__ import annotations

import os
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from cmake_gen.kernel_cache.checkout import BuildSite
    from cmake_gen.kernel_cache.files import KeyedFiles
    from cmake_gen.kernel_cache.includes import IncludedFiles
    from cmake_gen.kernel_cache.toolchain import CannSnapshot

RESULT = "result"
OUT, DEPFILE, STDOUT, STDERR = "out", "depfile", "stdout", "stderr"
"""What a result's folder holds. The last three are texts, which are stored with marks in place of paths."""
PARAMETERS = "the compiler's flags or parameters"
"""The one part of the key in which the kernels of an op differ."""
DEBUG_OPTION = re.compile(r"-g(?!0$|no-|cc-).*|--coverage")
"""With it, a binary holds the checkout's path, perhaps compressed."""


class Uncacheable(Exception):
    """The real compiler runs, as if tk were not there. The message completes "not cached, as ..."."""


class Subject(NamedTuple):
    """What the summary counts a kernel under."""

    noun: str
    """`op` or `source`."""
    name: str


@dataclass(frozen=True, kw_only=True)
class Compilation(ABC):
    identity: str
    """The same in every checkout, before and after an edit."""
    subject: Subject
    chip: str = ""
    compiler: str
    cwd: str | None
    """None if any empty folder will do."""
    env: Mapping[str, str]
    checkout: BuildSite
    toolchain: CannSnapshot
    sources: IncludedFiles
    parts: Mapping[str, str]
    """The key. The cause of a miss names the part that has changed."""
    reads: Sequence[KeyedFiles]
    """The files that the key stands for, beside the toolchain's."""
    keeps_paths: bool
    """Whether the options ask for the checkout's path in the binary."""

    @abstractmethod
    def arguments(self, result: str) -> list[str]:
        """Those that make the compiler write in the folder `result`."""

    @abstractmethod
    def is_whole(self, result: Path) -> bool:
        """Whether the compiler has written its binary."""

    @abstractmethod
    def deliver(self, result: Path) -> None:
        """Put the files where the build has asked for them."""

    @abstractmethod
    def farm_files(self) -> list[str] | None:
        """The files that a worker needs beside the sources; None if the compile must stay on this machine."""

    def side_effect(self, result: Path) -> str:
        """A file that the compiler has written in `result`, and that a hit could not put back."""
        return ""


def put_file(source: Path, target: Path) -> None:
    """Never as a link, since builds edit these files in place; and never half, since make would trust it."""
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}")
    try:
        shutil.copy(source, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
