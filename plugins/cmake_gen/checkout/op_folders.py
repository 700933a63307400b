"""The folders that hold ops, and what their definitions and CMake files say."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from cmake_gen.checkout.source_tree import EXPERIMENTAL, SourceTree, op_folder_of
from toolkit import cmake_calls, cpp_strings


@dataclass(eq=False)
class OpFolder:
    """An op, or a library that lies where ops do."""

    sources: SourceTree
    directory: str
    paths: list[str]

    @property
    def name(self) -> str:
        return posixpath.basename(self.directory)

    @property
    def tree(self) -> str:
        return EXPERIMENTAL if self.sources.is_experimental(f"{self.directory}/") else ""

    def below(self, folder: str) -> list[str]:
        start = posixpath.join(self.directory, folder, "")
        return [path for path in self.paths if path.startswith(start)]

    @cached_property
    def types(self) -> tuple[str, ...]:
        """Such as `RmsNorm`."""
        return tuple(name for text in self._definitions for name in re.findall(r"\bOP_ADD\s*\(\s*(\w+)", text))

    @cached_property
    def socs(self) -> list[str]:
        """Some definitions hand `AddConfig` a variable, so these are all the literals that may name a SoC."""
        texts = (text for text in self._definitions if "AddConfig" in text)
        return [word for text in texts for word in cpp_strings(text) if re.fullmatch(r"(?i)(ascend|kirin|mc)\w+", word)]

    @property
    def is_library(self) -> bool:
        """Whether it only serves other ops, so that `--ops` does not take its name."""
        return not (self.types or any(map(self.below, ("op_api", "op_host/op_api", "op_kernel_aicpu"))))

    @property
    def build_files(self) -> list[str]:
        wanted = [posixpath.join(self.directory, folder, "CMakeLists.txt") for folder in ("", "op_host")]
        return [path for path in wanted if path in self.paths]

    @cached_property
    def needs(self) -> set[str]:
        """Names among which are those of its dependencies, and of the ops whose files its CMake names."""
        names: set[str] = set()
        for path in self.build_files:
            for call in cmake_calls(self.sources.files.read_text(path, errors="replace")):
                words = re.split(r"[;\s]", " ".join(call.arguments))
                if call.name in ("set", "list") or "DEPENDENCIES" in call.arguments:  # A variable may pass them on.
                    names.update(map(posixpath.basename, words))
                if not call.name.endswith("include_directories"):
                    names.update(posixpath.basename(op_folder_of(word) or "") for word in words)
        return names - {""}

    @cached_property
    def _definitions(self) -> list[str]:
        host = [path for path in self.below("op_host") if path.endswith(".cpp")]
        paths = [path for path in host if path.endswith("_def.cpp")] or host
        return [self.sources.files.read_text(path, errors="replace") for path in paths]


def op_folders(sources: SourceTree) -> list[OpFolder]:
    """Those of a repository; or the one of a msopgen project."""
    by_folder: dict[str, list[str]] = defaultdict(list)
    for path in sources.paths:
        folder = op_folder_of(path)
        by_folder[posixpath.dirname(path) if folder is None else folder].append(path)
    templates = (f"{sources.prefix}scripts/", f"{sources.prefix}common/")
    return [
        OpFolder(sources, folder, paths)
        for folder, paths in by_folder.items()
        if not f"{folder}/".startswith(templates) and any(op_folder_of(path) is not None for path in paths)
    ]
