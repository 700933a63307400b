"""Give an op's build the files that it reads above the workspace, such as the git root's `third_party/`."""

from __future__ import annotations

import os
import posixpath
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from cmake_gen.run_sh.packaged import packaged_text
from toolkit import Action

if TYPE_CHECKING:
    from toolkit import Workspace

_COPY = ".tk-above"


def levels_up(globs: Sequence[str]) -> int:
    return max((glob.split("/").count("..") for glob in globs), default=0)


def with_outside_files(workspace: Workspace, action: Action, globs: Sequence[str]) -> Iterator[Action]:
    """An action that copies what `globs` match, and `action` run in a tree that has them at their true places.

    The files pass through the cache, so the op's key has their content and a build farm receives them.
    """
    root = workspace.root
    top = Path(os.path.normpath(root / ("../" * levels_up(globs))))
    from_top = [os.path.relpath(root / glob, top) for glob in globs]
    files = [file for file in workspace.files.glob(from_top, str(top)) if not file.startswith(f"{root}/")]
    files = [file for file in files if os.path.exists(file)]
    if not files:
        yield action
        return

    def copy(work: Path) -> None:
        for file in files:
            place = work / _COPY / os.path.relpath(file, top)
            place.parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if os.path.isdir(file) else shutil.copy)(file, place)

    signatures = {os.path.relpath(file, root): workspace.files.signature(file) for file in files}
    fetch = Action(
        name=f"copy for {action.name}",
        labels={**action.labels, "kind": "copy"},
        argv=("copy",),
        function=copy,
        toolchain={path: str(signature) for path, signature in signatures.items()},
        outputs=(_COPY,),
        listed=False,
        cacheable=None not in signatures.values() and not any(map(os.path.isdir, files)),
    )
    yield fetch
    places = (posixpath.relpath(".", action.cwd or "."), str(root.relative_to(top)), action.cwd)
    argv = ("bash", "-c", packaged_text("scripts/nest.sh"), "nest", *places, *action.argv)
    yield replace(action, argv=argv, needs=(*action.needs, (fetch.name, "")))
