"""The target types `files` and `build_step`."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from toolkit.engine.trees import lineage
from toolkit.errors import TkError
from toolkit.globs import matches_globs
from toolkit.goals.and_lists import with_checked_lists
from toolkit.goals.describe import program_words
from toolkit.logs import log
from toolkit.text import format_list
from toolkit.workspace.files import join
from toolkit.workspace.targets import Target

if TYPE_CHECKING:
    from toolkit import Action, Build, Chip


@dataclass(frozen=True, kw_only=True)
class Files(Target):
    """Inputs for other targets."""

    alias = "files"


@dataclass(frozen=True, kw_only=True)
class BuildStep(Target):
    """A bash command, run in a sandbox from the BUILD file's folder, once for each chip."""

    alias = "build_step"

    command: str
    outputs: tuple[str, ...]
    chips: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    cann: bool = False
    timeout: float | None = None

    def __post_init__(self) -> None:
        if not self.outputs:
            raise TkError("outputs is empty; name the files or folders that the command writes")
        if self.timeout is not None and not 0 < self.timeout < 1e9:
            raise TkError(f"timeout must be above 0, not {self.timeout}")


def shell_fields(command: str) -> dict[str, tuple[str, ...]]:
    """The `argv` and `tools` of a bash command. A failure in it fails it, even in a pipe or before `&&`."""
    argv = ("bash", "-e", "-o", "pipefail", "-c", with_checked_lists(command))
    return {"argv": argv, "tools": ("bash", *program_words(command))}


def plan_step(build: Build, step: BuildStep, chip: Chip | None) -> Action:
    outputs = tuple(dict.fromkeys(map(posixpath.normpath, step.outputs)))
    shell = shell_fields(step.command)
    action = build.action(
        step,
        chip,
        argv=shell["argv"],
        tools=(*shell["tools"], *step.tools),
        outputs=outputs,
        cann=step.cann,
        env=build.workspace.variables(step.env),
    )
    leftovers = _leftovers(build, step, action)
    return (
        replace(action, inputs=tuple(path for path in action.inputs if path not in leftovers)) if leftovers else action
    )


def _leftovers(build: Build, step: BuildStep, action: Action) -> set[str]:
    """Old outputs in the checkout that a wildcard matches. In the sandbox, they would be taken for new ones."""
    written = {join(step.folder, path) for path in action.outputs}
    starts = tuple(written)
    found = {path for path in action.inputs if path.startswith(starts) and not written.isdisjoint(lineage(path))}
    if not found:
        return found
    for target in build.workspace.targets.closure([step]):
        for pattern in (join(target.folder, pattern) for pattern in target.sources if pattern[:1] != "!"):
            if not written.isdisjoint(lineage(pattern)):  # It names the output, so this is meant.
                found -= {path for path in found if matches_globs(path, (pattern,))}
    if inside := sorted(found - written):
        log.warning(
            f"{step.location}: {action.name} does not see {format_list(inside)}, which may be an old output; "
            "if it is a source, name it or its folder in `sources`"
        )
    return found
