"""Ask plugins for the actions of targets, dependencies first."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from toolkit.errors import TkError
from toolkit.workspace.files import join
from toolkit.workspace.targets import Target, chips_of

if TYPE_CHECKING:
    from toolkit import Action, Build
    from toolkit.workspace.plugins.manager import Plugin

T = TypeVar("T")

Variant = tuple[str, str | None]
"""A target's address and a chip's name. For an action of `tk_build_ops`: OPS, then its `op` or `#kind`, if any."""

OPS = "@"


class Visible(NamedTuple):
    """What an action sees of some targets."""

    inputs: tuple[str, ...]
    needs: tuple[tuple[str, str], ...]


class Planner:
    def __init__(self, build: Build) -> None:
        self._build = build
        self.workspace = build.workspace
        self.planned: dict[Variant, list[Action]] = {}
        self.partial = False
        """Whether this is only the stale part of a build whose targets are otherwise as they were."""
        self.whole = False
        """Whether this is all that the workspace can build."""
        self._offered: dict[Variant, Visible] = {}
        """What a target and all below it offer to one that is built for a chip."""

    def plan(self, wanted: Iterable[tuple[Target, str | None]]) -> None:
        """Plan these targets, each for its chip, and all that they need."""
        graph, pairs = self.workspace.targets, list(wanted)
        order = graph.closure(target for target, _ in pairs)
        self._plan(order, [*pairs, *self._needed_by([(graph.dependencies(t), chip, t) for t, chip in pairs])])

    def plan_dependencies(self, target: Target, chip: str | None, direct: Sequence[Target]) -> None:
        """Plan what `target` needs when it depends on `direct`."""
        self._plan(self.workspace.targets.closure(direct), self._needed_by([(direct, chip, target)]))

    def _plan(self, order: Sequence[Target], variants: Iterable[tuple[Target, str | None]]) -> None:
        workspace = self.workspace
        chips: dict[str, dict[str | None, None]] = {target.address: {} for target in order}
        for target, chip in variants:
            chips[target.address][chip] = None
        for target in order:
            for chip in chips[target.address]:
                if (target.address, chip) not in self.planned:
                    self.planned[target.address, chip] = workspace.plugins.collect(
                        "tk_build", build=self._build, target=target, chip=chip and workspace.chips.get(chip)
                    )

    def plan_ops(self) -> list[Action]:
        with self.workspace.reads.by(OPS):
            actions: list[Action] = self.workspace.plugins.collect("tk_build_ops", build=self._build)
        for action in actions:
            labels = action.labels
            subject = labels.get("op") or (f"#{labels['kind']}" if "kind" in labels else "")
            self.planned.setdefault((OPS + subject, labels.get("chip")), []).append(action)
        return actions

    def actions(self) -> list[Action]:
        actions = [action for actions in self.planned.values() for action in actions]
        refuse_same_names((action, self.workspace.plugins.owner(action)) for action in actions)
        return actions

    def visible(self, target: Target, chip: str | None) -> Visible:
        """Its inputs, with the inputs and actions of all that it depends on."""
        graph = self.workspace.targets
        return self.offered(graph.dependencies(target), chip, graph.inputs(target))

    def offered(self, direct: Sequence[Target], chip: str | None, own: Sequence[str]) -> Visible:
        """The inputs and actions of `direct` and of all that they depend on, and then the `own` inputs."""
        graph = self.workspace.targets

        def unknown(others: Iterable[Target]) -> list[Target]:
            return [other for other in others if (other.address, chip) not in self._offered]

        for other in (
            graph.closure(missing, lambda t: unknown(graph.dependencies(t))) if (missing := unknown(direct)) else ()
        ):
            below = graph.dependencies(other)
            if unknown(below):  # It is in a cycle.
                parts = [self._own(member, chip) for member in graph.closure([other])]
            else:
                parts = [*(self._offered[member.address, chip] for member in below), self._own(other, chip)]
            self._offered[other.address, chip] = _joined(parts)
        return _joined([*(self._offered[other.address, chip] for other in direct), Visible(tuple(own), ())])

    def _needed_by(self, pending: list[tuple[Sequence[Target], str | None, Target]]) -> list[tuple[Target, str | None]]:
        """These dependencies and all below them: for the chip of the target that asks, or else for all of theirs."""
        needed: list[tuple[Target, str | None]] = []
        seen: set[Variant] = set()
        for direct, chip, asker in pending:
            for other in direct:
                if (other.address, chip) in seen:
                    continue
                seen.add((other.address, chip))
                offered = chips_of(other)
                if chip and offered and chip not in offered:
                    if other.optional_for_other_chips:
                        continue
                    raise asker.error(
                        f"it is built for {chip}, but its dependency {other.address} is not; add the chip"
                    )
                variants = ([chip] if chip else offered) if offered else [None]
                needed += [(other, variant) for variant in variants]
                below = self.workspace.targets.dependencies(other)
                pending += [(below, chip, asker), *((below, own, other) for own in variants if own != chip)]
        return needed

    def _own(self, target: Target, chip: str | None) -> Visible:
        offered = chips_of(target)
        if offered and not chip:  # One folder cannot hold the outputs of several chips.
            places: dict[str | None, str] = {name: join(target.folder, f"{target.name}/{name}") for name in offered}
        else:
            places = {chip if offered else None: target.folder}
        needs = (
            (a.name, place) for name, place in places.items() for a in self.planned.get((target.address, name), ())
        )
        return Visible(tuple(self.workspace.targets.inputs(target)), tuple(needs))


def _joined(parts: Sequence[Visible]) -> Visible:
    return Visible(_union([part.inputs for part in parts]), _union([part.needs for part in parts]))


def _union(parts: Sequence[tuple[T, ...]]) -> tuple[T, ...]:
    """In order and each once. The first part, which in a deep graph is long, has no repeats already."""
    later = dict.fromkeys(chain.from_iterable(parts[1:]))
    if later:
        for item in later.keys() & parts[0]:
            del later[item]
    return parts[0] + tuple(later)


def with_needs(planned: Sequence[Action], names: Iterable[str]) -> list[Action]:
    """The named actions and all that they need. `planned` has dependencies first, and so has the answer."""
    wanted = set(names)
    for action in reversed(planned):
        if action.name in wanted:
            wanted.update(name for name, _ in action.needs)
    return [action for action in planned if action.name in wanted]


def refuse_same_names(offered: Iterable[tuple[Action, Plugin]]) -> None:
    owners: dict[str, Plugin] = {}
    for action, plugin in offered:
        if action.name in owners:
            first = owners[action.name]
            who = f"{first} made two actions" if first == plugin else f"{first} and {plugin} both made an action"
            raise TkError(f"{who} named {action.name!r}; one must pass kind=, as in build.action(..., kind='lint')")
        owners[action.name] = plugin
