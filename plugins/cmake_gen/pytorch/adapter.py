"""The adapter's sources, and the repository's headers that each includes."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from cmake_gen.run_sh.project import Project
from cmake_gen.run_sh.targets import AscendAdapter
from toolkit import Include, cpp_includes

if TYPE_CHECKING:
    from toolkit import Target, Workspace

_HEADERS = ("**/*.h", "**/*.hpp", "**/*.inc")


class Adapters:
    """Use it as `workspace.shared(Adapters)`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._includes: dict[str, list[Include]] = {}

    def sources(self, adapters: Iterable[AscendAdapter]) -> dict[str, AscendAdapter]:
        """In link order, each with the first adapter that lists it."""
        ordered: dict[str, AscendAdapter] = {}
        for adapter in adapters:
            own = set(self._workspace.targets.sources(adapter))
            for pattern in adapter.sources:
                for path in self._workspace.files.glob([pattern], adapter.folder):
                    if path in own:
                        ordered.setdefault(path, adapter)
        return ordered

    def include_folders(self, adapter: AscendAdapter) -> Sequence[str]:
        return adapter.includes or self._workspace.shared(Project).layout.adapter_includes

    def header_globs(self, adapter: Target) -> list[str]:
        """Every place at which one of its headers may be: adding or deleting a file there is a change too."""
        assert isinstance(adapter, AscendAdapter)
        folders = self.include_folders(adapter)
        places = {path for source in self.sources([adapter]) for path in self.places(source, folders)}
        return sorted(places.difference(self.sources([adapter])))

    def files(self, source: str, folders: Sequence[str]) -> list[str]:
        """`source`, and all that it may include in the workspace, with `folders` as the include path."""
        return [path for path, exists in self.places(source, folders).items() if exists]

    def places(self, source: str, folders: Sequence[str]) -> dict[str, bool]:
        files, places, pending = self._workspace.files, {source: True}, [source]
        for path in pending:
            if path not in self._includes:
                self._includes[path] = cpp_includes(files.read_text(path, errors="replace"))
            for name, form in self._includes[path]:
                bases = folders if form == "angled" else (posixpath.dirname(path), *folders)
                if form == "macro":  # Only a preprocessor knows the file.
                    found = [file for base in bases for file in files.glob(_HEADERS, "" if base == "." else base)]
                else:
                    found = [posixpath.normpath(posixpath.join(base, name)) for base in bases]
                for place in found:
                    if place not in places and not place.startswith(("/", "../")):
                        places[place] = os.path.isfile(files.observe(place))
                        if places[place]:
                            pending.append(place)
        return places
