"""The files in a build folder, and how to remove some of them without losing anybody's work."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from toolkit.engine.set_aside import set_aside
from toolkit.engine.signatures import signature
from toolkit.engine.trees import files_below, lineage, remove_tree
from toolkit.workspace.git import tracked_files

if TYPE_CHECKING:
    from toolkit import Workspace

OWN = ".tk-record"
"""What tk itself keeps in the folder has a name that starts so."""
_ESCAPE = re.compile(r"\\(?=[ \t#:])|\$(?=\$)")


class FolderContents:
    """The folder as it is when this is made. Names are from the folder."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        paths = (path for path in files_below(folder) if not path.startswith(OWN))
        self.signatures = {path: signature(f"{folder}/{path}") for path in paths}

    @cached_property
    def objects(self) -> dict[str, set[str] | None]:
        """CMake's objects, each with the base names of the files that it was compiled from, if its depfile says."""
        found = (path for path in self.signatures if path.endswith(".o") and "CMakeFiles/" in path)
        return {path: self._read_from(f"{path}.d") for path in found}

    def remove(
        self, names: Iterable[str], keep: Iterable[str], written: Collection[str] | None, workspace: Workspace
    ) -> None:
        """Delete what a build has `written`, which is everything if that is None. Set the rest aside.

        What `keep` names stays, and so does a file that git tracks.
        """
        if not (names := sorted(set(names))):
            return
        tracked = set() if written is None else set(tracked_files(Path(self.folder)))
        kept = tracked.union(keep)
        holds_kept = {folder for path in kept for folder in lineage(path)}
        unknown = set() if written is None else self.signatures.keys() - tracked - set(written)
        holds_unknown = {folder for path in unknown for folder in lineage(path)}
        holds_written = {folder for path in self.signatures.keys() - unknown for folder in lineage(path)}
        aside = set()
        for name in names:
            path = f"{self.folder}/{name}"
            if name not in holds_unknown and name not in holds_kept:
                remove_tree(path)
            elif name not in holds_written and name not in holds_kept:
                aside.add(path)
            elif name not in kept:
                names += (f"{name}/{child}" for child in os.listdir(path))
        if topmost := sorted(path for path in aside if aside.isdisjoint(lineage(os.path.dirname(path)))):
            why = "they may be out of date, and tk cannot show that a build wrote them; `tk clean` removes them"
            set_aside(topmost, os.path.dirname(self.folder), str(workspace.state_dir), why)

    def _read_from(self, depfile: str) -> set[str] | None:
        if depfile not in self.signatures:
            return None
        text = os.fsdecode(Path(self.folder, depfile).read_bytes())
        return {_ESCAPE.sub("", word.rpartition("/")[2]) for word in re.findall(r"(?:\\[ \t]|[^ \t\n])+", text)}
