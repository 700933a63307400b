"""Make an Action from what a plugin gives and what the core knows of its subject."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, TypedDict

from toolkit.engine.action import Action
from toolkit.errors import did_you_mean, located
from toolkit.logs import log
from toolkit.secret_values import fingerprint
from toolkit.workspace.ops import Op
from toolkit.workspace.targets import Target

if TYPE_CHECKING:
    from pathlib import Path

    from toolkit import Chip, Launch, Pool, Result, Scope, Workspace
    from toolkit.goals.planner import Planner, Visible

CODE = "tk and its plugins"


class ActionFields(TypedDict, total=False):
    """The keywords of `Build.action` and `TestRequest.action`. From `name` on, they are fields of `Action`."""

    kind: str
    """Such as `licence`. It joins the name and the output folder, so that several plugins can act on one subject."""
    sources: Sequence[str]
    """Globs from the subject's folder: further inputs of a target, or the only ones of an op."""
    cann: bool
    """Pass CANN's variables and the user's mirrors, proxies and ccache, and put CANN's version in the key."""

    # These add to what the core found.
    inputs: Sequence[str]
    """From the workspace root; those above it start with `../`."""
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
    supervise: Callable[[Launch], int | None] | None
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
    batch: str
    sandboxed: bool
    local: bool
    scope: Scope | None
    cacheable: bool


_LISTS = frozenset({"argv", "unkeyed_args", "sources", "inputs", "needs", "outputs", "reports", "relocate"})


def describe(
    planner: Planner,
    subject: Target | Op | None,
    chip: Chip | None,
    tools: Sequence[str],
    given: ActionFields,
    visible: Visible | None = None,
) -> Action:
    """An action with all that `subject` declares; `ActionFields` says how `given` is laid over it.

    `visible` takes the place of a target's own inputs and needs.
    """
    workspace, chip_name = planner.workspace, chip.name if chip else None
    fields = _checked(workspace, subject, tools, given)
    kind, sources = fields.pop("kind", ""), fields.pop("sources", ())
    labels: dict[str, str]
    if subject is None:
        folder, title, labels = fields.get("cwd", ""), fields["name"], {"target": fields["name"]}
        inputs, needs = tuple(workspace.files.glob(sources, folder)), tuple[tuple[str, str], ...]()
    elif isinstance(subject, Op):
        folder, title, labels = subject.directory or "", subject.id, {"op": subject.id}
        inputs, needs = tuple(workspace.files.glob(sources or ["**"], folder)), ()
    else:
        folder, title, labels = subject.folder, subject.address, {"target": subject.address}
        inputs, needs = visible or planner.visible(subject, chip_name)
        fields |= {"inputs": (*workspace.files.glob(sources, folder), *fields.get("inputs", ()))} if sources else {}
    if chip_name:
        title, labels["chip"] = f"{title} ({chip_name})", chip_name
    if kind:
        title, labels["kind"] = f"{kind} {title}", kind
    values: dict[str, Any] = {
        "name": title,
        "labels": labels,
        "argv": (),
        "cwd": folder,
        "nested_in": _nesting(workspace, (*inputs, *fields.get("inputs", ()))),
        "platform": chip_name or "",
        "timeout": getattr(subject, "timeout", None) or workspace.host_settings.timeout,
        **fields,
        **_surroundings(workspace, chip, tools, fields),
        "inputs": tuple(dict.fromkeys([*inputs, *fields["inputs"]])) if "inputs" in fields else inputs,
        "needs": needs + fields.get("needs", ()),
    }
    values.pop("cann", None)
    for tool in getattr(subject, "tools", ()):
        if tool in tools and tool not in values["toolchain"] and isinstance(subject, Target):
            log.warning(f"{subject.location}: {title}: the tool {tool!r} is not on its PATH, so it is not in the key")
    if subject and "dest" not in fields and fields.get("outputs"):
        name = f"{subject.name}.{kind}" if kind else subject.name
        values["dest"] = "/".join(filter(None, (str(workspace.dist_dir), folder, name, chip_name)))
    where = f"{subject.location}: {subject.address}" if isinstance(subject, Target) else subject and subject.id
    with located(where or title):
        return Action(**values)


