"""Plan the build.sh calls of one `tk test`."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ci_ut.op_ut import suites
from ci_ut.op_ut.build_script import BuildScript, Call
from ci_ut.op_ut.layers import IN_UTEST, KERNEL, LAYERS, UTEST
from ci_ut.op_ut.picks import Pick, Picker
from toolkit import Report, Test, TestPlan, TkError, format_list, plural

if TYPE_CHECKING:
    from ci_ut.op_ut.coverage import Coverage
    from ci_ut.op_ut.uts import Uts
    from toolkit import Result, TestRequest


class OpTests:
    def __init__(self, uts: Uts, request: TestRequest) -> None:
        self._uts = uts
        self._request = request
        self._options = options = request.options
        self._settings = uts.settings
        names = options.layer or self._settings.layers
        self._layers = [LAYERS[name] for name in dict.fromkeys(LAYERS if "all" in names else names)]
        self._picker = Picker(uts, request, self._layers, self._flag_or_setting("follow_deps"))
        self._notes = self._picker.notes
        self._workers = self._flag_or_setting("workers")
        self._script = BuildScript(uts, max(request.jobs // self._workers, 1), self._workers)
        self._groups: dict[str, list[Pick]] = {}
        """What each call tests, by its name."""
        self._commands: dict[str, Sequence[str]] = {}
        self._coverage: Coverage | None = None

    def plan(self) -> TestPlan:
        request, options = self._request, self._options
        only_suites = options.suite and request.changed is None and not request.specs
        tests = list(self._calls([] if only_suites else self._picker.picks()))
        triggers = () if request.specs else request.changed or ()
        for suite in suites.triggered(self._uts, triggers, options.suite or ()):
            tests += self._suite_calls(suite)
        if options.compare_legacy and KERNEL not in self._layers:
            raise TkError("--compare-legacy compares kernel UTs; add kernel to --layer")
        if options.coverage:
            from ci_ut.op_ut.coverage import Coverage

            self._coverage = Coverage(self._uts, options.coverage)
            if not options.dry_run:
                self._coverage.clear()
        self._commands = {test.action.name: test.command for test in tests}
        report = {"dormant": self._picker.dormant, "untested": list(self._picker.untested)}
        return TestPlan(tests, self._notes, report, conclude=self._conclude, jobs=self._workers)

    def _calls(self, picks: Sequence[Pick]) -> Iterator[Test]:
        batch = self._flag_or_setting("batch")
        groups: dict[tuple[str, str, str], list[Pick]] = {}
        for pick in picks:
            groups.setdefault((pick.layer.name, pick.op.tree if batch else pick.op.id, pick.chip), []).append(pick)
        cov = bool(picks) and self._wants_cov()
        inputs = {}
        if not self._options.dry_run:
            from ci_ut.op_ut.inputs import Inputs

            inputs = {layer: Inputs(self._uts, layer) for layer in {pick.layer for pick in picks}}
        for group in groups.values():
            ops, (op, layer, chip, reason) = [pick.op for pick in group], group[0]
            # One program holds the layers of the second framework, so its call stands for any that was asked for.
            label = next(each for each in self._layers if each in IN_UTEST) if layer is UTEST else layer
            soc = self._uts.soc(chip)
            name, labels = f"{op.id} {layer.name} UT ({soc})", {"op": op.id, "layer": label.name}
            if len(group) > 1:
                name, labels = f"{op.tree} {layer.name} UTs ({soc})".lstrip(), {"layer": label.name}
                reason = f"a batch of {len(group)} ops"
                self._notes += [f"in {name}: {pick.op.id}: {pick.reason}" for pick in group]
            self._groups[name] = group
            call = Call(tuple(each.name for each in ops), chip, () if layer is UTEST else (layer.name,), op.tree, cov)
            test = self._script.test(call, name, labels, reason, inputs[layer].of(ops) if inputs else None)
            yield replace(test, may_be_empty=all(self._uts.units(layer)[each].dormant for each in ops))

    def _wants_cov(self) -> bool:
        wanted = bool(self._options.coverage) or (self._settings.cov and not self._options.no_cov)
        if wanted and not self._script.script.accepts("--cov"):
            if self._options.coverage:
                raise TkError("--coverage needs build.sh's --cov, which this revision lacks; leave the flag out")
            return False
        return wanted

    def _suite_calls(self, suite: suites.SuiteRun) -> Iterator[Test]:
        """They are never cached: a suite is there for changes that no file shows, such as a new CI image."""
        uts = self._uts
        ids = {name: f"{call.tree}/{call.ops[0]}".lstrip("/") for name, call in suite.calls.items()}
        unknown = list(dict.fromkeys(op for op in ids.values() if op not in uts.repository.by_id))
        if not suite.built_in:
            uts.named(unknown, f"suites.{suite.name}")
        elif unknown:
            self._notes.append(
                f"left out of the suite {suite.name}: {plural(len(unknown), 'op')} that this repository lacks "
                f"({format_list(unknown, 5)}); list your own in [tk.plugins.ci_ut.suites.{suite.name}] calls"
            )
        for name, call in suite.calls.items():
            if ids[name] not in unknown and (not self._picker.chips or call.chip in self._picker.chips):
                test = self._script.test(call, name, {"op": ids[name], "suite": suite.name}, suite.reason, None)
                yield replace(test, may_be_empty=suite.built_in)  # Upstream's lists name ops with no such UT.

    def _conclude(self, results: Sequence[Result]) -> Report:
        names = [result.action.name for result in results]
        selected = self._kernel_socs(names)
        reasons = {pick.op.id: pick.reason for pick in self._kernel_picks(names)}
        commands = [shlex.join(self._commands[name]) for name in names] if self._options.dry_run else []
        entries = [{"op": op, "socs": socs, "reason": reasons[op]} for op, socs in selected.items()]
        parts = [Report("\n".join(commands), {"selected": entries})]
        if self._picker.refused and not self._commands and not self._request.allow_empty:
            parts.append(Report("this build.sh can run none of the selected UTs; --allow-empty accepts that", ok=False))
        if self._options.compare_legacy:
            from ci_ut.op_ut.legacy import comparison

            parts.append(comparison(self._uts, self._request.changed or (), self._kernel_socs(self._groups)))
        if self._coverage and not self._options.dry_run:
            trees = {name: group[0].op.tree for name, group in self._groups.items()}
            parts.append(self._coverage.merge([result for result in results if result.action.name in trees], trees))
        data = {key: value for part in parts for key, value in part.data.items()}
        return Report("\n".join(part.text for part in parts if part.text), data, all(part.ok for part in parts))

    def _kernel_picks(self, calls: Iterable[str]) -> list[Pick]:
        picks = (pick for name in calls for pick in self._groups.get(name, ()))
        return [pick for pick in picks if pick.layer in (KERNEL, UTEST) and KERNEL in self._layers]

    def _kernel_socs(self, calls: Iterable[str]) -> dict[str, list[str]]:
        socs: dict[str, list[str]] = {}
        for pick in self._kernel_picks(calls):
            socs.setdefault(pick.op.id, []).append(self._uts.soc(pick.chip))
        return socs

    def _flag_or_setting(self, name: str) -> Any:
        flag = getattr(self._options, name)
        return getattr(self._settings, name) if flag is None else flag
