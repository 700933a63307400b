"""What ops-nn's scripts/ci/check_kernel_ut.sh selects and runs, faults included."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ci_ut.op_ut import suites
from ci_ut.op_ut.build_script import BuildScript, Call
from ci_ut.op_ut.flags import THIRD_PARTY_OPTION, THIRD_PARTY_VARIABLE
from ci_ut.op_ut.layers import KERNEL, LAYERS
from toolkit import Report, Test, TestPlan, log

if TYPE_CHECKING:
    from ci_ut.op_ut.uts import Uts
    from toolkit import Result, TestRequest

SOCS = ("ascend910b", "ascend310p", "ascend950")
_JOBS = 16
# Prints $1 before the command and $2 if it fails, so that both stand in its output, as they did in the script's.
_ECHO_AROUND = 'printf "%s\\n" "$1"; failed=$2; shift 2; "$@" || { status=$?; printf "%s\\n" "$failed"; exit $status; }'


def legacy_selection(uts: Uts, changed: Sequence[str]) -> dict[str, str]:
    """The ops that the script runs, in its order, each with the path that chose it."""
    root = uts.workspace.root
    rank: dict[str, int] = {}
    for category in uts.repository.categories:
        for name in uts.repository.index.folders(category):
            if "common" not in name and os.path.isdir(f"{root}/{category}/{name}/tests/ut/op_kernel"):
                rank.setdefault(name, len(rank))
    selected: dict[str, str] = {}
    for path in changed:
        if "op_kernel" in path and "/op_api/" not in path and not path.endswith(".md"):
            named = [folder for folder in path.split("/")[1:-1] if folder in rank]
            if named:
                selected.setdefault(min(named, key=rank.__getitem__), path)
    return selected


def legacy_plan(uts: Uts, request: TestRequest) -> TestPlan:
    options, changed, settings = request.options, request.changed or (), uts.settings
    cov, jobs = settings.cov and not options.no_cov, options.jobs or _JOBS
    script, third_party = BuildScript(uts, request, jobs), os.environ.get(THIRD_PARTY_VARIABLE, "")
    echoes: dict[str, tuple[str, str]] = {}

    def test(call: Call, name: str, labels: dict[str, str], reason: str) -> Test:
        soc = uts.soc(call.chip)
        start = ["bash", script.flags.command[-1], *_arguments(call, soc)]
        command = (*start, f"{THIRD_PARTY_OPTION}={third_party}", f"-j{jobs}", *settings.build_args)
        echoes[name] = _echoes(call, soc, start, in_suite="suite" in labels)
        argv = ("sh", "-c", _ECHO_AROUND, "sh", *echoes[name], *command)
        return Test(script.runner.action(argv, name, {**labels, "soc": soc}), reason, command=command)

    selected, tests = legacy_selection(uts, changed), []
    for op, path in selected.items():
        for soc in SOCS:
            call = Call((op,), uts.chip(soc).name, (KERNEL.name,), cov=cov)
            tests.append(test(call, f"{op} kernel UT ({soc})", {"op": op, "layer": KERNEL.name}, path))
    for suite in suites.triggered(uts, changed):
        for name, call in suite.calls.items():
            tests.append(test(call, name, {"op": call.ops[0], "suite": suite.name}, suite.reason))
    if tests and not third_party:
        log.warning(f"${THIRD_PARTY_VARIABLE} is not set; as the script did, --legacy passes build.sh an empty path")

    def conclude(results: Sequence[Result]) -> Report:
        # These lines have been streamed to stderr, so a log that holds both streams has them already.
        repeated = [] if not options.dry_run and os.path.sameopenfile(1, 2) else results
        started = [result for result in repeated if options.dry_run or result.status != "skipped"]
        lines = [line for r in started for line in echoes[r.action.name][: 2 if r.status == "failed" else 1]]
        socs: dict[str, list[str]] = {}
        for labels in (result.action.labels for result in results if "suite" not in result.action.labels):
            socs.setdefault(labels["op"], []).append(labels["soc"])
        entries = [{"op": op, "socs": names, "reason": selected[op]} for op, names in socs.items()]
        return Report("\n".join(lines), {"selected": entries})

    return TestPlan(tests, fail_fast=True, stream=True, conclude=conclude)


def _arguments(call: Call, soc: str) -> list[str]:
    flags = [LAYERS[layer].flag for layer in call.layers]
    tree = [f"--{call.tree}"] if call.tree else []
    return ["-u", *flags, f"--ops={call.ops[0]}", *(["--cov"] if call.cov else []), f"--soc={soc}", *tree]


def _echoes(call: Call, soc: str, command: list[str], *, in_suite: bool) -> tuple[str, str]:
    """The script's lines before a call and after its failure, to the byte, for whatever reads a CI log."""
    words = command if in_suite or call.cov else [*command[:-1], "", command[-1]]
    failed = [*call.ops, soc if in_suite else "", "/".join(call.layers), "ut fail"]
    return f"[EXECUTE_COMMAND] {' '.join(words)}", " ".join(filter(None, failed))


def comparison(uts: Uts, changed: Sequence[str], needed: dict[str, list[str]]) -> Report:
    """How the script would have done, given the SoCs on which each affected op has a kernel UT."""
    old = legacy_selection(uts, changed)
    missed = [op for op, socs in needed.items() if op not in old or not set(socs) <= set(SOCS)]
    needless = [op for op in old if op not in needed]
    live = {op.id: set(map(uts.soc, unit.chips)) for op, unit in uts.units(KERNEL).items()}
    empty = sum(soc not in live.get(op, ()) for op in old for soc in SOCS)
    lines = [
        f"check_kernel_ut.sh would have run {len(needed) - len(missed)} of these {len(needed)} ops; "
        f"{empty} of its {len(old) * len(SOCS)} calls would have tested nothing"
    ]
    lines += [f"  it would have missed: {', '.join(missed)}"] if missed else []
    lines += [f"  it would have run for nothing: {', '.join(needless)}"] if needless else []
    data = {"selected": list(old), "missed": missed, "needless": needless, "empty_calls": empty}
    return Report("\n".join(lines), {"legacy": data})
