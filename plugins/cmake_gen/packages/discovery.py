"""Find what a workspace can package. Every build asks, so until something is found this imports little."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from cmake_gen.packages.flags import PackageRequest
from cmake_gen.run_sh.layout import LAYOUTS
from cmake_gen.settings import OpBuildSettings
from toolkit import TkError, format_list, plural

if TYPE_CHECKING:
    from cmake_gen.packages.projects import MsopgenProject
    from toolkit import Action, Build, Workspace
    from toolkit.repo import Repository, RepositoryKind

_MOST_DEPTH = 6
_MOST_NAMES = 20
_MOST_FOLDERS = 5000
"""Outside a workspace, as in a home folder, the search ends after this many."""


class Packages:
    """`workspace.shared(Packages)`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._enabled = workspace.settings(OpBuildSettings).package.enabled

    @cached_property
    def repository(self) -> Repository | None:
        """The workspace's, if its script makes packages."""
        found = self._workspace.repository
        has_script = found and self._workspace.files.exists(found.prefix + found.kind.script)
        return found if found and self._enabled and has_script and found.script.makes_packages else None

    @property
    def refusal(self) -> str:
        """Why tk does not run the script of a repository that it knows; empty if there is no such one."""
        found = self._workspace.repository
        if not (found and self._enabled) or self.repository:
            return ""
        script = found.prefix + found.kind.script
        return (
            f"tk cannot see that {script} handles --pkg, --soc= and --ops= itself, so it does not run it; "
            f"use `tk wrap -- bash {script}` with your usual flags, or list its options in [tk.repository] options"
        )

    @cached_property
    def projects(self) -> list[MsopgenProject]:
        if not self._enabled or self.repository:
            return []
        files, kinds = self._workspace.files, [kind for kind in self._workspace.kinds.values() if kind.one_op]
        tops = ["", *files.listing("").folders]
        is_theirs = files.exists("pants.toml") or any(kind.is_at(files, top) for top in tops for kind in kinds)
        return self.projects_below if is_theirs else []

    @cached_property
    def projects_below(self) -> list[MsopgenProject]:
        """Even those that lie so deep that this folder needs a pants.toml to be their workspace."""
        if not (folders := dict(self._project_folders())):
            return []
        from cmake_gen.packages.projects import projects_in

        return projects_in(self._workspace, folders)

    @property
    def found(self) -> str:
        """In words; empty if there is nothing."""
        if self.repository:
            return f"{self.repository.script.path} --pkg"
        names = [project.name for project in self.projects_below]
        return f"{plural(len(names), 'msopgen project')} ({format_list(names, _MOST_NAMES)})" if names else ""

    @property
    def vendor(self) -> str:
        """The one vendor that all the ops of the repository share; empty if there is no repository."""
        if not self.repository:
            return ""
        from cmake_gen.packages.repository_plan import vendor_of

        return vendor_of(self.repository)

    def specs(self) -> list[str]:
        """They name all that can be packaged."""
        return ["::"] if self.repository else [project.name for project in self.projects]

    def affected_ops(self, changed: Sequence[str]) -> dict[str, tuple[str, ...]]:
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
        elif self.refusal and not build.selection.targets and any(op.directory for op in build.selection.ops):
            raise TkError(self.refusal)
        elif (flags := PackageRequest.of(build.options)).kinds or flags.shard or flags.arguments:
            given = "--package" if flags.kinds else "--shard" if flags.shard else "what follows `--`"
            raise TkError(f"{given} is for a build.sh that makes packages, and this workspace has none; leave it out")

    def _project_folders(self) -> Iterator[tuple[str, RepositoryKind]]:
        """Not in or below a folder that declares targets, other than the root."""
        workspace, files = self._workspace, self._workspace.files
        # RecSDK and its like keep a project as a template, and generate more as they build.
        has_templates = any(files.exists(layout.marker) for layout in LAYOUTS.values() if layout.marker)
        if not self._enabled or self.repository or has_templates:
            return
        kinds = [kind for kind in workspace.kinds.values() if kind.one_op]
        declared = {target.folder for target in workspace.targets}
        pending = [""]
        for folder in islice(pending, None if workspace.exists else _MOST_FOLDERS):
            if not (workspace.exists or os.access(workspace.root / folder, os.R_OK | os.X_OK)):
                continue
            listing = files.listing(folder)
            if folder and "pants.toml" in listing.files:
                continue
            if kind := next(
                (kind for kind in kinds if kind.script in listing.files and kind.is_at(files, folder)), None
            ):
                if folder not in declared and not workspace.targets.owners(os.path.join(folder, kind.script)):
                    yield folder, kind
            elif folder.count("/") + 1 < _MOST_DEPTH:
                below = (os.path.join(folder, name) for name in listing.folders)
                pending += [path for path in below if path not in declared]
