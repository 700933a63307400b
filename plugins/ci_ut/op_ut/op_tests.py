"""Plan the build.sh calls of one `tk test`."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from ci_ut.op_ut import suites
from ci_ut.op_ut.build_script import BuildScript, Call
from ci_ut.op_ut.last_runs import LastRuns
from ci_ut.op_ut.layers import IN_UTEST, KERNEL, LAYERS, LINKING, UTEST
from ci_ut.op_ut.picks import REFUSED, Pick, Picker
from ci_ut.op_ut.selection import LayerReach
from toolkit import Report, Test, TestPlan, TkError, format_list, log, plural

if TYPE_CHECKING:
    from ci_ut.op_ut.coverage import Coverage
    from ci_ut.op_ut.inputs import Inputs
    from ci_ut.op_ut.sharing import SharedCalls
    from ci_ut.op_ut.uts import Uts
    from toolkit import Result, TestRequest


class OpTests:
    def __init__(self, uts: Uts, request: TestRequest, layers: Sequence[str]) -> None:
        self._uts = uts
        self._request = request
        self._options = request.options
        self._settings = uts.settings
        self._layers = [LAYERS[name] for name in layers if name in LAYERS]
        self.impact = LayerReach(uts, request.changed or (), self._flag_or_setting("follow_deps"))
        self._picker = Picker(uts, request, self._layers, self.impact)
        self._notes = self._picker.notes
        self._workers = self._flag_or_setting("workers")
        self._script = BuildScript(uts, request, max(request.jobs // self._workers, 1), self._workers)
        self._last_runs = LastRuns(uts.workspace, lambda: self._script.runner.third_party.key)
        self._picks: dict[str, Pick] = {}
        """By the name of their test."""
        self._shared: dict[str, Call] = {}
        """For a test that shares its call, that call with no ops."""
        self._tests: dict[str, Test] = {}
        self._coverage: Coverage | None = None

    def plan(self) -> TestPlan:
        request, options = self._request, self._options
        only_suites = options.suite and request.changed is None and not request.specs
        tests = list(self._uts_of([] if only_suites else self._picker.picks(self._last_runs)))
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
        self._tests = {test.action.name: test for test in tests}
        return TestPlan(
            tests,
            self._notes,
            {"dormant": self._picker.dormant, "untested": list(self._picker.untested)},
            conclude=self._conclude,
            jobs=self._workers,
            left_out=+self._picker.left_out,
            commands=self._commands,
        )

    def _uts_of(self, picks: Sequence[Pick]) -> Iterator[Test]:
        uts, batch, is_dry = self._uts, self._flag_or_setting("batch"), self._options.dry_run
        cov, inputs = bool(picks) and self._wants_cov(), {}
        if not is_dry:
            from ci_ut.op_ut.inputs import Inputs

            inputs = {layer: Inputs(uts, layer) for layer in {pick.layer for pick in picks}}
        tests: dict[str, Test] = {}
        for pick in picks:
            op, layer, chip, reason = pick
            name = f"{op.id} {layer.name} UT ({uts.soc(chip)})"
            # One program holds the layers of the second framework, so its call stands for any that was asked for.
            label = next(each for each in self._layers if each in IN_UTEST) if layer is UTEST else layer
            call = Call((op.name,), chip, () if layer is UTEST else (layer.name,), op.tree, cov)
            read = None if is_dry else inputs[layer].of(op)
            test = self._script.test(call, name, {"op": op.id, "layer": label.name}, reason, read)
            is_dormant = bool(uts.units(layer)[op].dormant)
            is_local = (op.id, layer) in self._picker.by_record
            tests[name] = (
                replace(test, may_be_empty=is_dormant, in_every_shard=is_local) if is_dormant or is_local else test
            )
            self._picks[name] = pick
            if not is_dormant and (layer in LINKING if batch is None else batch):
                self._shared[name] = call._replace(ops=())
        for call in () if is_dry else dict.fromkeys(self._shared.values()):
            names = [name for name, shared in self._shared.items() if shared == call]
            tests |= self._sharing(call, {name: tests[name] for name in names}, inputs[self._picks[names[0]].layer])
        yield from tests.values()

    def _sharing(self, call: Call, tests: dict[str, Test], inputs: Inputs) -> Iterator[tuple[str, Test]]:
        """Those of `tests` that can share `call`, as they then are."""
        from ci_ut.op_ut.borrowing import Borrowing
        from ci_ut.op_ut.sharing import Member

        calls, picks = self._shared_calls(call), [self._picks[name] for name in tests]
        built = {op: [op, *(chain[0] for chain in self._uts.needed_by(op, layer))] for op, layer, _, _ in picks}
        borrowing = Borrowing(self._uts.repository, {op: inputs.code(op) for ops in built.values() for op in ops})
        for (name, test), (op, *_) in zip(tests.items(), picks, strict=True):
            if len(tests) > 1 and (borrowed := next(borrowing.of(op, built[op]), None)):
                log.debug(
                    f"{name} gets a call of its own, since it may take {borrowed} from an op that it does not declare"
                )
                del self._shared[name]
            else:
                member = Member(op.name, [other.directory for other in built[op]], test.action.inputs)
                yield name, replace(test, action=calls.add(test.action, member))

    def _shared_calls(self, call: Call) -> SharedCalls:
        from ci_ut.op_ut.gtest_shares import split_cases
        from ci_ut.op_ut.sharing import SharedCalls

        script, repository = self._script, self._uts.repository
        return SharedCalls(
            repr(call),
            repository,
            script.runner,
            command=lambda ops: script.command(call._replace(ops=tuple(ops))),
            split=partial(split_cases, repository.workspace.root),
            alone=script.runner.run_alone,
        )

    def _commands(self, tests: Iterable[Test]) -> list[Sequence[str]]:
        """The calls that would be made if no pass were cached and none failed."""
        calls: dict[str | Call, list[str]] = {}
        for name in (test.action.name for test in tests):
            calls.setdefault(self._shared.get(name, name), []).append(name)
        return [
            self._script.command(key._replace(ops=tuple(self._picks[name].op.name for name in names)))
            if isinstance(key, Call)
            else self._tests[key].action.argv
            for key, names in calls.items()
        ]

    def _wants_cov(self) -> bool:
        wanted = bool(self._options.coverage) or (self._settings.cov and not self._options.no_cov)
        if wanted and not self._script.flags.accepts("--cov"):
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
        self._note_runs(results)
        selected = self._kernel_socs(names)
        reasons = {pick.op.id: pick.reason for pick in self._kernel_picks(names)}
        commands = self._commands(self._tests[name] for name in names) if self._options.dry_run else []
        entries = [{"op": op, "socs": socs, "reason": reasons[op]} for op, socs in selected.items()]
        parts = [Report("\n".join(map(shlex.join, commands)), {"selected": entries})]
        if self._picker.left_out[REFUSED] and not self._tests and not self._request.allow_empty:
            parts.append(Report("this build.sh can run none of the selected UTs; --allow-empty accepts that", ok=False))
        if self._options.compare_legacy:
            from ci_ut.op_ut.legacy import comparison

            parts.append(comparison(self._uts, self._request.changed or (), self._kernel_socs(self._picks)))
        if self._coverage and not self._options.dry_run:
            trees = {name: pick.op.tree for name, pick in self._picks.items()}
            parts.append(self._coverage.merge([result for result in results if result.action.name in trees], trees))
        data = {key: value for part in parts for key, value in part.data.items()}
        return Report("\n".join(part.text for part in parts if part.text), data, all(part.ok for part in parts))

    def _note_runs(self, results: Sequence[Result]) -> None:
        uts = {name: (pick.op.id, pick.layer.name, pick.chip) for name, pick in self._picks.items()}
        reads = {uts[name]: paths for name, paths in self._script.runner.reads.items() if name in uts}
        passed = (result.action.name for result in results if result.status in ("built", "cached"))
        self._last_runs.save(reads, {uts[name] for name in passed if name in uts})

    def _kernel_picks(self, names: Iterable[str]) -> list[Pick]:
        picks = filter(None, map(self._picks.get, names))
        return [pick for pick in picks if pick.layer in (KERNEL, UTEST) and KERNEL in self._layers]

    def _kernel_socs(self, names: Iterable[str]) -> dict[str, list[str]]:
        socs: dict[str, list[str]] = {}
        for pick in self._kernel_picks(names):
            socs.setdefault(pick.op.id, []).append(self._uts.soc(pick.chip))
        return socs

    def _flag_or_setting(self, name: str) -> Any:
        flag = getattr(self._options, name)
        return getattr(self._settings, name) if flag is None else flag
