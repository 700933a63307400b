"""The kinds that plugins offer, and the search for a workspace's build tree."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import tomli

from toolkit.errors import TkError, did_you_mean, located
from toolkit.locations import CONFIG_FILE
from toolkit.repo.kind import RepositoryKind
from toolkit.text import read_text
from toolkit.workspace.files import WorkspaceFiles, join
from toolkit.workspace.records import make_record, overlay
from toolkit.workspace.settings import load_settings

_DEEPEST_TREE = 4
_NOT_SEARCHED = frozenset({"build", "build_out", "docs", "examples", "test", "tests", "third_party"})
_USUAL_KIND = "nn"


class Kinds(Mapping[str, RepositoryKind]):
    """`workspace.kinds`, in the order in which they are tried."""

    def __init__(self, files: Iterable[Path]) -> None:
        self.files: dict[str, Path] = {}
        for file in files:
            if self.files.setdefault(file.stem, file) != file:
                raise TkError(f"{self.files[file.stem]} and {file} both define the kind {file.stem!r}; rename one")
        self._tables: dict[str, dict[str, Any]] = {}
        self._kinds = {}
        for name, file in self.files.items():
            table = self._table(name, ())
            with located(str(file)):
                self._kinds[name] = make_record(RepositoryKind, table, name=name)

    def __getitem__(self, name: str) -> RepositoryKind:
        return self._kinds[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._kinds)

    def __len__(self) -> int:
        return len(self._kinds)

    def of(self, folder: str | os.PathLike[str], files: WorkspaceFiles | None = None) -> RepositoryKind | None:
        """The kind of the build tree in `folder`, which is absolute unless it is from the root of `files`."""
        files, inside = (files, os.fspath(folder)) if files else (_files_of(folder), "")
        return next((kind for kind in self.values() if kind.is_at(files, inside)), None)

    def is_workspace(self, folder: Path) -> bool:
        """Only the top of a git checkout is searched: else one copy of ops-nn in ~ would make all of ~ a workspace."""
        files = _files_of(folder)
        if self.of("", files) or self._find(files, search=(folder / ".git").exists()):
            return True
        below = files.listing("").folders if folder == Path.cwd() else ()
        return any(kind.is_at(files, name) for kind in self.values() if kind.one_op for name in below)

    def find(
        self, files: WorkspaceFiles, overrides: Mapping[str, Any], declared: Callable[[], Collection[str]]
    ) -> tuple[str, RepositoryKind] | None:
        """The folder and the kind of a workspace's build tree, with `[tk.repository]` applied.

        `declared` gives the folders with BUILD files, which are not searched.
        """
        overrides = dict(overrides)
        name = overrides.pop("kind", "")
        name = os.environ.get("TK_REPOSITORY_KIND") or name
        if name and not (isinstance(name, str) and name in self):
            raise TkError(f"{CONFIG_FILE}: there is no kind of repository {name!r}; {did_you_mean(str(name), self)}")
        own = load_settings(RepositoryKind, overrides, "tk.repository")
        if own.folder:
            if not files.exists(own.folder):
                raise TkError(f"{CONFIG_FILE}: [tk.repository] folder is {own.folder!r}, which does not exist")
            folder, kind = own.folder, self.of(own.folder, files)
        else:
            folder, kind = self._find(files, search=True, skipped=declared) or ("", None)
        if not (kind or name or overrides or own != RepositoryKind()):
            return None
        name = name or (kind.name if kind else _USUAL_KIND)
        kind = load_settings(RepositoryKind, self._tables[name] | overrides, "tk.repository")
        return folder, replace(kind, name=name)

    def _find(
        self, files: WorkspaceFiles, *, search: bool, skipped: Callable[[], Collection[str]] = tuple
    ) -> tuple[str, RepositoryKind] | None:
        """The nearest build tree decides. If that is a project of one op, this is a folder of projects."""
        usual = filter(files.exists, sorted({kind.folder for kind in self.values()} - {""}))
        for folder in chain([""], usual, self._with_scripts(files, skipped) if search else ()):
            if kind := self.of(folder, files):
                return None if kind.one_op else (folder, kind)
        return None

    def _with_scripts(self, files: WorkspaceFiles, skipped: Callable[[], Collection[str]]) -> Iterator[str]:
        """The subfolders that hold a build script, the nearest first. Other checkouts and workspaces are left out."""
        scripts = {kind.script for kind in self.values()}
        pending, left_out = [""], skipped()
        for folder in pending:
            names = files.names(folder) if os.access(f"{files.root}/{folder}", os.R_OK | os.X_OK) else None
            if names is None or (folder and not {".git", ".git/", CONFIG_FILE, "pyvenv.cfg"}.isdisjoint(names)):
                continue
            if folder and not scripts.isdisjoint(names):
                yield folder
            if folder.count("/") + 1 < _DEEPEST_TREE:
                below = (join(folder, name) for name in files.listing(folder).folders if name not in _NOT_SEARCHED)
                pending += [path for path in below if path not in left_out]

    def _table(self, name: str, heirs: tuple[str, ...]) -> dict[str, Any]:
        """With all that it inherits through `extends`, which is everything but the marks."""
        if name not in self._tables:
            file = self.files[name]
            try:
                table = tomli.loads(read_text(file, limit=1 << 20))
            except (ValueError, RecursionError) as error:
                raise TkError(f"{file}: not valid TOML: {error}") from None
            if (base := table.pop("extends", None)) is not None:
                if base in (name, *heirs):
                    raise TkError(f"{file}: it extends {base!r}, and so itself; remove one `extends`")
                if not (isinstance(base, str) and base in self.files):
                    raise TkError(
                        f"{file}: it extends the unknown kind {base!r}; {did_you_mean(str(base), self.files)}"
                    )
                table = overlay(self._table(base, (name, *heirs)) | {"marks": []}, table)
            self._tables[name] = table
        return self._tables[name]


def _files_of(folder: str | os.PathLike[str]) -> WorkspaceFiles:
    return WorkspaceFiles(os.fspath(folder), (".*/",))
