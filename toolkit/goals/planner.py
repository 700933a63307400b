"""Ask plugins for the actions of targets, dependencies first."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, TypedDict

from toolkit.engine.action import Action
from toolkit.errors import TkError, did_you_mean, located
from toolkit.workspace.files import join
from toolkit.workspace.ops import Op
from toolkit.workspace.targets import Target, chips_of

if TYPE_CHECKING:
    from pathlib import Path

    from toolkit import Build, Chip, Pool, Result
    from toolkit.workspace.plugins.manager import Plugin

Variant = tuple[str, str | None]
"""A target's address and a chip's name. For an action of `tk_build_ops`: OPS, then its `op` label, if any."""

OPS = "@"
CODE = "tk and its plugins"


class ActionFields(TypedDict, total=False):
    """The keywords of `Build.action` and `TestRequest.action`. From `name` on, they are fields of `Action`."""

    kind: str
    """Such as `licence`. It joins the name and the output folder, so that several plugins can act on one subject."""
    sources: Sequence[str]
    """Globs from the subject's folder: further inputs of a target, or the only ones of an op."""
    cann: bool
    """Pass CANN's variables, and put its version in the key."""

    # These add to what the host found.
    inputs: Sequence[str]
    needs: Sequence[tuple[str, str]]
    env: Mapping[str, str]
    unkeyed_env: Mapping[str, str]
    toolchain: Mapping[str, str]

    # These replace it.
    name: str
    labels: Mapping[str, str]
    argv: Sequence[str]
    unkeyed_args: Sequence[str]
    function: Callable[[Path], str | None] | None
    cwd: str
    outputs: Sequence[str]
    reports: Sequence[str]
    strip_prefix: str
    dest: str | None
    relocate: Sequence[str]
    inspect: Callable[[Result], Result] | None
    listed: bool
    platform: str
    timeout: float | None
    retries: int
    pool: Pool | None
    sandboxed: bool
    cacheable: bool


_LISTS = frozenset({"argv", "unkeyed_args", "sources", "inputs", "needs", "outputs", "reports", "relocate"})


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

    def plan_ops(self) -> list[Action]:
        actions: list[Action] = self._workspace.plugins.collect("tk_build_ops", build=self._build)
        for action in actions:
            self.planned.setdefault((OPS + action.labels.get("op", ""), action.labels.get("chip")), []).append(action)
        return actions

    def actions(self) -> list[Action]:
        actions = [action for actions in self.planned.values() for action in actions]
        refuse_namesakes((action, self._workspace.plugins.owner(action)) for action in actions)
        return actions

    def describe(self, subject: Target | Op, chip: Chip | None, tools: Sequence[str], given: ActionFields) -> Action:
        """An action with all that `subject` declares; `ActionFields` says how `given` is laid over it."""
        workspace, chip_name = self._workspace, chip.name if chip else None
        fields = self._checked(subject, tools, given)
        kind, sources = fields.pop("kind", ""), fields.pop("sources", ())
        if isinstance(subject, Op):
            folder, title, labels = subject.directory or "", subject.id, {"op": subject.id}
            inputs, needs = tuple(workspace.files.glob(sources or ["**"], folder)), []
        else:
            folder, title, labels = subject.folder, subject.address, {"target": subject.address}
            inputs = (
                (*self._inputs(subject), *workspace.files.glob(sources, folder)) if sources else self._inputs(subject)
            )
            needs = [need for other in self._below(subject) for need in self._needs_on(other, chip_name)]
        if chip_name:
            title, labels["chip"] = f"{title} ({chip_name})", chip_name
        if kind:
            title, labels["kind"] = f"{kind} {title}", kind
        values: dict[str, Any] = {
            "name": title,
            "labels": labels,
            "argv": (),
            "cwd": folder,
            "platform": chip_name or "",
            "timeout": getattr(subject, "timeout", None) or workspace.host_settings.timeout,
            **fields,
            **self._surroundings(chip, tools, fields),
            "inputs": tuple(dict.fromkeys([*inputs, *fields["inputs"]])) if "inputs" in fields else inputs,
            "needs": (*needs, *fields.get("needs", ())),
        }
        values.pop("cann", None)
        if "dest" not in fields and fields.get("outputs"):
            name = f"{subject.name}.{kind}" if kind else subject.name
            values["dest"] = "/".join(filter(None, (str(workspace.dist_dir), folder, name, chip_name)))
        with located(subject.id if isinstance(subject, Op) else f"{subject.location}: {subject.address}"):
            return Action(**values)

    def _checked(self, subject: object, tools: Sequence[str], given: Mapping[str, Any]) -> dict[str, Any]:
        """A plugin that is not type-checked hears of its mistakes here."""
        plugins = self._workspace.plugins
        plugin = plugins.enabled[plugins.calling]
        if not isinstance(subject, (Target, Op)) or (isinstance(subject, Op) and subject.directory is None):
            raise plugin.fault(f"asked for an action on {subject!r:.80}, which is no target, and no op with a folder")
        fields = dict(given)
        for name, value in (*given.items(), ("tools", tools)):
            if name in _LISTS or name == "tools":
                if isinstance(value, str):
                    raise plugin.fault(f"gave an action the string {value!r:.80} as {name}, but a list was expected")
                fields[name] = tuple(value)
            elif name not in ActionFields.__annotations__:
                raise plugin.fault(
                    f"gave an action the field {name!r}: {did_you_mean(name, ActionFields.__annotations__)}"
                )
            elif name in ("function", "inspect") and value:
                fields[name] = plugins.blame(plugin, "in an action")(given[name])
        del fields["tools"]
        return fields

    def _surroundings(self, chip: Chip | None, tools: Sequence[str], fields: Mapping[str, Any]) -> dict[str, object]:
        """The `env`, `unkeyed_env` and `toolchain` of an action."""
        workspace = self._workspace
        in_process = fields.get("function")  # Where the actions' environment plays no part.
        keyed, unkeyed = ({}, {}) if in_process else workspace.action_env
        cann = workspace.toolchain.cann() if fields.get("cann") else None
        own = {**(cann.env if cann else {}), **fields.get("env", {})}
        if chip and not in_process:
            own = {"TK_CHIP": chip.name, **own}
        keyed = _merged(keyed, {name: value for name, value in own.items() if name not in unkeyed})
        unkeyed = _merged(unkeyed, fields.get("unkeyed_env"))
        path = unkeyed.get("PATH") or keyed.get("PATH")
        toolchain = workspace.toolchain.describe(tools, path) if tools or not in_process else {}
        if in_process:
            toolchain = {**toolchain, CODE: workspace.toolchain.code, "chip": _digest(chip)}
        toolchain = _merged(_merged(toolchain, cann.identity if cann else None), fields.get("toolchain"))
        return {"env": keyed, "unkeyed_env": unkeyed, "toolchain": toolchain}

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


def refuse_namesakes(offered: Iterable[tuple[Action, Plugin]]) -> None:
    owners: dict[str, Plugin] = {}
    for action, plugin in offered:
        if action.name in owners:
            first = owners[action.name]
            who = f"{first} made two actions" if first == plugin else f"{first} and {plugin} both made an action"
            raise TkError(f"{who} named {action.name!r}; one must pass kind=, as in build.action(..., kind='lint')")
        owners[action.name] = plugin


def _merged(base: dict[str, str], extra: Mapping[str, str] | None) -> dict[str, str]:
    return {**base, **extra} if extra else base


def _digest(value: object) -> str:
    from toolkit.engine.digests import digest_bytes

    return digest_bytes(repr(value).encode())[:16]