def _nesting(workspace: Workspace, inputs: Sequence[str]) -> str:
    levels = max((path.count("../") for path in inputs if path.startswith("../")), default=0)
    return "/".join(workspace.root.parts[1:][-levels:]) if levels else ""


@cache
def program_words(command: str) -> tuple[str, ...]:
    """Every word that could name a program. Only the shell knows which it will run, and one too many costs little."""
    words = re.findall(r"(?<![\w/.+$-])[\w/][\w/.+-]*", re.sub(r"\$\{\w+:?[-=+]", " ", command))
    return tuple(dict.fromkeys(word for word in words if word[0] == "/" or "/" not in word))


def _checked(workspace: Workspace, subject: object, tools: Sequence[str], given: Mapping[str, Any]) -> dict[str, Any]:
    """A plugin that is not type-checked hears of its mistakes here."""
    plugins = workspace.plugins
    plugin = plugins.enabled[plugins.calling]
    if subject is None and "name" not in given:
        raise plugin.fault("asked for an action with no subject and no name; pass name=")
    if not isinstance(subject, Target | Op | None) or (isinstance(subject, Op) and subject.directory is None):
        raise plugin.fault(f"asked for an action on {subject!r:.80}, which is no target, and no op with a folder")
    fields = dict(given)
    for name, value in (*given.items(), ("tools", tools)):
        if name in _LISTS or name == "tools":
            if isinstance(value, str):
                raise plugin.fault(f"gave an action the string {value!r:.80} as {name}, but a list was expected")
            fields[name] = tuple(value)
        elif name not in ActionFields.__annotations__:
            raise plugin.fault(f"gave an action the field {name!r}: {did_you_mean(name, ActionFields.__annotations__)}")
        elif name in ("function", "supervise", "inspect") and value:
            fields[name] = plugins.blame(plugin, "in an action")(given[name])
    del fields["tools"]
    return fields


def _surroundings(
    workspace: Workspace, chip: Chip | None, tools: Sequence[str], fields: Mapping[str, Any]
) -> dict[str, object]:
    """The `env`, `unkeyed_env` and `toolchain` of an action."""
    in_process = fields.get("function")  # Where the actions' environment plays no part.
    keyed, unkeyed = ({}, {}) if in_process else workspace.action_env
    cann = workspace.toolchain.cann() if fields.get("cann") else None
    own = {**(cann.env if cann else {}), **fields.get("env", {})}
    if chip and not in_process:
        own = {"TK_CHIP": chip.name, **own}
    keyed = _merged(keyed, {name: value for name, value in own.items() if name not in unkeyed})
    if cann:
        unkeyed = _merged({name: value for name, value in cann.user_setup.items() if name not in keyed}, unkeyed)
    unkeyed = _merged(unkeyed, fields.get("unkeyed_env"))
    path = unkeyed.get("PATH") or keyed.get("PATH")
    if tools:  # A variable may name one more, as in `$CC -c`.
        named = re.findall(r"\$\{?(\w+)", " ".join(map(str, fields.get("argv", ()))))
        values = (*fields.get("env", {}).values(), *(keyed[name] for name in named if name in keyed))
        tools = (*tools, *(word for value in values for word in program_words(value)))
    toolchain = workspace.toolchain.describe(tools, path) if tools or not in_process else {}
    if in_process:
        toolchain = {**toolchain, CODE: workspace.toolchain.code, "chip": fingerprint(chip)}
    toolchain = _merged(_merged(toolchain, cann.identity if cann else None), fields.get("toolchain"))
    return {"env": keyed, "unkeyed_env": unkeyed, "toolchain": toolchain}


def _merged(base: dict[str, str], extra: Mapping[str, str] | None) -> dict[str, str]:
    return {**base, **extra} if extra else base
