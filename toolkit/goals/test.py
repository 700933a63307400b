"""What `tk_test` is given, and what it answers."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, overload

from toolkit.errors import TkError, did_you_mean, nearest
from toolkit.goals.affected import Impact
from toolkit.goals.build import Build, plan_build
from toolkit.goals.describe import describe
from toolkit.goals.planner import refuse_same_names, with_needs
from toolkit.machine import default_jobs
from toolkit.repo.changes import Changes
from toolkit.workspace.ops import Op
from toolkit.workspace.pants_types import PANTS_TYPES

if TYPE_CHECKING:
    from argparse import Namespace

    from typing_extensions import Unpack

    from toolkit import Action, ActionFields, Chip, Report, Result, Target, Workspace
    from toolkit.workspace.specs import Selection

T = TypeVar("T", bound="Target")


@dataclass(frozen=True)
class Test:
    """An action whose success is a pass, and why it was chosen.

    JUnit or googletest XML among the action's `reports` gives its cases. It fails if one of them does.
    """

    __test__ = False  # For pytest, which collects by name.

    action: Action
    reason: str = ""
    command: Sequence[str] = ()
    """What a user would type to run it, if `action.argv` wraps that."""
    gtest: bool = False
    """It runs googletest. Its cases are read from its log too, and it is `empty` if there are none."""
    may_be_empty: bool = False
    """The plugin cannot tell whether it has cases, so `empty` is no failure. A run of only such tests still fails."""
    allow_empty: bool = False
    """The user accepts `empty` for it, as with `--allow-empty`."""
    not_run: str = ""
    """Why this machine cannot run it, such as a device that it lacks. It is then only counted."""
    files: Sequence[str] = ()
    """The Python files that it runs, if the summary is to count each as a test."""
    in_every_shard: bool = False
    """Other machines may not plan it, so it must not alter how the other tests are divided."""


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
    jobs: int = 1
    """Allow at least this many actions at a time, whatever `-j` says: the user asked for them by another flag."""
    stream: bool = False
    """Show the actions' output as they run, as if `--stream` were given."""
    builds: Sequence[Action] = ()
    """Actions that `tests` need and that no target plans, each after those that it needs."""
    left_out: Mapping[str, int] = field(default_factory=dict)
    """How many affected tests are not in `tests`, by the cause, such as `by --layer`. The summary says it."""
    commands: Callable[[Sequence[Test]], Iterable[Sequence[str]]] | None = None
    """The commands that run these of `tests`, if some share one."""


