"""What a package is built from beside its own sources: third-party code, CANN, and folders on the include path."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from cmake_gen.kernel_cache.files import digest, digest_file
from cmake_gen.kernel_cache.includes import INCLUDE_VARIABLES
from cmake_gen.kernel_cache.toolchain import cann_folders
from toolkit import load_state, save_state
from toolkit.repo import THIRD_PARTY

if TYPE_CHECKING:
    from toolkit import Workspace
    from toolkit.repo import RepositoryKind

_OVERRIDE = re.compile(r"""EXISTS\s+"?\$\{PROJECT_SOURCE_DIR\}/((?:\.\./)+\w[\w.-]*)""")


def digests(workspace: Workspace, places: Mapping[str, str]) -> dict[str, str]:
    """Of those of the named files and folders that exist."""
    files, found = workspace.files, {}
    for name, path in places.items():
        if files.exists(path):
            path = files.observe(path)
            found[name] = workspace.toolchain.digest(path) if os.path.isdir(path) else digest_file(path)
    return found


def shell_places(workspace: Workspace) -> dict[str, str]:
    """What this shell's variables name."""
    home = workspace.toolchain.cann().home
    places = {f"{name} in CANN": path for name, path in cann_folders(home).items()} if home else {}
    for name in (*INCLUDE_VARIABLES, "BASH_ENV"):
        paths = filter(os.path.isabs, os.path.expandvars(workspace.getenv(name) or "").split(":"))
        places |= {f"entry {number} of ${name}": path for number, path in enumerate(paths, 1)}
    return places


@dataclass(frozen=True)
class ThirdParty:
    """`third_party/`, which git ignores and build.sh downloads into, and the folders that take its place."""

    workspace: Workspace
    folder: str
    """That of build.sh."""
    kind: RepositoryKind
    arguments: Sequence[str]

    def places(self) -> dict[str, str]:
        given = [word.partition("=")[2] for word in self.arguments if word.startswith("--cann_3rd_lib_path=")]
        top = os.path.join(self.workspace.root, self.folder)
        siblings = {*self.kind.neighbours, *(path for text in self._scripts for path in _OVERRIDE.findall(text))}
        places = {path: os.path.realpath(os.path.join(top, path)) for path in sorted(siblings)}
        for home in (THIRD_PARTY, *given[-1:]):
            path = os.path.normpath(os.path.join(top, home))
            listed = path.removeprefix(f"{self.workspace.root}/")
            names = [name for kind in self.workspace.files.listing(listed) for name in kind]
            places |= {posixpath.join(home, name): f"{path}/{name}" for name in names}
        return places

    def without_downloads(self, found: Mapping[str, str]) -> dict[str, str]:
        """What these same scripts once downloaded counts as missing, since they would download it again."""
        downloads = load_state(self._record) or ()
        return {name: value for name, value in found.items() if (name, value) not in downloads}

    def note_downloads(self, found: Mapping[str, str]) -> None:
        if found:
            save_state(self._record, {*(load_state(self._record) or ()), *found.items()})

    @property
    def _record(self) -> Path:
        return self.workspace.cache_dir / "kernels" / f"downloads-{digest(self._scripts)}"

    @cached_property
    def _scripts(self) -> list[str]:
        """They pin the versions."""
        paths = self.workspace.files.glob([self.kind.script, "CMakeLists.txt", "cmake/**/*.cmake"], self.folder)
        return [self.workspace.files.read_text(path, errors="replace") for path in paths]
