"""The adapter's sources, and the repository's headers that each includes."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from cmake_gen.run_sh.project import Project
from cmake_gen.run_sh.targets import AscendAdapter, adapter_sources
from toolkit.sources import included_files

if TYPE_CHECKING:
    from toolkit import Target, Workspace

_HEADERS = ("**/*.h", "**/*.hpp", "**/*.inc")


class Adapters:
    """Use it as `workspace.shared(Adapters)`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def include_folders(self, adapter: AscendAdapter) -> Sequence[str]:
        return adapter.includes or self._workspace.shared(Project).layout.adapter_includes

    def header_globs(self, adapter: Target) -> list[str]:
        """Every place at which one of its headers may be: adding or deleting a file there is a change too."""
        assert isinstance(adapter, AscendAdapter)
        folders, sources = self.include_folders(adapter), adapter_sources(self._workspace, [adapter])
        return sorted({path for source in sources for path in self.places(source, folders)}.difference(sources))

    def files(self, source: str, folders: Sequence[str]) -> list[str]:
        """`source`, and all that it may include in the workspace, with `folders` as the include path."""
        return [path for path, exists in self.places(source, folders).items() if exists]

    def places(self, source: str, folders: Sequence[str]) -> dict[str, bool]:
        """Each path at which the compiler may look, and whether a file is there."""
        files, places = self._workspace.files, {source: True}

        def locate(path: str) -> str | None:
            if (place := posixpath.normpath(path)).startswith(("/", "../")):
                return None
            places[place] = os.path.isfile(files.observe(place))
            return place if places[place] else None

        def any_header(includer: str, macro: str) -> Iterator[str]:
            bases = ("" if base == "." else base for base in (posixpath.dirname(includer), *folders))
            return filter(locate, (header for base in bases for header in files.glob(_HEADERS, base)))

        included_files([source], folders, self._includes, locate, any_header)
        return places

    def _includes(self, path: str) -> list[tuple[str, str]]:
        self._workspace.files.observe(path)  # The index looks only once, but each target's plan depends on the file.
        return self._workspace.index.includes(path)
