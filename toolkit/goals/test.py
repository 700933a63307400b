"""What `tk_test` is given, and what it answers."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, overload

from toolkit.engine.options import usable_cores
from toolkit.goals.affected import affected_targets, redeclared_targets
from toolkit.goals.build import Build

if TYPE_CHECKING:
    from argparse import Namespace

    from toolkit import Action, Chip, Report, Result, Target, Workspace
    from toolkit.workspace.specs import Selection

T = TypeVar("T", bound="Target")


@dataclass(frozen=True)
class Test:
    """An action whose success is a pass, and why it was chosen."""

    __test__ = False  # For pytest, which collects by name.

    action: Action
    reason: str = ""


@dataclass(frozen=True)
class TestPlan:
    __test__ = False

    tests: Sequence[Test] = ()
    notes: Sequence[str] = ()
    """Sentences for the user, such as what changed but has no test."""
    report: Mapping[str, object] = field(default_factory=dict)
    """Further keys for the JSON report. Lists under the same key are joined."""
    fail_fast: bool = False
    """Stop at the first failure, as if `--fail-fast` were given."""
    conclude: Callable[[Sequence[Result]], Report] | None = None
    """Given the results of those of `tests` that fell to this shard, even in a dry run. Its answer joins the report."""


class TestRequest:
    """One `tk test`."""

    __test__ = False

    def __init__(self, build: Build, options: Namespace, specs: Sequence[str], changed: Sequence[str] | None) -> None:
        self._build = build
        self.workspace: Workspace = build.workspace
        self.chips = build.chips
        """Those that `--chip` named; empty means all."""
        self.jobs = build.jobs or usable_cores()
        """How many cores the run may fill."""
        self.options = options
        """The command line, with the flags that `tk_add_arguments` added."""
        self.specs = tuple(specs)
        self.changed = changed
        """The changed paths, from the root, deleted ones included; None if the run is not by changes."""

    @cached_property
    def selection(self) -> Selection:
        """The targets and ops that the specs name; with no specs, all."""
        return self.workspace.select(self.specs or ["::"])

    @overload
    def targets(self, kind: type[T]) -> list[tuple[T, str]]: ...
    @overload
    def targets(self, kind: str) -> list[tuple[Target, str]]: ...
    def targets(self, kind: type[Target] | str) -> list[tuple[Any, str]]:
        """The targets of one type, or with one alias, that are to be tested, each with the reason."""
        alias = kind if isinstance(kind, str) else kind.alias
        candidates = self.selection.targets if self.specs else self.workspace.targets
        named = [target for target in candidates if target.type_name == alias]
        if self.changed is None:
            return [(target, "asked for") for target in named]
        return [(target, " -> ".join(chain)) for target in named if (chain := self.chain(target))]

    def chain(self, target: Target, *, declaration_only: bool = False) -> tuple[str, ...]:
        """The way from a changed file, through declared dependencies, to `target`; empty if there is none.

        With `declaration_only`, only its BUILD file and what configures that count.
        """
        if declaration_only:
            return (self._redeclared[target.address], target.address) if target.address in self._redeclared else ()
        return self._affected.get(target.address, ())

    def chips_of(self, target: Target) -> list[Chip | None]:
        """The chips to test `target` for: its own, narrowed by `--chip`; `[None]` if it names none."""
        own = self.workspace.chips.select(getattr(target, "chips", ()))
        return [chip for chip in own if not self.chips or chip in self.chips] if own else [None]

    def action(
        self,
        target: Target,
        chip: Chip | None,
        *,
        tools: Sequence[str] = (),
        inferred: Sequence[Target] = (),
        **fields: Any,
    ) -> Action:
        """As `Build.action`. The target's dependencies, and any `inferred` ones, are built first, and it sees them."""
        fields.setdefault("name", f"test {target.address}" + (f" ({chip.name})" if chip else ""))
        if inferred:
            fields.setdefault("labels", {"target": target.address, **({"chip": chip.name} if chip else {})})
            dependencies = (*target.dependencies, *(other.address for other in inferred))
            target = replace(target, name=f"{target.name}#inferred", dependencies=dependencies)  # Edges go by name.
        self._build._planner.plan_dependencies(target, chip.name if chip else None)
        return self._build.action(target, chip, tools=tools, **fields)

    @cached_property
    def _redeclared(self) -> dict[str, str]:
        return redeclared_targets(self.workspace, self.changed or ())

    @cached_property
    def _affected(self) -> dict[str, tuple[str, ...]]:
        return affected_targets(self.workspace, self.changed or ())
