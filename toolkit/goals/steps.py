"""The target types `files` and `build_step`."""

from __future__ import annotations

import posixpath
import re
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING

from toolkit.errors import TkError
from toolkit.workspace.targets import Target

if TYPE_CHECKING:
    from toolkit import Action, Build, Chip

_COMMAND_WORD = re.compile(r"(?:^|[;&|(`\n]|\b(?:then|do|else|exec|env)\s)\s*(?:\w+=\S*\s+)*([\w/][\w/.+-]*)")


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


@cache
def _programs(command: str) -> tuple[str, ...]:
    return tuple(word for word in _COMMAND_WORD.findall(command) if word[0] == "/" or "/" not in word)


def shell_fields(command: str) -> dict[str, tuple[str, ...]]:
    """The `argv` and `tools` of a bash command. A failure anywhere in it, even in a pipe, fails it."""
    return {"argv": ("bash", "-e", "-o", "pipefail", "-c", command), "tools": _programs(command)}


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
    # What an in-place run once left, and a wildcard now matches, could pass for this run's output.
    start = f"{step.folder}/" if step.folder else ""
    written = tuple(f"{start}{path}/" for path in outputs if path not in step.sources)
    inputs = tuple(path for path in action.inputs if not f"{path}/".startswith(written))
    return action if len(inputs) == len(action.inputs) else replace(action, inputs=inputs)
