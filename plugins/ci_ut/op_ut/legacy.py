"""What ops-nn's scripts/ci/check_kernel_ut.sh selects and runs, faults included."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ci_ut.op_ut import suites
from ci_ut.op_ut.build_script import THIRD_PARTY_VARIABLE, BuildScript, Call
from ci_ut.repo.layers import KERNEL
from ci_ut.repo.layout import subfolders
from toolkit import Report, Test, TestPlan, log

if TYPE_CHECKING:
    from ci_ut.repo.repository import Repository
    from toolkit import Result, TestRequest

SOCS = ("ascend910b", "ascend310p", "ascend950")
_JOBS = 16


def legacy_selection(repository: Repository, changed: Sequence[str]) -> dict[str, str]:
    """The ops that the script runs, in its order, each with the path that chose it."""
    root = repository.workspace.root
    rank: dict[str, int] = {}
    for category in repository.categories:
        for name in subfolders(f"{root}/{category}"):
            if "common" not in name and os.path.isdir(f"{root}/{category}/{name}/{KERNEL.tests[0]}"):
                rank.setdefault(name, len(rank))
    selected: dict[str, str] = {}
    for path in changed:
        if "op_kernel" in path and "/op_api/" not in path and not path.endswith(".md"):
            named = [folder for folder in path.split("/")[1:-1] if folder in rank]
            if named:
                selected.setdefault(min(named, key=rank.__getitem__), path)
    return selected


def legacy_plan(repository: Repository, request: TestRequest) -> TestPlan:
    options, changed = request.options, request.changed or ()
    cov = repository.settings.cov and not options.no_cov
    script = BuildScript(repository, options.jobs or _JOBS, always_third_party=True)
    selected = legacy_selection(repository, changed)
    calls: dict[str, Call] = {}
    tests = []
    for op, path in selected.items():
        for soc in SOCS:
            name = f"{op} kernel UT ({soc})"
            calls[name] = Call((op,), soc, (KERNEL.name,), cov=cov)
            tests.append(Test(script.action(calls[name], name, {"op": op, "layer": KERNEL.name}), path))
    for suite in suites.triggered(repository, changed):
        calls |= suite.calls
        for name, call in suite.calls.items():
            tests.append(Test(script.action(call, name, {"op": call.ops[0], "suite": suite.name}), suite.reason))
    if tests and not os.environ.get(THIRD_PARTY_VARIABLE):
        log.warning(f"${THIRD_PARTY_VARIABLE} is not set; as the script did, --legacy passes build.sh an empty path")

    def conclude(results: Sequence[Result]) -> Report:
        started = [result for result in results if options.dry_run or result.status != "skipped"]
        lines = [line for result in started for line in _echoes(result, calls[result.action.name])]
        socs: dict[str, list[str]] = {}
        for labels in (result.action.labels for result in results if "suite" not in result.action.labels):
            socs.setdefault(labels["op"], []).append(labels["soc"])
        entries = [{"op": op, "socs": names, "reason": selected[op]} for op, names in socs.items()]
        return Report("\n".join(lines), {"selected": entries})

    return TestPlan(tests, fail_fast=True, conclude=conclude)


def _echoes(result: Result, call: Call) -> list[str]:
    """The script's own lines about one call, to the byte, for whatever reads a CI log."""
    words, in_suite = call.arguments(), "suite" in result.action.labels
    if not in_suite and not call.cov:
        words.insert(-1, "")
    lines = [f"[EXECUTE_COMMAND] {' '.join([*result.action.argv[:2], *words])}"]
    if result.status == "failed":
        what = [call.soc] if in_suite else []
        lines.append(" ".join(filter(None, [*call.ops, *what, "/".join(call.layers), "ut fail"])))
    return lines


def comparison(repository: Repository, changed: Sequence[str], needed: dict[str, list[str]]) -> Report:
    """How the script would have done, given the SoCs on which each affected op has a kernel UT."""
    old = legacy_selection(repository, changed)
    missed = [op for op, socs in needed.items() if op not in old or not set(socs) <= set(SOCS)]
    needless = [op for op in old if op not in needed]
    live = {op: set(map(repository.soc, repository.by_id[op].kernel_chips)) for op in old if op in repository.by_id}
    empty = sum(soc not in live.get(op, ()) for op in old for soc in SOCS)
    lines = [
        f"check_kernel_ut.sh would have run {len(needed) - len(missed)} of these {len(needed)} ops; "
        f"{empty} of its {len(old) * len(SOCS)} calls would have tested nothing"
    ]
    lines += [f"  it would have missed: {', '.join(missed)}"] if missed else []
    lines += [f"  it would have run for nothing: {', '.join(needless)}"] if needless else []
    data = {"selected": list(old), "missed": missed, "needless": needless, "empty_calls": empty}
    return Report("\n".join(lines), {"legacy": data})
