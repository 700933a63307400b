"""Turn what the user typed (`::`, `dir::`, `dir:name`, a file, an op's name) into targets and ops."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from toolkit.errors import TkError, did_you_mean
from toolkit.workspace.graph import TargetGraph
from toolkit.workspace.ops import Op, OpRegistry
from toolkit.workspace.targets import Target


@dataclass(frozen=True)
class Selection:
    """What some specs name. `ops` holds only those named outright or lying in a named folder."""

    targets: tuple[Target, ...]
    ops: tuple[Op, ...]


@dataclass(frozen=True)
class Specs:
    """A path is tried from the current folder, then from the root; `//` forces the root."""

    root: Path
    cwd: Path
    graph: TargetGraph
    ops: OpRegistry

    def select(self, specs: Sequence[str]) -> Selection:
        found = list(map(self._select_one, specs))
        targets = {target.address: target for selection in found for target in selection.targets}
        ops = {op.id: op for selection in found for op in selection.ops}
        return Selection(tuple(targets.values()), tuple(ops.values()))

    def _select_one(self, spec: str) -> Selection:
        if spec in ("::", "//::"):
            return self._below("")
        if spec in self.ops and self.ops[spec].directory is not None:
            return self._of_op(self.ops[spec])
        path, colon, name = spec.partition(":")
        for base in [self.root] if path.startswith("//") else [self.cwd, self.root]:
            folder = os.path.relpath(base / path.removeprefix("//"), self.root)
            found = self._at("" if folder == "." else folder, colon + name)
            if found.targets or found.ops:
                return found
        same_name = [target for target in self.graph if target.name == spec]
        if len(same_name) == 1:
            return Selection((same_name[0],), ())
        if same_name:
            raise TkError(f"{spec!r} names several targets; write one of {', '.join(t.address for t in same_name)}")
        if op := self.ops.find(spec):
            return self._of_op(op)
        if owners := self._owners_below(path) if not name.strip(":") else ():
            return Selection(owners, ())
        choices = [*(op.id for op in self.ops.values() if op.directory), *(t.address for t in self.graph)]
        raise TkError(f"{spec!r} names no target or op; {did_you_mean(spec, choices)}; `tk list` shows them all")

    def _owners_below(self, path: str) -> tuple[Target, ...]:
        """For a folder with no BUILD file: the targets above it that own its files."""
        bases = [self.root] if path.startswith("//") else [self.cwd, self.root]
        folders = tuple(f"{os.path.relpath(base / path.removeprefix('//'), self.root)}/" for base in bases)
        above = (t for t in self.graph if any(folder.startswith(f"{t.folder}/".lstrip("/")) for folder in folders))
        return tuple(t for t in above if any(file.startswith(folders) for file in self.graph.sources(t)))

    def _of_op(self, op: Op) -> Selection:
        target = self.graph.get(op.address or "")
        return Selection((target,) if target else (), (op,))

    def _at(self, path: str, suffix: str) -> Selection:
        if suffix == "::":
            return self._below(path)
        if suffix in ("", ":"):
            targets = [t for t in self.graph if t.folder == path] or ([] if suffix else self.graph.owners(path))
            return Selection(tuple(targets), tuple(op for op in self.ops.values() if op.directory == path))
        targets = self.graph.named(path, suffix[1:])
        addresses = {target.address for target in targets}
        return Selection(tuple(targets), tuple(op for op in self.ops.values() if op.address in addresses))

    def _below(self, folder: str) -> Selection:
        def inside(path: str | None) -> bool:
            return path is not None and (not folder or f"{path}/".startswith(f"{folder}/"))

        return Selection(
            tuple(target for target in self.graph if inside(target.folder)),
            tuple(op for op in self.ops.values() if inside(op.directory)),
        )
