"""One build's request: what `tk_build` is given, and the actions that it comes to."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from toolkit.errors import TkError
from toolkit.goals.describe import describe
from toolkit.goals.planner import Planner, Variant
from toolkit.workspace.targets import Target, chips_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from toolkit import Action, ActionFields, Chip, Op, Selection, Workspace


class Build:
    def __init__(
        self,
        workspace: Workspace,
        *,
        chips: Sequence[Chip] = (),
        jobs: int | None = None,
        specs: Sequence[str] = (),
        changed: Sequence[str] | None = None,
        options: Namespace | None = None,
    ) -> None:
        self.workspace = workspace
        self.chips = tuple(chips)
        """Those that `--chip` named; empty means all."""
        self.jobs = jobs
        """The job count, if the user chose one."""
        self.specs = tuple(specs)
        """What the user named; empty means all."""
        self.changed = changed
        """The changed paths, from the root, deleted ones included; None if the run is not by changes."""
        self.options = options or Namespace()
        """The command line, with the flags that `tk_add_arguments` added. Commands differ in which they have."""
        self.planner = Planner(self)

    @cached_property
    def selection(self) -> Selection:
        """The targets and ops that the specs name; with no specs, all."""
        return self.workspace.select(self.specs or ["::"])

    def ops(self, changed: Sequence[str] | None = None) -> list[tuple[Op, str]]:
        """The ops in this repository that the specs, `--chip` and `--changed` leave, each with the reason.

        `changed` takes the place of `self.changed`, for work to which only some of those files matter.
        """
        from toolkit.goals.affected import affected_ops

        wanted = {chip.name for chip in self.chips}
        ops = [op for op in self.selection.ops if op.directory is not None]
        ops = [op for op in ops if not (wanted and op.chips and wanted.isdisjoint(op.chips))]
        if (changed := self.changed if changed is None else changed) is None:
            return [(op, "asked for") for op in ops]
        chains = affected_ops(self.workspace, changed)
        return [(op, " -> ".join(chains[op.id])) for op in ops if op.id in chains]

    def action(
        self,
        target: Target | Op | None,
        chip: Chip | None,
        *,
        tools: Sequence[str] = (),
        **fields: Unpack[ActionFields],
    ) -> Action:
        """An Action on a target or an op, with these `fields` and all that the core can fill in.

        It runs in that folder, with `$TK_CHIP`. It sees a target's sources, with the sources and outputs of all
        its dependencies; or an op's files. Its outputs go to `dist/<folder>/<name>[.<kind>]/[<chip>/]`. The
        programs in `tools` join its key.

        With no `target`, give it a `name`. It then has only the `inputs`, `needs` and `dest` that you give.
        """
        return describe(self.planner, target, chip, tools, fields)

    def actions(self, target: Target, chip: Chip | None) -> list[Action]:
        """Add `target` to this build, and give its actions: for a need that no `dependencies` field declares."""
        self.workspace.reads.whole_graph = True
        name = chip.name if chip else None
        self.planner.plan([(target, name)])
        return self.planner.planned[target.address, name]


def plan_build(build: Build) -> list[Action]:
    """The actions of the targets and ops that are wanted, and of all that they depend on."""
    plan_targets(build)
    return finish_plan(build)


def plan_targets(build: Build, among: Sequence[Target] | None = None, also: Iterable[Variant] = ()) -> None:
    """Plan the wanted targets, or only those of them that are `among` some; and `also` these variants."""
    workspace = build.workspace
    targets: Iterable[Target] = _chosen(build)
    if among is not None:
        targets = [target for target in among if not build.specs or target in build.selection.targets]
    targets = [target for target in targets if build.specs or target.built_by_default]
    if build.changed is not None:
        from toolkit.goals.affected import affected_targets

        affected = affected_targets(workspace, build.changed)
        targets = [target for target in targets if target.address in affected]
    wanted = {None, *(chip.name for chip in build.chips)}
    pairs = [(t, chip) for t in targets for chip in chips_of(t) or (None,) if not build.chips or chip in wanted]
    others = ((workspace.targets.get(address), chip) for address, chip in also)
    build.planner.plan([*pairs, *((t, chip) for t, chip in others if t and chip in (chips_of(t) or (None,)))])


def finish_plan(build: Build) -> list[Action]:
    """After `plan_targets`: add the actions of ops, and refuse a plan that would do nothing."""
    if not build.planner.plan_ops():
        _check_chips(build, list(_chosen(build)))
    actions = build.planner.actions()
    build.planner.whole = not (build.specs or build.chips or build.workspace.disabled_plugins) and build.changed is None
    if not actions and build.changed is None:
        raise TkError(f"nothing to build: {_why_nothing(build)}")
    return actions


def _chosen(build: Build) -> Iterable[Target]:
    return build.selection.targets if build.specs else build.workspace.targets  # No specs need no op registry.


def _check_chips(build: Build, targets: Sequence[Target]) -> None:
    offered = dict.fromkeys(chip for target in targets for chip in chips_of(target))
    for chip in build.chips:
        if chip.name not in offered and not any(chip.name in op.chips for op in build.selection.ops if not op.address):
            others = f"they are for {', '.join(offered)}" if offered else "they name no chips"
            raise TkError(f"none of the chosen targets is built for {chip.name}: {others}; add it to their `chips`")


def _why_nothing(build: Build) -> str:
    root = build.workspace.root
    if build.selection.targets:
        return "none of these targets has outputs; `tk list` shows them"
    if build.specs:
        return f"no BUILD target declares {', '.join(build.specs)}, and no plugin builds it"
    if not (root / "pants.toml").exists():
        return f"{root} has no pants.toml, and so no targets; run `tk init`"
    return "no BUILD file declares a target, and no plugin found an op that it can build"
