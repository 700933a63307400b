"""`tk test`."""

from __future__ import annotations

import os
import re
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator, Sequence
from dataclasses import replace

from toolkit.cli import running
from toolkit.cli.changes import add_change_arguments, changed_paths
from toolkit.cli.views import verdicts
from toolkit.cli.views.summary import result_json
from toolkit.commands import Report
from toolkit.engine.action import Result, dry_result
from toolkit.errors import TkError
from toolkit.goals.build import Build
from toolkit.goals.run import RunFlags, execute, start_build
from toolkit.goals.shards import Shard, read_durations
from toolkit.goals.test import Test, TestPlan, TestRequest, plan_tests, with_dependencies
from toolkit.logs import log
from toolkit.text import plural, split_list
from toolkit.workspace.workspace import Workspace

_MOST_RETRIES = 100


def add_arguments(parser: ArgumentParser) -> None:
    running.add_selection_arguments(parser)
    add_change_arguments(parser)
    running.add_run_arguments(parser)
    add = parser.add_argument
    add("--kind", action="append", metavar="NAME", help="only tests of this kind, target type or plugin")
    add("--fail-fast", action="store_true", help="start nothing more after a failure")
    add(
        "--retries", type=_retries, metavar="N", help="try a failed test N more times; a late pass is reported as flaky"
    )
    add("--junit", metavar="FILE", help="write the results as JUnit XML")
    add("--shard", type=_shard, metavar="I/N", help="run the Ith of N parts of the plan, counting from 1")
    add(
        "--durations",
        action="append",
        metavar="FILE",
        help="balance the shards by this earlier report; may be repeated",
    )


def run(workspace: Workspace, options: Namespace) -> Report:
    started = time.monotonic()
    build = start_build(workspace, options, options.specs, options.chip or ())
    durations = _durations(options)
    if options.junit:
        _clear_junit(options.junit)
    request = TestRequest(build, options, options.specs, changed_paths(workspace, options))
    plans = plan_tests(request, [kind for kinds in options.kind or () for kind in split_list(kinds)])
    planned = [test for plan in plans for test in plan.tests]
    tests = _share(planned, options.shard, durations) if options.shard else planned
    results = _execute(build, request, tests, fail_fast=options.fail_fast or any(plan.fail_fast for plan in plans))

    reasons = {test.action.name: test.reason for test in tests}
    if options.junit:
        from toolkit.cli.views.junit import write_junit

        write_junit(options.junit, results, reasons)
    tested = [result for result in results if result.action.name in reasons]
    extras = list(_conclusions(plans, tested))
    notes = [note for plan in plans for note in plan.notes]
    if tested:
        summary = verdicts.tally(tested) + ("" if options.dry_run else f" ({time.monotonic() - started:.1f} s)")
    else:
        summary = f"no tests selected: {_why_none(request, len(planned))}"

    data: dict[str, object] = {"selected": [], "dormant": []}
    for keys in (*(plan.report for plan in plans), *(extra.data for extra in extras)):
        for key, value in keys.items():
            old = data.get(key)
            data[key] = [*old, *value] if isinstance(old, list) and isinstance(value, list) else value
    data |= {
        "commands": [test.action.argv for test in tests if test.action.function is None],
        "tests": [verdicts.test_json(result, reasons[result.action.name]) for result in tested],
        "actions": [result_json(result) for result in results if result.action.name not in reasons],
        "changed": request.changed,
        "notes": notes,
        "summary": summary,
    }
    lines = [verdicts.table(tested, reasons), *(extra.text for extra in extras), *notes]
    lines += [*filter(None, map(verdicts.trouble, results)), summary]
    ok = all(result.status != "failed" for result in results) and all(extra.ok for extra in extras)
    return Report("\n".join(filter(None, lines)), data, ok)


def _execute(build: Build, request: TestRequest, tests: Sequence[Test], *, fail_fast: bool) -> list[Result]:
    options, actions = request.options, [test.action for test in tests]
    if options.dry_run or not actions:  # It takes no lock and hashes nothing, so it is quick even beside a run.
        return [dry_result(action) for action in actions]
    if options.retries is not None:
        actions = [replace(action, retries=options.retries) for action in actions]
    return execute(build, with_dependencies(request, actions), replace(RunFlags.of(options), keep_going=not fail_fast))


def _conclusions(plans: Sequence[TestPlan], results: Sequence[Result]) -> Iterator[Report]:
    for plan in plans:
        if plan.conclude:
            own = {test.action.name for test in plan.tests}
            yield plan.conclude([result for result in results if result.action.name in own])


def _why_none(request: TestRequest, planned: int) -> str:
    changed = request.changed
    if planned:
        return f"the plan has {plural(planned, 'test')}, and none falls to shard {request.options.shard}"
    within = f" in {', '.join(request.specs)}" if request.specs else ""
    within += f" for {', '.join(chip.name for chip in request.chips)}" if request.chips else ""
    if changed is None:
        return f"there are none{within or ' in this workspace'}"
    if not changed:
        return "no file changed"
    if all(path.lower().endswith(".md") for path in changed):
        return f"{plural(len(changed), 'changed file')}, only documentation"
    examples = ", ".join(changed[:3]) + (", ..." if changed[3:] else "")
    return f"no test that can run{within} depends on the {plural(len(changed), 'changed file')} ({examples})"


def _share(tests: Sequence[Test], shard: Shard, durations: dict[str, float]) -> list[Test]:
    names = [test.action.name for test in tests]
    if durations and names and durations.keys().isdisjoint(names):
        log.warning(f"--durations names none of these tests, such as {names[0]!r}; the shards are balanced by count")
    mine = shard.share(names, durations)
    log.info(f"shard {shard} has {len(mine)} of {plural(len(names), 'test')}")
    return [test for test in tests if test.action.name in mine]


def _durations(options: Namespace) -> dict[str, float]:
    if options.durations and not options.shard:
        raise TkError("--durations only balances shards; add --shard I/N, or leave it out")
    return {name: seconds for file in options.durations or () for name, seconds in read_durations(file).items()}


def _clear_junit(path: str) -> None:
    """Find out now whether it can be written; and if this run is cut short, an old report must not speak for it."""
    from toolkit.text import write_text

    write_text(path, "")
    if os.path.isfile(path) and not os.path.islink(path):
        os.unlink(path)


def _shard(text: str) -> Shard:
    match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ArgumentTypeError(f"{text!r} is not a shard; write I/N with I from 1 to N, as in 2/4")
    return Shard(int(match[1]), int(match[2]))


def _retries(text: str) -> int:
    if not re.fullmatch(r"\d{1,3}", text) or int(text) > _MOST_RETRIES:
        raise ArgumentTypeError(f"{text!r} is not a whole number from 0 to {_MOST_RETRIES}")
    return int(text)