class TestRequest:
    """One `tk test`."""

    __test__ = False

    def __init__(self, build: Build, options: Namespace, specs: Sequence[str], changed: Sequence[str] | None) -> None:
        self._build = build
        build.specs, build.changed = tuple(specs), changed
        self.workspace: Workspace = build.workspace
        self.chips = build.chips
        """Those that `--chip` named; empty means all."""
        self.jobs = build.jobs or default_jobs()
        """How many cores the run may fill."""
        self.options = options
        """The command line, with the flags that `tk_add_arguments` added."""
        self.allow_empty: bool = (
            getattr(options, "allow_empty", False) or self.workspace.host_settings.allow_empty_tests
        )
        """Whether the user accepts a run that tests nothing."""
        self.specs = tuple(specs)
        self.changed = changed
        """The changed paths, from the root, deleted ones included; None if the run is not by changes."""

    @property
    def selection(self) -> Selection:
        """The targets and ops that the specs name; with no specs, all."""
        return self._build.selection

    def claim(self, specs: Collection[str]) -> None:
        """These specs name tests that have no target, so they need not name a target or an op too."""
        if specs:
            self._build.selection = self.workspace.select([spec for spec in self.specs if spec not in specs])

    def _paths(self, spec: str) -> list[str]:
        root = self.workspace.root
        bases = [root] if spec.startswith("//") else [self.workspace.cwd, root]
        return [os.path.relpath(base / spec.removeprefix("//").removesuffix("::"), root) for base in bases]

    def ops(self) -> list[tuple[Op, str]]:
        """The ops in this repository that the specs, `--chip` and `--changed` leave, each with the reason."""
        return self._build.ops()

    @overload
    def targets(self, kind: type[T]) -> list[tuple[T, str]]: ...
    @overload
    def targets(self, kind: str) -> list[tuple[Target, str]]: ...
    def targets(self, kind: type[Target] | str) -> list[tuple[Any, str]]:
        """The targets of one type, or with one alias, that are to be tested, each with the reason."""
        workspace = self.workspace
        candidates = self.selection.targets if self.specs else workspace.targets
        named = [t for t in candidates if (t.type_name == kind if isinstance(kind, str) else isinstance(t, kind))]
        if isinstance(kind, str) and not named:
            known = {*workspace.target_types, *PANTS_TYPES, *(target.type_name for target in workspace.targets)}
            if kind not in known and nearest(kind, known, cutoff=0.8):  # Any other may be a disabled plugin's.
                plugin = workspace.plugins.enabled[workspace.plugins.calling]
                raise plugin.fault(f"asked for targets of the type {kind!r}: {did_you_mean(kind, known)}")
        if self.changed is None:
            return [(target, "asked for") for target in named]
        return [(target, " -> ".join(chain)) for target in named if (chain := self.chain(target))]

    def chain(
        self, target: Target, *, declaration_only: bool = False, ignoring: Collection[str] = ()
    ) -> tuple[str, ...]:
        """The chain from a changed file, through declared dependencies, to `target`; empty if there is none.

        With `declaration_only`, only its BUILD file and what configures that count. The paths in `ignoring` never do.
        """
        if declaration_only:
            return (*chain, target.address) if (chain := self._impact.on_declaration(target)) else ()
        chain = self._impact.targets.get(target.address, ())
        if chain and chain[0] in ignoring:
            rest = Changes.of(self.changed or ()).without(ignoring)
            return Impact(self.workspace, rest).targets.get(target.address, ())
        return chain

    def chain_to(self, path: str) -> tuple[str, ...]:
        """The chain from a change to a file that a test reads, or to a BUILD file that may own it; empty if none."""
        return self._impact.on_path(path)

    def files_at(self, spec: str, files: Iterable[str]) -> list[str]:
        """Those of `files` that a spec names by their path, or by a folder above them."""
        starts = tuple(f"{path}/" for path in self._paths(spec))
        return [file for file in files if f"{file}/".startswith(starts)]

    def chips_of(self, target: Target | Op) -> list[Chip | None]:
        """The chips to test `target` for: its own, narrowed by `--chip`; `[None]` if it names none."""
        own = self.workspace.chips.select(getattr(target, "chips", ()))
        return [chip for chip in own if not self.chips or chip in self.chips] if own else [None]

    def plan_build(self, specs: Sequence[str], chip: Chip, *, by_changes: bool = False) -> list[Action]:
        """The actions of `tk build SPEC... --chip CHIP`, with this run's changes if asked. For `TestPlan.builds`."""
        changed, jobs = self.changed if by_changes else None, self._build.jobs
        build = Build(self.workspace, chips=[chip], jobs=jobs, specs=specs, changed=changed, options=self.options)
        return plan_build(build)

    def action(
        self,
        target: Target | Op | None,
        chip: Chip | None,
        *,
        tools: Sequence[str] = (),
        inferred: Sequence[Target] = (),
        own_sources: bool = True,
        **fields: Unpack[ActionFields],
    ) -> Action:
        """As `Build.action`. The target's dependencies, and any `inferred` ones, are built first, and it sees them.

        Without `own_sources`, it sees only those of the target's own sources that you give as `inputs`.
        """
        if target:
            title = target.id if isinstance(target, Op) else target.address
            fields.setdefault("name", f"{fields.get('kind') or 'test'} {title}" + (f" ({chip.name})" if chip else ""))
        if target is None or isinstance(target, Op):
            return self._build.action(target, chip, tools=tools, **fields)
        graph, planner, chip_name = self.workspace.targets, self._build.planner, chip.name if chip else None
        direct = graph.with_inferred(target, inferred) if inferred else graph.dependencies(target)
        planner.plan_dependencies(target, chip_name, direct)
        visible = planner.offered(direct, chip_name, graph.inputs(target) if own_sources else ())
        action = describe(planner, target, chip, tools, fields, visible)
        call = self.workspace.plugins.call
        for wrap in call("tk_wrap_test", request=self, target=target, chip=chip, dependencies=direct):
            action = wrap(action)
        return action

    @cached_property
    def _impact(self) -> Impact:
        return Impact(self.workspace, () if self.changed is None else self.changed)


def plan_tests(request: TestRequest, kinds: Sequence[str] = ()) -> list[TestPlan]:
    """Every plugin's plans. With `kinds`, only the tests of those kinds, target types or plugins stay."""
    workspace = request.workspace
    answers = workspace.plugins.call("tk_test", request=request)
    plans = [plan for answer in answers for plan in ([answer] if isinstance(answer, TestPlan) else answer)]
    refuse_same_names((test.action, workspace.plugins.owner(plan)) for plan in plans for test in plan.tests)
    if not kinds:
        return plans

    def kinds_of(plan: TestPlan, test: Test) -> set[str]:
        target = workspace.targets.get(test.action.labels.get("target", ""))
        own = test.action.labels.get("kind") or (target.type_name if target else None)
        return set(filter(None, (own, workspace.plugins.owner(plan).name)))

    found = {kind for plan in plans for test in plan.tests for kind in kinds_of(plan, test)}
    known = {*found, *workspace.plugins.enabled, *workspace.target_types, *PANTS_TYPES}
    for kind in kinds:
        # By changes, a plugin that has no test to run cannot say which kinds it has.
        if kind not in known and (request.changed is None or nearest(kind, found, cutoff=0.8)):
            raise TkError(f"--kind {kind}: no test is of that kind; {did_you_mean(kind, found)}")
    kept = [replace(plan, tests=[t for t in plan.tests if kinds_of(plan, t) & set(kinds)]) for plan in plans]
    left_out = Counter({"by --kind": sum(len(plan.tests) for plan in plans) - sum(len(plan.tests) for plan in kept)})
    for plan in kept:
        left_out.update({} if plan.tests else plan.left_out)
    return [*(plan for plan in kept if plan.tests), TestPlan(left_out=left_out)]


def with_dependencies(request: TestRequest, tests: Sequence[Action], plans: Sequence[TestPlan] = ()) -> list[Action]:
    """The actions that `tests` wait for, dependencies first, and then `tests`."""
    planned = [*request._build.planner.actions(), *(action for plan in plans for action in plan.builds)]
    return [*with_needs(planned, (name for test in tests for name, _ in test.needs)), *tests]
