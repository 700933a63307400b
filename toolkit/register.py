"""The core's own commands and target types, offered through the hooks that every plugin has."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from toolkit.commands import Command
from toolkit.hookspecs import hookimpl

if TYPE_CHECKING:
    from pathlib import Path

    from toolkit import Action, Build, Chip, Op, Target, Workspace
    from toolkit.repo import OpFolder

TK_TRACKS_READS = True

_COMMANDS = (
    ("init", "write pants.toml and BUILD files from what is here", "tk init && tk build"),
    ("build", "build targets, in parallel and from the cache", "tk build ln_mul --chip A2,A3"),
    ("test", "run tests: all, some, or those that a change affects", "tk test --changed --dry-run"),
    ("codegen", "run a code generator", "tk codegen cmake -o RecOps.cmake"),
    ("list", "list targets and ops", "tk list ops::"),
    ("deps", "show what targets depend on, or what depends on them", "tk deps --dependents common:headers"),
    ("why", "say what has changed since the last build", "tk why ln_mul"),
    ("log", "show an action's last log", "tk log ln_mul --chip A2"),
    ("chips", "show the chip table", "tk chips 910b"),
    ("plugins", "list plugins, or start a new one", "tk plugins\ntk plugins new lint"),
    ("cache", "show the cache's size, or prune it", "tk cache prune --max-size 2GiB"),
    ("clean", "remove what tk built in this workspace", "tk clean"),
    ("doctor", "say what is here, what is missing and what to run", "tk doctor"),
    ("completion", "print the completion script of a shell", "source <(tk completion bash)"),
    ("pants", "answer the Pants backend, which `tk init --pants` installs", "tk pants schema --json"),
)


@hookimpl
def tk_commands() -> Iterator[Command]:
    for name, summary, example in _COMMANDS:
        yield Command.from_module(name, summary, f"toolkit.cli.commands.{name}", example=example)


@hookimpl
def tk_target_types() -> list[type[Target]]:
    from toolkit.goals.kernels import FusedKernel
    from toolkit.goals.steps import BuildStep, Files

    return [Files, BuildStep, FusedKernel]


@hookimpl
def tk_repository_kinds() -> list[Path]:
    from pathlib import Path

    # The most particular marks come first.
    names = ("vllm", "cv", "transformer", "math", "nn", "blas", "msopgen", "ops")
    return [Path(__file__).parent / "repo" / "kinds" / f"{name}.toml" for name in names]


@hookimpl
def tk_ops(workspace: Workspace) -> Iterator[Op]:
    from functools import partial

    from toolkit.workspace.ops import Op

    if repository := workspace.repository:

        def dependencies(op: OpFolder) -> list[str]:
            return [other.id for other in repository.dependencies(op)]

        for op in (*repository.by_id.values(), *repository.examples):
            chips, needs = repository.chips_of(op), partial(dependencies, op)
            yield Op(op.name, op.tree, op.directory, chips, (), needs, aliases=op.types, is_library=op.is_library)


@hookimpl
def tk_affected_ops(workspace: Workspace, changed: Sequence[str]) -> dict[str, list[str]] | None:
    return workspace.repository.reached(changed).chains if workspace.repository else None


@hookimpl
def tk_build(build: Build, target: Target, chip: Chip | None) -> Iterator[Action]:
    from toolkit.goals import kernels, steps

    if isinstance(target, steps.BuildStep):
        yield steps.plan_step(build, target, chip)
    elif isinstance(target, kernels.FusedKernel) and chip:
        yield kernels.plan_kernel(build, target, chip)
