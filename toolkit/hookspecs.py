"""Every hook that a plugin can implement.

An implementation is a function of the same name, marked `@hookimpl`, that takes any of the arguments.
The core is asked first, then installed plugins by name, then the repository's own. A hook that returns
an iterable may be a generator, or return None. Three module attributes go with the hooks:

`TK_API = 1`
    The API version that the plugin was written for.
`TK_TRACKS_READS = True`
    A promise that, in a build, its hooks read files only through `workspace.files` and variables only
    through `workspace.getenv`. If every plugin with a hook that a build calls promises, a build asks them
    only about what may be stale, and one with nothing to do calls none of them.
`TK_HOOKSPECS = module`
    Hooks of its own, marked `@hookspec`, which it calls through `workspace.plugins`. Others implement them
    with `@hookimpl(optionalhook=True)`, so that they still load when it is disabled.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeVar

import pluggy

if TYPE_CHECKING:
    from argparse import ArgumentParser
    from pathlib import Path

    from toolkit import (
        Action,
        Build,
        Chip,
        Command,
        Config,
        Generator,
        GraphReader,
        Op,
        Pass,
        Result,
        Scaffold,
        Target,
        TestPlan,
        TestRequest,
        Workspace,
    )

API_VERSION = 1

hookspec = pluggy.HookspecMarker("tk")
hookimpl = pluggy.HookimplMarker("tk")

NOT_IN_BUILDS: set[str] = set()
"""The hooks that cannot change a whole build. A plugin that has only these does not turn off the fast path."""

_Hook = TypeVar("_Hook", bound=Callable[..., object])


def _not_in_builds(hook: _Hook) -> _Hook:
    NOT_IN_BUILDS.add(hook.__name__)
    return hook


@hookspec
def tk_config(config: Config) -> None:
    """Declare settings and chips. Called once, before either is read; `pants.toml` overrides both."""


@hookspec
def tk_build(build: Build, target: Target, chip: Chip | None) -> Iterable[Action] | None:
    """Describe the work that builds `target` for `chip`, which is None if the target names no chips.

    Called for each wanted pair, dependencies first. The actions of all plugins are run.
    """


@hookspec
def tk_build_ops(build: Build) -> Iterable[Action] | None:
    """Describe the work that builds ops which no target declares; `build.ops()` lists those wanted.

    Called once in each build, after `tk_build`. The actions of all plugins are run.
    """


@hookspec
@_not_in_builds
def tk_affected_ops(workspace: Workspace, changed: Sequence[str]) -> Mapping[str, Sequence[str]] | None:
    """Name the ops whose sources read one of the `changed` paths from outside their own folder.

    Give each op's id with the chain from the changed file to it. All answers count.
    """


@hookspec
def tk_codegen(workspace: Workspace) -> Iterable[Generator] | None:
    """Offer generators to `tk codegen` and to `fused_kernel` targets. Names must be unique."""


@hookspec
def tk_graph_readers(workspace: Workspace) -> Iterable[GraphReader] | None:
    """Offer file formats for graphs, to `load_graphs`. The first reader that knows a file reads it."""


@hookspec
def tk_optimise() -> Iterable[Pass] | None:
    """Offer graph passes. They run in the order given, unless `before` or `after` says otherwise."""


@hookspec
@_not_in_builds
def tk_test(request: TestRequest) -> TestPlan | Iterable[TestPlan] | None:
    """Choose the tests for a `tk test`. The plans of all plugins are joined, in order."""


@hookspec
@_not_in_builds
def tk_wrap_test(
    request: TestRequest, target: Target, chip: Chip | None, dependencies: Sequence[Target]
) -> Callable[[Action], Action] | None:
    """Give any plugin's test of `target` what it needs from your targets among its dependencies.

    `dependencies` are the direct ones of this test, declared or inferred.
    Called by `TestRequest.action`. Answer with a function that returns a changed copy of the action; all are applied.
    """


@hookspec
def tk_target_types() -> Iterable[type[Target]] | None:
    """Offer BUILD symbols. Called before any BUILD file is read. Aliases must be unique."""


@hookspec
def tk_inputs(workspace: Workspace, target: Target) -> Iterable[str] | None:
    """Name what `target` reads beyond its `sources`, as globs from the workspace root; one may start with `../`.

    The files of all answers go into its sandbox, and a change to one affects the target.
    """


@hookspec
@_not_in_builds
def tk_inferred_dependencies(workspace: Workspace) -> Mapping[str, Iterable[str]] | None:
    """For `tk deps`: by a target's address, the targets that it uses without naming them, as through imports.

    All answers count. They only inform; to build on such targets, pass `inferred` to `request.action`.
    """


@hookspec
def tk_ops(workspace: Workspace) -> Iterable[Op] | None:
    """Add ops to the registry, when it is first read.

    Entries of one tree that share a name or an alias are joined. One with an `address` leads, then one with a
    `directory`; two different folders or targets under one name are an error.
    """


@hookspec
def tk_build_finished(build: Build, results: Sequence[Result]) -> Iterable[str] | None:
    """Assemble what spans several actions. Called after each build that is no no-op, even a failed one.

    Return the absolute paths of the files and folders that you maintain. `tk clean` removes them, and a
    change to one makes the next build call this hook again. Take `results` only if you need it: every build
    must then plan all of its targets.
    """


@hookspec
@_not_in_builds
def tk_commands() -> Iterable[Command] | None:
    """Offer commands. Called on every start, so import little. Names must be unique."""


@hookspec
def tk_add_arguments(command: str, parser: ArgumentParser) -> None:
    """Add flags to another's command, such as `test`. Called only for the command being run.

    With `parser.set_defaults(passed_on=())`, `options.passed_on` gets the words after `--`. A flag that sets
    `default_changed_files` to a path makes `test` or `build` read that change list, unless the user gave another.
    Shell completion offers chips for an argument stored as `chip`, and targets and ops for the metavar `SPEC`.
    """


@hookspec
def tk_repository_kinds() -> Iterable[Path] | None:
    """Offer kinds of repository, each as the path of a TOML file. Its name, less `.toml`, must be unique."""


@hookspec
def tk_is_workspace(folder: Path) -> bool | None:
    """Say whether `folder` is the root of a repository that you know. One yes is enough.

    Asked of the current folder and then of each above it, when none has a `pants.toml`.
    """


@hookspec
@_not_in_builds
def tk_init(workspace: Workspace, scaffold: Scaffold) -> None:
    """Propose files and settings for `tk init`. The core writes those that do not exist yet."""


@hookspec
@_not_in_builds
def tk_doctor(workspace: Workspace) -> Iterable[tuple[str, bool, str]] | None:
    """Check the machine for `tk doctor`: what was checked, whether all is well, and what was found.

    A false verdict makes the command exit 1, so give it only for what this workspace needs.
    """


@hookspec
@_not_in_builds
def tk_next_steps(workspace: Workspace) -> Iterable[tuple[str, str]] | None:
    """Name the commands that are most worth running in this workspace, each with what it does, for `tk doctor`."""
