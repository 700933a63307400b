"""The host sources that decide an op's tiling struct.

The compiler takes that struct from the tiling library, and no include shows it. The library's own bytes would do
for a key, but change with any host edit of any op.
"""

from __future__ import annotations

import os
from collections import defaultdict
from functools import cached_property

from cmake_gen.checkout.op_folders import OpFolder, op_folders
from cmake_gen.checkout.source_tree import COMPILED, COMPUTED, CPP, SourceTree


class TilingSources:
    def __init__(self, sources: SourceTree, tree: str) -> None:
        """`tree` is the one being built: empty, or `experimental`."""
        self._sources = sources
        self._tree = tree

    def of(self, op_type: str) -> tuple[list[str], set[str]] | None:
        """The files that count, and all that were read to find them. None if tk cannot tell."""
        own = self._by_type.get(op_type)
        if not own:
            return None
        ops = list(own)
        for op in ops:
            ops += [other for name in op.needs for other in self._by_name.get(name, ()) if other not in ops]
        host = [path for op in ops for path in op.below("op_host") if "/op_api/" not in path]
        read = self._sources.closure(path for path in host if path.endswith(CPP))
        if any(COMPUTED in self._sources.names_in(path) for path in read) or any(map(self._is_folder, host)):
            return None
        counted = [path for path in read if not path.endswith(COMPILED) or "TILING_DATA_" in self._text(path)]
        build_files = [path for op in own for path in op.build_files]  # They choose among the tiling files.
        return sorted([*counted, *build_files]), {*read, *build_files}

    def _text(self, path: str) -> str:
        return self._sources.files.read_text(path, errors="replace")

    def _is_folder(self, path: str) -> bool:
        """A link to a folder is listed as a file."""
        return os.path.isdir(self._sources.files.observe(path))

    @cached_property
    def ops(self) -> list[OpFolder]:
        return [op for op in op_folders(self._sources) if op.tree in ("", self._tree)]

    @cached_property
    def _by_type(self) -> dict[str, list[OpFolder]]:
        found = defaultdict(list)
        for op in self.ops:
            for name in op.types if op.tree == self._tree else ():
                found[name].append(op)
        return found

    @cached_property
    def _by_name(self) -> dict[str, list[OpFolder]]:
        found = defaultdict(list)
        for op in self.ops:
            found[op.name].append(op)
        return found
