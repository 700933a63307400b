"""Find what a workspace can package. Every build asks, so until something is found this imports little."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from cmake_gen.checkout.family import BUILD_SCRIPT, MSOPGEN, family_of, repository_in
from cmake_gen.run_sh.layout import LAYOUTS
from cmake_gen.settings import Settings

if TYPE_CHECKING:
    from cmake_gen.packages.projects import MsopgenProject
    from cmake_gen.packages.repository import Repository
    from toolkit import Action, Build, Workspace

_MOST_DEPTH = 6


def is_workspace(folder: Path) -> bool:
    """A folder of projects counts only as the current one: else one project in ~ would make all of ~ a workspace."""
    return bool(repository_in(str(folder)) or family_of(str(folder)) or (folder == Path.cwd() and _has_project(folder)))


def _has_project(folder: Path) -> bool:
    return any(family_of(str(script.parent)) is MSOPGEN for script in folder.glob(f"*/{BUILD_SCRIPT}"))


class Packages:
    """`workspace.shared(Packages)`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._enabled = workspace.settings(Settings).package.enabled

    @cached_property
    def repository(self) -> Repository | None:
        if not (found := self._enabled and repository_in("", self._workspace.files.exists)):
            return None
        from cmake_gen.packages.repository import Repository

        return Repository(self._workspace, *found)

    @cached_property
    def projects(self) -> list[MsopgenProject]:
        if not (folders := list(self._project_folders())):
            return []
        from cmake_gen.packages.projects import projects_in

        return projects_in(self._workspace, folders)

    def specs(self) -> list[str]:
        """They name all that can be packaged."""
        return ["::"] if self.repository else [project.name for project in self.projects]

    def affected_ops(self, changed: Sequence[str]) -> dict[str, tuple[str, ...]]:
        if self.repository:
            ways = self.repository.reached(changed).items()
            return {op.id: way for directory, way in ways if directory and (op := self._workspace.ops.at(directory))}
        if self.projects:
            from cmake_gen.packages.projects import affected

            return affected(self.projects, changed)
        return {}

    def plan(self, build: Build) -> Iterator[Action]:
        if self.repository:
            from cmake_gen.packages.repository_plan import plan_repository

            yield from plan_repository(build, self.repository)
        elif self.projects:
            from cmake_gen.packages.projects import plan_projects

            yield from plan_projects(build, self.projects)

    def _project_folders(self) -> Iterator[str]:
        """Not in or below a folder that declares targets, other than the root."""
        workspace, files = self._workspace, self._workspace.files
        if not self._enabled or repository_in("", files.exists):
            return
        # RecSDK and its like keep a project as a template, and generate more as they build.
        if any(files.exists(mark) for layout in LAYOUTS.values() for mark in filter(None, [layout.marker])):
            return
        if not (files.exists("pants.toml") or family_of("", files.exists) or _has_project(workspace.root)):
            return
        declared = {target.folder for target in workspace.targets}
        pending = [""]
        for folder in pending:
            listing = files.listing(folder)
            if folder and "pants.toml" in listing.files:
                continue
            if BUILD_SCRIPT in listing.files and family_of(folder, files.exists) is MSOPGEN:
                if folder not in declared and not workspace.targets.owners(os.path.join(folder, BUILD_SCRIPT)):
                    yield folder
            elif folder.count("/") + 1 < _MOST_DEPTH:
                below = (os.path.join(folder, name) for name in listing.folders)
                pending += [path for path in below if path not in declared]
