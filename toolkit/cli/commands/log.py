"""`tk log`."""

from __future__ import annotations

import os
import shutil
import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from toolkit.commands import Report
from toolkit.engine.action_logs import ActionLog, ActionLogs
from toolkit.errors import TkError, did_you_mean
from toolkit.logs import log
from toolkit.progress import shown
from toolkit.text import format_size, format_table
from toolkit.workspace.workspace import Workspace

_MOST_JSON_BYTES = 1 << 20
_NONE_YET = "an action has one only once it has run in this checkout; --force runs one that is cached"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("name", nargs="*", metavar="NAME", help="an action, its op or target, or part of its name; by default list all")
    add("--chip", action="append", metavar="CHIPS", help="only these chips, as in A2,A3")


def run(workspace: Workspace, options: Namespace) -> Report:
    workspace.require()
    logs = ActionLogs(str(workspace.state_dir)).all()
    if chips := {chip.name for chip in workspace.chips.select(options.chip or ())}:
        logs = [each for each in logs if each.labels.get("chip") in chips]
    if not options.name:
        rows = [(each.name, _written(each), format_size(os.path.getsize(each.path))) for each in logs]
        text = format_table(("action", "written", "size"), rows) if rows else f"no logs: {_NONE_YET}"
        return Report(text, {"logs": [_json(each) for each in logs]})

    found = _find(" ".join(options.name).strip(), logs)
    if options.json:
        return Report("", {"logs": [_json(each) | _end_of(each) for each in found]})
    for each in found:
        if found[1:]:
            print(f"==> {each.name} <==", flush=True)
        log.info(f"the log of {each.name}, written {_written(each)}: {shown(each.path)}")
        with open(each.path, "rb") as stream:  # As it is: it may be large, and in any encoding.
            shutil.copyfileobj(stream, sys.stdout.buffer)
            if found[1:] and stream.tell() and os.pread(stream.fileno(), 1, stream.tell() - 1) != b"\n":
                sys.stdout.buffer.write(b"\n")
        sys.stdout.flush()
    return Report("")


def _find(name: str, logs: list[ActionLog]) -> list[ActionLog]:
    """Those that match by the closest rule under which any does."""
    rules: tuple[Callable[[ActionLog], bool], ...] = (
        lambda each: name == each.name,
        lambda each: name in _short_names(each),
        lambda each: name.casefold() in each.name.casefold(),
    )
    for rule in rules:
        if found := list(filter(rule, logs)):
            return found
    known = {name for each in logs for name in (each.name, *_short_names(each))} - {""}
    raise TkError(f"no log of {name!r}: {_NONE_YET}" + (f"; {did_you_mean(name, known)}" if known else ""))


def _short_names(each: ActionLog) -> set[str]:
    target = each.labels.get("target", "")
    return {each.labels.get("op", ""), target, target.rpartition(":")[2]}


def _written(each: ActionLog) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(os.path.getmtime(each.path)))


def _json(each: ActionLog) -> dict[str, object]:
    return {**each.labels, "action": each.name, "log": each.path, "bytes": os.path.getsize(each.path)}


def _end_of(each: ActionLog) -> dict[str, object]:
    with open(each.path, "rb") as stream:
        stream.seek(max(0, os.path.getsize(each.path) - _MOST_JSON_BYTES))
        return {"text": stream.read(_MOST_JSON_BYTES).decode(errors="replace")}
