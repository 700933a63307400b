"""`tk test`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from toolkit.cli import running
from toolkit.cli.changes import add_change_arguments, changed_paths
from toolkit.commands import Report
from toolkit.goals.test import TestPlan, TestRequest
from toolkit.workspace.workspace import Workspace


def add_arguments(parser: ArgumentParser) -> None:
    running.add_selection_arguments(parser)
    add_change_arguments(parser)
    running.add_run_arguments(parser)
    parser.add_argument("--fail-fast", action="store_true", help="start nothing more after a failure")


def run(workspace: Workspace, options: Namespace) -> Report:
    build = running.start_build(workspace, options)
    request = TestRequest(build, options, options.specs, changed_paths(workspace, options))
    plans: list[TestPlan] = workspace.plugins.call("tk_test", request=request)
    tests = {test.action.name: test for plan in plans for test in plan.tests}
    actions = [*build._planner.actions(), *(test.action for test in tests.values())]
    results = running.execute(build, actions, options, keep_going=not options.fail_fast)

    tested = [result for result in results if result.action.name in tests]
    lines = [note for plan in plans for note in plan.notes]
    lines += [f"{result.status}: {result.action.name}: {tests[result.action.name].reason}" for result in tested]
    data = {key: value for plan in plans for key, value in plan.report.items()}
    data["tests"] = [running.result_json(result) | {"reason": tests[result.action.name].reason} for result in tested]
    return Report("\n".join(lines) or "no tests selected", data, all(r.status != "failed" for r in results))
