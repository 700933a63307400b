"""Ask plugins for the actions of targets, dependencies first."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

from toolkit.engine.action import Action
from toolkit.errors import TkError
from toolkit.workspace.files import join
from toolkit.workspace.targets import Target, chips_of

if TYPE_CHECKING:
    from toolkit.goals.build import Build
    from toolkit.workspace.chips import Chip

Variant = tuple[str, str | None]
"""A target's address and a chip's name."""


class Planner:
    def __init__(self, build: Build) -> None:
        self._build = build
        self._workspace = build.workspace
        self.planned: dict[Variant, list[Action]] = {}
        self._below_of: dict[str, list[Target]] = {}
        self._inputs_of: dict[str, tuple[str, ...]] = {}

    def plan(self, wanted: Iterable[tuple[Target, str | None]]) -> None:
        """Plan these targets, each for its chip, and all that they need."""
        graph = self._workspace.targets
        pairs = list(wanted)
        order = graph.closure(target for target, _ in pairs)
        chips: dict[str, dict[str | None, None]] = {target.address: {} for target in order}
        for target, chip in pairs:
            chips[target.address][chip] = None
        for target in reversed(order):
            for chip in chips[target.address]:
                for other, other_chip in self._needed_by(target, chip):
                    chips[other.address][other_chip] = None
        for target in order:
            for chip in chips[target.address]:
                if (target.address, chip) not in self.planned:
                    self.planned[target.address, chip] = self._workspace.plugins.collect(
                        "tk_build",
                        build=self._build,
                        target=target,
                        chip=chip and self._workspace.chips.get(chip),
                    )

    def actions(self) -> list[Action]:
        return [action for actions in self.planned.values() for action in actions]

    def describe(self, target: Target, chip: Chip | None, tools: Sequence[str], fields: dict[str, Any]) -> Action:
        """An action with all that `target` declares; `Build.action` says how `fields` are laid over it."""
        workspace, chip_name = self._workspace, chip.name if chip else None
        keyed, unkeyed = workspace.action_env
        if chip_name:
            keyed = {**keyed, "TK_CHIP": chip_name}
        if "function" in fields:  # It runs in this process, where the actions' environment plays no part.
            keyed, unkeyed = {}, {}
            plugins = workspace.plugins
            blamed = plugins.blame(plugins.enabled[plugins.calling], "in an action")
            fields = {**fields, "function": blamed(fields["function"])}
            toolchain = {"tk and its plugins": workspace.toolchain.code, "chip": _digest(chip)}
            toolchain |= workspace.toolchain.describe(tools) if tools else {}
        else:
            toolchain = workspace.toolchain.describe(tools)
        inputs = self._inputs(target)
        needs = [need for other in self._below(target) for need in self._needs_on(other, chip_name)]
        values: dict[str, Any] = {
            "name": target.address + (f" ({chip_name})" if chip_name else ""),
            "labels": {"target": target.address, **({"chip": chip_name} if chip_name else {})},
            "cwd": target.folder,
            "timeout": getattr(target, "timeout", None) or workspace.host_settings.timeout,
            **fields,
            "argv": tuple(fields.get("argv", ())),
            "outputs": tuple(fields.get("outputs", ())),
            "env": _merged(keyed, {k: v for k, v in fields.get("env", {}).items() if k not in unkeyed}),
            "unkeyed_env": _merged(unkeyed, fields.get("unkeyed_env")),
            "toolchain": _merged(toolchain, fields.get("toolchain")),
            "inputs": tuple(dict.fromkeys([*inputs, *fields["inputs"]])) if "inputs" in fields else inputs,
            "needs": (*needs, *fields.get("needs", ())),
        }
        if values["outputs"] and "dest" not in fields:
            values["dest"] = "/".join(filter(None, (str(workspace.dist_dir), target.folder, target.name, chip_name)))
        try:
            return Action(**values)
        except TkError as error:
            raise target.error(str(error)) from None

    def plan_dependencies(self, target: Target, chip: str | None) -> None:
        self.plan(self._needed_by(target, chip))

    def _below(self, target: Target) -> list[Target]:
        if target.address not in self._below_of:
            self._below_of[target.address] = self._workspace.targets.closure([target])[:-1]
        return self._below_of[target.address]

    def _inputs(self, target: Target) -> tuple[str, ...]:
        if target.address not in self._inputs_of:
            files = map(self._workspace.targets.inputs, (*self._below(target), target))
            self._inputs_of[target.address] = tuple(dict.fromkeys(chain.from_iterable(files)))
        return self._inputs_of[target.address]

    def _needed_by(self, target: Target, chip: str | None) -> Iterable[tuple[Target, str | None]]:
        """Everything below `target`: for its chip, or for all of theirs if it has none."""
        for other in self._below(target):
            offered = chips_of(other)
            if chip and offered and chip not in offered:
                raise target.error(f"it is built for {chip}, but its dependency {other.address} is not; add the chip")
            yield from ((other, name) for name in (([chip] if chip else offered) if offered else [None]))

    def _needs_on(self, other: Target, chip: str | None) -> Iterable[tuple[str, str]]:
        offered = chips_of(other)
        if offered and not chip:  # One folder cannot hold the outputs of several chips.
            places = {name: join(other.folder, f"{other.name}/{name}") for name in offered}
            return [(a.name, place) for name, place in places.items() for a in self.planned[other.address, name]]
        return [(a.name, other.folder) for a in self.planned.get((other.address, chip if offered else None), ())]


def _merged(base: dict[str, str], extra: dict[str, str] | None) -> dict[str, str]:
    return {**base, **extra} if extra else base


def _digest(value: object) -> str:
    from toolkit.engine.digests import digest_bytes

    return digest_bytes(repr(value).encode())[:16]
