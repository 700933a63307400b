"""`tk pants`: answer the Pants backend. The two change together, so this is no interface for others."""

from __future__ import annotations

import os
import shutil
from argparse import ArgumentParser, Namespace
from typing import Any

from toolkit.commands import Report
from toolkit.errors import TkError
from toolkit.pants import description
from toolkit.workspace.workspace import Workspace

PROTOCOL = 1
_LOG_LINES = 200


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("question", choices=("schema", "inputs", "tested", "test", "package"))
    add("--address", dest="addresses", action="append", default=[], help="a target that the question is about")
    add("--protocol", type=int, default=PROTOCOL, help="the version that the backend speaks")
    add("--into", metavar="DIR", help="the folder for outputs and test reports")
    add("--force", action="store_true", help="run even cached tests")


def run(workspace: Workspace, options: Namespace) -> Report:
    workspace.require()
    if options.protocol != PROTOCOL:
        raise TkError("the Pants backend is from another tk; delete pants-plugins/tk_pants and run `tk init --pants`")
    if not options.json:
        raise TkError("this command is for the Pants backend, and answers only with --json; try `tk init --pants`")
    specs = [f"//{address.removeprefix('//')}" for address in options.addresses]
    match options.question:
        case "schema":
            return Report(data={"types": description.target_types(workspace), "settings": description.setting_kinds()})
        case "inputs":
            return Report(data=description.unnamed_inputs(workspace))
        case "tested":
            plan = _test(workspace, ["--dry-run", *specs])
            return Report(data={"addresses": list(_tests_by_address(workspace, plan.data, options.addresses))})
        case "test":
            flags = ["--force"] if options.force else []
            flags += [f"--junit={options.into}/tk.xml"] if options.into else []
            report = _test(workspace, [*flags, *specs])
            return Report(data={"verdicts": _verdicts(workspace, report, options.addresses)})
        case _:
            return _package(workspace, specs, options.into)


def _parse(workspace: Workspace, command: str, arguments: list[str]) -> Namespace:
    from toolkit.cli.dispatch import command_parser

    return command_parser(workspace, workspace.plugins.commands()[command]).parse_args(arguments, Namespace(json=True))


def _test(workspace: Workspace, arguments: list[str]) -> Report:
    from toolkit.cli.commands import test

    return test.run(workspace, _parse(workspace, "test", arguments))


def _tests_by_address(workspace: Workspace, report: Any, addresses: list[str]) -> dict[str, list[Any]]:
    tests: dict[str, list[Any]] = {address: [] for address in addresses}
    for entry in report["tests"]:
        op = workspace.ops.get(entry.get("op", ""))
        address = entry.get("target") or (op and op.address)
        # A test that names none of them was chosen for them all.
        for owner in [address] if address in tests else addresses:
            tests[owner].append(entry)
    return {address: entries for address, entries in tests.items() if entries}


def _verdicts(workspace: Workspace, report: Report, addresses: list[str]) -> dict[str, dict[str, object]]:
    data: Any = report.data
    tested = _tests_by_address(workspace, data, addresses)
    verdicts = {address: _verdict(tests, data["actions"]) for address, tests in tested.items()}
    if not report.ok and all(verdict["ok"] for verdict in verdicts.values()):  # A plugin failed the run as a whole.
        return {address: {"ok": False, "output": report.text} for address in verdicts}
    return verdicts


def _verdict(tests: list[Any], dependencies: list[Any]) -> dict[str, object]:
    from toolkit.progress import log_tail

    lines = []
    for entry in tests:
        lines.append(": ".join(filter(None, (entry["verdict"], entry["name"], entry.get("error")))))
        lines.append(log_tail(entry.get("log", ""), _LOG_LINES))
    if any(entry["status"] == "skipped" for entry in tests):
        for failed in (entry for entry in dependencies if entry["status"] == "failed"):
            lines.append(f"failed: {failed.get('op') or failed.get('target')}: {failed['error']}")
            lines.append(log_tail(failed.get("log", ""), _LOG_LINES))
    passed = all(entry["status"] in ("built", "cached") for entry in tests)
    return {"ok": passed, "output": "\n".join(filter(None, lines))}


def _package(workspace: Workspace, specs: list[str], into: str | None) -> Report:
    """Build the targets, and copy their own folders of `dist` for Pants to capture."""
    from toolkit.goals.run import run_build

    results = run_build(workspace, specs)
    if not all(result.ok for result in results):
        return Report(ok=False)
    selection = workspace.select(specs)
    wanted = {*(target.address for target in selection.targets), *(op.id for op in selection.ops)}
    own = (result.action for result in results)
    dests = [action.dest for action in own if not wanted.isdisjoint(map(action.labels.get, ("target", "op")))]
    folders = [os.path.relpath(dest, workspace.dist_dir) for dest in dests if dest]
    for folder in folders if into else ():
        shutil.copytree(workspace.dist_dir / folder, f"{into}/{folder}", symlinks=True)
    return Report(data={"folders": folders})
