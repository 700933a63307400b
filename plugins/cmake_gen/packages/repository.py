"""A repository whose `build.sh --pkg` makes one package of many ops."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from cmake_gen.checkout.family import Family
from cmake_gen.checkout.op_folders import OpFolder, op_folders
from cmake_gen.checkout.source_tree import COMPILED, CPP, THIRD_PARTY, SourceTree, op_folder_of
from toolkit import Op, cmake_calls, load_state, save_state

if TYPE_CHECKING:
    from toolkit import Chip, Workspace

EVERY_OP = ""


class Repository:
    def __init__(self, workspace: Workspace, folder: str, family: Family) -> None:
        self.workspace = workspace
        self.folder = folder
        self.family = family
        self.sources = SourceTree(workspace.files, folder)
        self.example_sources = SourceTree(workspace.files, posixpath.join(folder, "examples"))

    @cached_property
    def ops(self) -> dict[str, OpFolder]:
        """By directory."""
        return {op.directory: op for op in op_folders(self.sources) if op.directory != self.folder}

    @cached_property
    def examples(self) -> list[OpFolder]:
        """Such as the `add_example` of upstream's tutorials. build.sh builds one only if `--ops` names it."""
        return [op for op in op_folders(self.example_sources) if op.types]

    def chips_of(self, op: OpFolder) -> tuple[str, ...]:
        named = {chip.name for chip in map(self.workspace.chips.find, op.socs) if chip}
        return tuple(chip.name for chip in self.workspace.chips if chip.name in named)

    def unlisted_ops(self, listed: Sequence[Op]) -> Iterator[Op]:
        """For the registry. Another plugin may have discovered the ops already, and then knows more about them."""
        known = any(op.directory and not op.address and op.directory.startswith(self.sources.prefix) for op in listed)
        seen = {(op.tree, op.name) for op in listed if op.directory}
        for op in self.examples if known else (*self.ops.values(), *self.examples):
            if not op.is_library and (op.tree, op.name) not in seen:
                seen.add((op.tree, op.name))
                yield Op(op.name, op.tree, op.directory, self.chips_of(op), aliases=op.types)

    @property
    def default_chip(self) -> Chip:
        return self.workspace.chips.get(self._cmake_values.get("ASCEND_COMPUTE_UNIT", "ascend910b").split(";")[0])

    @property
    def vendor_suffix(self) -> str:
        """The `nn` of `custom_nn`."""
        values = self._cmake_values
        return values.get("PKG_NAME") or re.split(r"[-_]", values.get("PROJECT_NAME", ""))[-1]

    def inputs(self, ops: Sequence[OpFolder]) -> list[str]:
        """Of a package of these ops, which are of one tree."""
        paths = [path for path in self.sources.paths if ops[0].tree or not self.sources.is_experimental(path)]
        paths += self.example_sources.paths if any(op in self.examples for op in ops) else ()
        with self._saved_index():
            return list(dict.fromkeys([*paths, *self.sources.further_inputs(paths)]))

    def reached(self, changed: Sequence[str]) -> dict[str, tuple[str, ...]]:
        """For the directory of each op that a change reaches, or for EVERY_OP, the way from the changed file."""
        with self._saved_index():
            includers = self.sources.includers(changed)
        forced, third_party = self._forced_includes(), f"{self.sources.prefix}{THIRD_PARTY}/"
        reached: dict[str, tuple[str, ...]] = {}
        for start in changed:
            if not (self.sources.is_source(start) or start in includers or f"{start}/".startswith(third_party)):
                continue
            found = {}
            for path, way in _ways(start, includers).items():
                op = self._op_at(path)
                if op and not op.is_library:
                    found[op.directory] = way
                elif path.endswith(COMPILED) or posixpath.basename(path) in forced or not start.endswith(CPP):
                    found[EVERY_OP] = way  # Shared host code, CMake files and scripts.
            # A header that nothing includes may still be forced in.
            if not found and op_folder_of(start) is None:
                found[EVERY_OP] = (start,)
            if self.sources.is_experimental(start) and EVERY_OP in found:
                way = found.pop(EVERY_OP)
                found |= {op.directory: way for op in self.ops.values() if op.tree}
            reached = found | reached
        sources = filter(self.sources.is_source, changed)
        removed = {folder: (path,) for path in sources if (folder := op_folder_of(path)) and folder not in self.ops}
        return self._dependents({**removed, **reached}) | reached

    def _dependents(self, reached: Mapping[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
        """The ops whose package holds one of these folders, as their CMake files name it."""
        users = defaultdict(list)
        for op in self.ops.values():
            for name in op.needs:
                users[name].append(op)
        ways, pending = dict(reached), list(reached)
        for directory in pending:
            for op in users[posixpath.basename(directory)]:
                if op.directory not in ways and (op.tree or not self.sources.is_experimental(directory)):
                    ways[op.directory] = (*ways[directory], f"declared by {op.name}")
                    pending.append(op.directory)
        return {directory: ways[directory] for directory in pending[len(reached) :]}

    def _op_at(self, path: str) -> OpFolder | None:
        while path and path not in self.ops:
            path = posixpath.dirname(path)
        return self.ops.get(path)

    def _forced_includes(self) -> set[str]:
        files = self.workspace.files
        texts = (files.read_text(p, errors="replace") for p in files.glob(["*.txt", "cmake/*.cmake"], self.folder))
        return {posixpath.basename(path) for text in texts for path in re.findall(r"-include\s*([^\s\")]+)", text)}

    @cached_property
    def _cmake_values(self) -> dict[str, str]:
        path, files = posixpath.join(self.folder, "CMakeLists.txt"), self.workspace.files
        values: dict[str, str] = {}
        for name, arguments, _ in cmake_calls(files.read_text(path, errors="replace") if files.exists(path) else ""):
            match name, arguments:
                case "set", (variable, value, *_) if value and "$" not in value:
                    values.setdefault(variable, value)
                case "project", (value, *_):
                    values.setdefault("PROJECT_NAME", value)
        return values

    @contextmanager
    def _saved_index(self) -> Iterator[None]:
        """So that only files which have changed are scanned again."""
        path, index = self.workspace.state_dir / "package-includes", self.sources.index
        saved = load_state(path) or {}
        index.update({**saved, **index})
        yield
        if index != saved:
            save_state(path, index)


def _ways(start: str, includers: dict[str, list[str]]) -> dict[str, tuple[str, ...]]:
    """Each file that includes `start`, with the shortest way to it."""
    ways: dict[str, tuple[str, ...]] = {start: (start,)}
    pending = deque([start])
    while pending:
        path = pending.popleft()
        for other in includers.get(path, ()):
            if other not in ways:
                ways[other] = (*ways[path], other)
                pending.append(other)
    return ways
