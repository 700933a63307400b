"""`tk test`."""

from __future__ import annotations

import re
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from toolkit.cli import running
from toolkit.cli.changes import add_change_arguments, changed_paths
from toolkit.cli.views import report_files, verdicts
from toolkit.cli.views.summary import result_json
from toolkit.commands import Report
from toolkit.engine.action import Action, Result, dry_result
from toolkit.errors import TkError
from toolkit.goals.build import Build
from toolkit.goals.run import RunFlags, execute, start_build
from toolkit.goals.shards import Shard, read_durations
from toolkit.goals.test import Test, TestPlan, TestRequest, plan_tests, with_dependencies
from toolkit.goals.verdicts import Judge
from toolkit.logs import log
from toolkit.text import format_list, format_size, plural, split_list
from toolkit.workspace.settings import parse_size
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
    add("--summary", metavar="FILE", help="write a Markdown summary, as for a pull request or $GITHUB_STEP_SUMMARY")
    add("--allow-empty", action="store_true", help="do not fail if a test runs no case, or if there is no test")
    add("--shard", type=Shard.parse, metavar="I/N", help="run the Ith of N parts of the plan, counting from 1")
    add(
        "--durations",
        action="append",
        metavar="FILE",
        help="balance the shards by this earlier report; may be repeated",
    )


def run(workspace: Workspace, options: Namespace) -> Report:
    started = time.monotonic()
    options.specs = running.specs_of(options)
    build = start_build(workspace, options, options.specs, options.chip or ())
    durations = _durations(options)
    report_files.prepare(options)
    request = TestRequest(build, options, options.specs, changed_paths(workspace, options))
    plans = plan_tests(request, [kind for kinds in options.kind or () for kind in split_list(kinds)])
    planned = [test for plan in plans for test in plan.tests]
    left_out = sum((Counter(plan.left_out) for plan in plans), Counter[str]())
    # Where there is no test at all, a gate on the changes could never fail.
    by_changes = request.changed is not None and (bool(planned or left_out) or _has_tests(build, options))
    tests = _share(planned, options.shard, durations) if options.shard else planned

    judge = Judge(allow_empty=request.allow_empty)
    actions = [test.action if options.dry_run else judge.action(test) for test in tests if not test.not_run]
    results = _execute(build, request, actions, plans)
    results += [Result(action=test.action, status="skipped", error=test.not_run) for test in tests if test.not_run]
    by_name = {test.action.name: test for test in tests}
    tested = [judge.result(by_name[result.action.name], result) for result in results if result.action.name in by_name]
    built = [result for result in results if result.action.name not in by_name]
    broken = [result for result in built if result.status == "failed"]

    extras = list(_conclusions(plans, [each.result for each in tested]))
    notes = [*(note for plan in plans for note in plan.notes), *(note for result in results for note in result.notes)]
    if tested:
        summary = verdicts.tally(tested) + ("" if options.dry_run else f" ({time.monotonic() - started:.1f} s)")
    elif left_out and not planned:
        summary = "no tests selected"
    else:
        summary = f"no tests selected: {_why_none(request, len(planned), by_changes=by_changes)}"
    if left_out:
        summary += f"; left out: {', '.join(f'{count} {cause}' for cause, count in left_out.items())}"
    ok = all(result.status != "failed" for result in results) and all(extra.ok for extra in extras)
    # A change may affect nothing, and a shard may be left without work. Otherwise the user asked for tests.
    may_test_nothing = request.allow_empty or by_changes or len(tests) < len(planned)
    if ok and not may_test_nothing and all(each.verdict == "empty" and not each.test.allow_empty for each in tested):
        ok = False
        notes += ["no test ran a case; --allow-empty accepts that"] if tested else []
    if ok and tests and all(test.not_run for test in tests) and not (request.allow_empty or options.dry_run):
        ok = False
        notes.append("none of these tests can run on this machine; --allow-empty accepts that")
    report_files.write(options, summary, tested, broken, notes, ok)

    data = _joined([*(plan.report for plan in plans), *(extra.data for extra in extras)]) | {
        "commands": [command for plan in plans for command in _commands(plan, by_name)],
        "left_out": left_out,
        "tests": [verdicts.test_json(each) for each in tested],
        "actions": [result_json(result) for result in built],
        "changed": request.changed,
        "notes": notes,
        "summary": summary,
    }
    lines = [verdicts.table(tested), *verdicts.not_run(tested, with_names=log.verbose)]
    lines += [*(extra.text for extra in extras), *notes, *map(verdicts.failure, broken)]
    lines += [*(line for each in tested for line in verdicts.trouble(each)), summary]
    return Report("\n".join(filter(None, lines)), data, ok)


