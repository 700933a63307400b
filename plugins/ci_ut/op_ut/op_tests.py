"""Plan the build.sh calls of one `tk test`, and explain what is left out."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ci_ut.op_ut import suites
from ci_ut.op_ut.build_script import BuildScript, Call
from ci_ut.op_ut.selection import impact_of, smoke_set
from ci_ut.repo.discovery import OpDir, op_id
from ci_ut.repo.layers import KERNEL, LAYERS, Layer
from toolkit import Report, Test, TestPlan, plural

if TYPE_CHECKING:
    from ci_ut.repo.repository import Repository
    from toolkit import Result, TestRequest

_MOST_NAMES = 20


class Pick(NamedTuple):
    """One layer of one op, to be tested on one SoC."""

    op: OpDir
    soc: str
    reason: str


class OpTests:
    def __init__(self, repository: Repository, request: TestRequest) -> None:
        self._repository = repository
        self._request = request
        self._options = options = request.options
        self._settings = repository.settings
        self._wanted = [chip.name for chip in (*request.chips, *map(repository.chip, options.soc or ()))]
        self._named = {op.id for op in request.selection.ops} if request.specs else None
        self._script = BuildScript(repository, request.jobs)

        self._tests: list[Test] = []
        self._notes: list[str] = []
        self._dormant: list[str] = []
        self._untested: dict[str, None] = {}
        self._kernel_picks: dict[str, list[Pick]] = {}

    def plan(self) -> TestPlan:
        request, options = self._request, self._options
        if request.changed is not None or request.specs or not options.suite:
            for layer in (LAYERS[name] for name in dict.fromkeys(options.layer or [KERNEL.name])):
                self._add_calls(layer, self._picks(layer, self._reasons(layer)))
        for suite in suites.triggered(
            self._repository, () if request.specs else request.changed or (), options.suite or ()
        ):
            self._add_suite(suite)
        self._repository.save()
        report = {"dormant": self._dormant, "untested": list(self._untested)}
        return TestPlan(self._tests, self._notes, report, conclude=self._conclude)

    def _reasons(self, layer: Layer) -> dict[str, str]:
        """Why each op is to be tested, if it can be."""
        repository, changed = self._repository, self._request.changed
        if changed is None:
            tested = [op.id for op in repository.ops if layer.name in op.tests]
            return dict.fromkeys(tested if self._named is None else self._named, "asked for")
        follow_deps = self._flag_or_setting("follow_deps")
        impact = impact_of(repository, layer, changed, follow_deps=follow_deps)
        # A library needs no UT of its own while its users' run.
        used = {op.id for chain in impact.chains.values() if chain[1:] and (op := repository.owner(chain[0]))}
        reasons = {}
        for name, chain in impact.chains.items():
            op = repository.by_id[name]
            tests = op.tests.get(layer.name, ())
            if tests or op.chips or name not in used:
                reasons[name] = " -> ".join(chain if not tests or chain[-1].startswith(tests) else [*chain, tests[0]])
        if unaffected := [name for name in impact.unaffected if self._in_scope(name)]:
            self._notes.append(f"changed, but in no file that the {layer.name} UT uses: {_listed(unaffected)}")
        if impact.harness:
            cause = impact.harness[0]
            reasons = dict.fromkeys(self._stand_ins(layer, impact.harness), f"{cause} -> the UT harness") | reasons
        return reasons

    def _stand_ins(self, layer: Layer, changed: Sequence[str]) -> list[str]:
        """The ops to test because the harness changed."""
        opening = f"{_listed(changed, 3)} could affect any op's {layer.name} UT, so"
        if self._settings.on_harness_change == "all" or self._named is not None:
            self._notes.append(f"{opening} all are selected")
            return [op.id for op in self._repository.ops if layer.name in op.tests]
        names = [op.id for op in smoke_set(self._repository, layer, self._wanted)]
        self._notes.append(
            f"{opening} a smoke set stands for them: {', '.join(names) or 'it is empty'} "
            '(on_harness_change = "all" selects every op)'
        )
        return names

    def _picks(self, layer: Layer, reasons: dict[str, str]) -> list[Pick]:
        repository = self._repository
        picks: list[Pick] = []
        untested, elsewhere = [], []
        for op in repository.by_id.values() if reasons else ():
            if op.id not in reasons or not self._in_scope(op.id):
                continue
            if layer.name not in op.tests:
                untested.append(op.id)
            elif layer is KERNEL and op.dormant:
                self._dormant.append(op.id)
                self._notes.append(f"dormant: the kernel UT of {op.id} runs on no SoC: {op.dormant}")
            elif chips := self._chips(op, layer):
                picks += [Pick(op, repository.soc(chip), reasons[op.id]) for chip in chips]
            else:
                elsewhere.append(op.id)
        self._untested |= dict.fromkeys(untested)
        if untested:
            self._notes.append(f"untested: there is no {layer.name} UT for {_listed(untested)}")
        if elsewhere:
            socs = ", ".join(map(repository.soc, self._wanted))
            self._notes.append(f"left out: there is no {layer.name} UT on {socs} for {_listed(elsewhere)}")
        return picks

    def _chips(self, op: OpDir, layer: Layer) -> Sequence[str]:
        chips = self._repository.chips_of(op, layer)
        if self._wanted:
            return [chip for chip in chips if chip in self._wanted]
        if layer is KERNEL:
            return chips
        usual = [self._repository.chip(soc).name for soc in self._settings.host_socs]
        return [chip for chip in chips if chip in usual] or chips[:1]

    def _add_calls(self, layer: Layer, picks: Sequence[Pick]) -> None:
        batch = self._flag_or_setting("batch")
        groups: dict[tuple[str, str], list[Pick]] = {}
        for pick in picks:
            groups.setdefault((pick.op.tree if batch else pick.op.id, pick.soc), []).append(pick)
        inputs = None
        if picks and not self._options.dry_run:
            from ci_ut.op_ut.inputs import Inputs

            inputs = Inputs(self._repository, layer)
        for group in groups.values():
            ops, (op, soc, reason) = [pick.op for pick in group], group[0]
            name, labels = f"{op.id} {layer.name} UT ({soc})", {"op": op.id, "layer": layer.name}
            if len(group) > 1:
                name, labels = f"{op.tree} {layer.name} UTs ({soc})".lstrip(), {"layer": layer.name}
                reason = f"a batch of {len(group)} ops"
                self._notes += [f"in {name}: {pick.op.id}: {pick.reason}" for pick in group]
            cov = self._settings.cov and not self._options.no_cov
            call = Call(tuple(each.name for each in ops), soc, (layer.name,), op.tree, cov)
            self._tests.append(
                Test(self._script.action(call, name, labels, inputs.of(ops) if inputs else None), reason)
            )
            if layer is KERNEL:
                self._kernel_picks[name] = group

    def _add_suite(self, suite: suites.SuiteRun) -> None:
        """Its calls are never cached: a suite is there for changes that no file shows, such as a new CI image."""
        repository = self._repository
        ids = {name: op_id(call.tree, call.ops[0]) for name, call in suite.calls.items()}
        unknown = list(dict.fromkeys(op for op in ids.values() if op not in repository.by_id))
        if not suite.built_in:
            repository.named(unknown, f"suites.{suite.name}")
        elif unknown:
            self._notes.append(
                f"left out of the suite {suite.name}: {plural(len(unknown), 'op')} that this repository lacks "
                f"({_listed(unknown, 5)}); list your own in [tk.plugins.ci_ut.suites.{suite.name}] calls"
            )
        socs = [repository.soc(chip) for chip in self._wanted]
        for name, call in suite.calls.items():
            if ids[name] not in unknown and (not socs or call.soc in socs):
                action = self._script.action(call, name, {"op": ids[name], "suite": suite.name})
                self._tests.append(Test(action, suite.reason))

    def _conclude(self, results: Sequence[Result]) -> Report:
        mine = {result.action.name for result in results}
        socs: dict[str, list[str]] = {}
        reasons: dict[str, str] = {}
        for pick in (pick for name, group in self._kernel_picks.items() if name in mine for pick in group):
            socs.setdefault(pick.op.id, []).append(pick.soc)
            reasons[pick.op.id] = pick.reason
        data: dict[str, object] = {"selected": [{"op": op, "socs": socs[op], "reason": reasons[op]} for op in socs]}
        lines = [shlex.join(result.action.argv) for result in results] if self._options.dry_run else []
        if self._options.compare_legacy:
            from ci_ut.op_ut.legacy import comparison

            needed: dict[str, list[str]] = {}
            for pick in (pick for group in self._kernel_picks.values() for pick in group):
                needed.setdefault(pick.op.id, []).append(pick.soc)
            compared = comparison(self._repository, self._request.changed or (), needed)
            lines.append(compared.text)
            data |= compared.data
        return Report("\n".join(lines), data)

    def _in_scope(self, op: str) -> bool:
        return self._named is None or op in self._named

    def _flag_or_setting(self, name: str) -> bool:
        flag = getattr(self._options, name)
        return bool(getattr(self._settings, name) if flag is None else flag)


def _listed(names: Sequence[str], most: int = _MOST_NAMES) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")
