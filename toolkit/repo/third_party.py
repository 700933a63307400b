"""`third_party/`, which git ignores and build.sh downloads into, and the folders that take its place."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from toolkit.engine.facts import FileFacts
from toolkit.repo.source_tree import THIRD_PARTY
from toolkit.secret_values import fingerprint
from toolkit.state import load_state, save_state

if TYPE_CHECKING:
    from toolkit import WorkspaceFiles
    from toolkit.repo.repository import Repository

_OVERRIDE = re.compile(r"""EXISTS\s+"?\$\{PROJECT_SOURCE_DIR\}/((?:\.\./)+\w[\w.-]*)""")


class ThirdParty:
    """The key holds these folders whole. Observing would miss a later edit of what a run has downloaded itself."""

    FLAG = "--cann_3rd_lib_path"

    def __init__(self, repository: Repository, arguments: Sequence[str]) -> None:
        """`arguments` are the script's, and may name another folder with FLAG."""
        workspace, kind = repository.workspace, repository.kind
        paths = workspace.files.glob([kind.script, "CMakeLists.txt", "cmake/**/*.cmake"], repository.folder)
        scripts = [workspace.files.read_text(path, errors="replace") for path in paths]  # They pin the versions.
        top = workspace.root / repository.folder
        given = [word.partition("=")[2] for word in arguments if word.startswith(f"{self.FLAG}=")]
        neighbours = sorted({*kind.neighbours, *(path for text in scripts for path in _OVERRIDE.findall(text))})
        self._homes = {name: os.path.normpath(top / name) for name in (THIRD_PARTY, *given[-1:])}
        self._neighbours = {name: os.path.realpath(top / name) for name in neighbours}
        self._record = workspace.cache_dir / "kernels" / f"downloads-{fingerprint(scripts)}"
        self._facts = FileFacts(workspace.state_dir / "third-party")
        self._before = self._digests(workspace.files)
        self.folders = (*self._homes.values(), *self._neighbours.values())

    @property
    def key(self) -> dict[str, str]:
        """What these same scripts once downloaded counts as missing, since they would download it again."""
        downloads = load_state(self._record) or ()
        found = {name: value for name, value in self._before.items() if (name, value) not in downloads}
        return {name: "given" for name in self._homes if name != THIRD_PARTY} | found

    def changes(self, files: WorkspaceFiles) -> set[str]:
        """After a run, with a new view of the files. What is new in `third_party/` is noted as a download."""
        after = self._digests(files)
        if downloads := {(name, after.pop(name)) for name in after.keys() - {*self._before, *self._neighbours}}:
            save_state(self._record, {*(load_state(self._record) or ()), *downloads})
        return {name for name, _ in self._before.items() ^ after.items()}

    def _digests(self, files: WorkspaceFiles) -> dict[str, str]:
        places = dict(self._neighbours)
        for home, folder in self._homes.items():
            names = (name.rstrip("/") for name in files.names(folder.removeprefix(f"{files.root}/")) if name != ".git/")
            places |= {posixpath.join(home, name): f"{folder}/{name}" for name in names}
        found = {}
        for name, place in places.items():
            if files.exists(place):
                top = os.path.realpath(files.observe(place))
                paths = files.contents(top) if os.path.isdir(top) else [("", top)]
                contents = [(shown, self._facts.digest(files.observe(path))) for shown, path in paths]
                found[name] = fingerprint(contents)
        self._facts.save()
        return found