def _commands(plan: TestPlan, in_shard: Container[str]) -> Iterable[Sequence[str]]:
    tests = [test for test in plan.tests if test.action.name in in_shard and not (test.action.function or test.not_run)]
    return plan.commands(tests) if plan.commands else (test.command or test.action.argv for test in tests)


def _has_tests(build: Build, options: Namespace) -> bool:
    workspace = build.workspace
    if any(workspace.targets) or any(op.tests for op in workspace.ops.values()):
        return True
    return any(plan.tests for plan in plan_tests(TestRequest(build, options, (), None)))


def _execute(build: Build, request: TestRequest, actions: Sequence[Action], plans: Sequence[TestPlan]) -> list[Result]:
    options, workspace = request.options, request.workspace
    if options.dry_run or not actions:  # It takes no lock and hashes nothing, so it is quick even beside a run.
        return [dry_result(action) for action in actions]
    if options.retries is not None:
        actions = [replace(action, retries=options.retries) for action in actions]
    flags = replace(
        RunFlags.of(options),
        keep_going=not (options.fail_fast or any(plan.fail_fast for plan in plans)),
        jobs=max(request.jobs, *(plan.jobs for plan in plans)),
        stream=options.stream or any(plan.stream for plan in plans),
    )
    results = execute(build, with_dependencies(request, actions, plans), flags)
    if any(result.source == "local" and not result.action.sandboxed for result in results):
        from toolkit.goals.work_folders import prune_work

        limit = parse_size(workspace.host_settings.work_max_size)
        if removed := prune_work(workspace, limit):
            log.info(f"removed {plural(len(removed), 'work folder')} to fit [tk] work_max_size ({format_size(limit)})")
    return results


def _joined(reports: Sequence[Mapping[str, object]]) -> dict[str, object]:
    data: dict[str, object] = {"selected": [], "dormant": []}
    for key, value in (item for report in reports for item in report.items()):
        old = data.get(key)
        data[key] = [*old, *value] if isinstance(old, list) and isinstance(value, list) else value
    return data


def _conclusions(plans: Sequence[TestPlan], results: Sequence[Result]) -> Iterator[Report]:
    for plan in plans:
        if plan.conclude:
            own = {test.action.name for test in plan.tests}
            yield plan.conclude([result for result in results if result.action.name in own])


def _why_none(request: TestRequest, planned: int, *, by_changes: bool) -> str:
    changed = request.changed if by_changes else None
    if planned:
        return f"the plan has {plural(planned, 'test')}, and none falls to shard {request.options.shard}"
    within = f" in {', '.join(request.specs)}" if request.specs else ""
    within += f" for {', '.join(chip.name for chip in request.chips)}" if request.chips else ""
    if changed is None:
        return f"there are none that can run{within or ' in this workspace'}"
    if not changed:
        return "no file changed"
    if all(path.lower().endswith(".md") for path in changed):
        return f"{plural(len(changed), 'changed file')}, only documentation"
    files = f"{plural(len(changed), 'changed file')} ({format_list(changed)})"
    return f"no test that can run{within} depends on the {files}"


def _share(tests: Sequence[Test], shard: Shard, durations: dict[str, float]) -> list[Test]:
    names = [test.action.name for test in tests if not test.in_every_shard]
    if durations and names and durations.keys().isdisjoint(names):
        log.warning(f"--durations names none of these tests, such as {names[0]!r}; the shards are balanced by count")
    mine = shard.share(names, durations)
    log.info(f"shard {shard} has {len(mine)} of {plural(len(names), 'test')}")
    return [test for test in tests if test.action.name in mine or test.in_every_shard]


def _durations(options: Namespace) -> dict[str, float]:
    if options.durations and not options.shard:
        raise TkError("--durations only balances shards; add --shard I/N, or leave it out")
    return {name: seconds for file in options.durations or () for name, seconds in read_durations(file).items()}


def _retries(text: str) -> int:
    if not re.fullmatch(r"\d{1,3}", text) or int(text) > _MOST_RETRIES:
        raise ArgumentTypeError(f"{text!r} is not a whole number from 0 to {_MOST_RETRIES}")
    return int(text)
