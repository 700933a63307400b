"""`tk mc2 plan`, `tk mc2 context` and `tk mc2 sweep`."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from mc2_tiling.environment import hccl_buffsize
from mc2_tiling.inputs import short_form
from mc2_tiling.inputs.call_files import read_entries
from mc2_tiling.inputs.entries import Entry, Outcome, describe_malformed
from mc2_tiling.model.call import Call
from mc2_tiling.planning.planner import CheckedCall, check_call
from mc2_tiling.planning.sweep import parse_numbers, split_list, sweep, sweep_csv, sweep_json, sweep_text
from mc2_tiling.views.context_report import ContextReport
from mc2_tiling.views.plan_json import call_json, outcomes_json
from mc2_tiling.views.plan_text import plans_text
from mc2_tiling.views.terminal import fit_for_stdout, stdout_screen
from toolkit import Report, TkError, Workspace, log, write_text

T = TypeVar("T")

_PLAN_EXAMPLE = """\
example:
  tk mc2 plan --m 4096 --k 3584 --n 8192 --dtype bf16 --ranks 8 --chip 910B2
  tk mc2 plan layers.csv --chip 910B4 --svg layers.svg

A CSV file has the flags as its columns: m,k,n,dtype,ranks,chip. JSON and TOML take the
same keys, or every tensor:
  {"soc": "910B2", "rank_size": 8, "attrs": {"is_trans_b": true}, "inputs": {
    "x1": {"shape": [4096, 3584], "dtype": "bf16"}, "x2": {"shape": [8192, 3584], "dtype": "bf16"}}}

Covers A2 and 310P. Not covered: 950, and the cube tiling inside each tile."""

_SWEEP_EXAMPLE = """\
example:
  tk mc2 sweep --m 256:4096:256 --k 3584 --n 8192 --dtype bf16 --ranks 2,8 --chip 910B2,910B4

--m, --ranks and --chip take lists. A range is FIRST:LAST:STEP, or FIRST:LAST to double
each time; --m defaults to 128:32768."""

_CONTEXT_EXAMPLE = "example:\n  tk mc2 context call.json"

_CALL_FLAGS = ("op", *(option.key for option in short_form.OPTIONS))


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="{plan,context,sweep}", required=True)

    def add(name: str, summary: str, example: str) -> ArgumentParser:
        action = actions.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.", epilog=example
        )
        if name != "sweep":
            action.add_argument("files", nargs="*", metavar="FILE", help="calls in JSON, TOML or CSV; - is stdin")
        _add_call_flags(action)
        return action

    plan = add("plan", "check calls, and show how M is cut and what overlaps", _PLAN_EXAMPLE)
    plan.add_argument("--svg", metavar="FILE", help="also draw the timelines in FILE")
    add("context", "show the MMR and ARN records that tiling fills from a call", _CONTEXT_EXAMPLE)
    ranges = add("sweep", "plan over ranges of M, ranks and chips, and find where overlap begins", _SWEEP_EXAMPLE)
    ranges.add_argument("--csv", nargs="?", const="-", metavar="FILE", help="print CSV, or write it to FILE")


def _add_call_flags(parser: ArgumentParser) -> None:
    place = parser.add_argument_group("where the call runs (these override a file)")
    place.add_argument("--chip", "--soc", dest="soc", metavar="CHIP", help="a SoC such as 910B2, or any alias")
    place.add_argument("--ranks", "--rank-size", dest="rank_size", metavar="R", help="devices in the group")
    call = parser.add_argument_group("a call, without a file")
    call.add_argument("--op", help="MatmulAllReduce (default), MatmulAllReduceAddRmsNorm, or that with Inplace before")
    for key, metavar, text in short_form.OPTIONS:
        flag = f"--{key.replace('_', '-')}"
        if metavar:
            call.add_argument(flag, metavar=metavar, help=text)
        else:
            call.add_argument(flag, action="store_true", default=None, help=text)


def run(workspace: Workspace, options: Namespace) -> Report:
    return {"plan": _plan, "context": _context, "sweep": _sweep}[options.action](workspace, options)


def _plan(workspace: Workspace, options: Namespace) -> Report:
    if options.svg and os.path.realpath(options.svg) in map(os.path.realpath, options.files):
        raise TkError(f"--svg {options.svg} would overwrite the calls; name another file")
    outcomes = _outcomes(options, _checker(workspace))
    if options.svg:
        from mc2_tiling.views.svg import plans_svg

        write_text(options.svg, plans_svg(outcomes))
        log.info(f"wrote {options.svg}")
    return Report(
        "" if options.json else fit_for_stdout(plans_text(outcomes, stdout_screen())),
        outcomes_json(outcomes, call_json),
        ok=all(outcome.result and outcome.result.valid for outcome in outcomes),
        error=describe_malformed(outcomes),
    )


def _context(workspace: Workspace, options: Namespace) -> Report:
    outcomes = _outcomes(options, ContextReport)
    blocks = (f"{o.title}: {o.result.as_text() if o.result else o.error}" for o in outcomes)
    return Report(
        fit_for_stdout("\n\n".join(blocks)),
        outcomes_json(outcomes, ContextReport.as_json),
        ok=all(outcome.result and outcome.result.valid for outcome in outcomes),
        error=describe_malformed(outcomes),
    )


def _sweep(workspace: Workspace, options: Namespace) -> Report:
    needed = {"--k": options.k, "--n": options.n, "--dtype": options.dtype}
    needed |= {"--ranks": options.rank_size, "--chip": options.soc}
    if missing := [flag for flag, value in needed.items() if value is None]:
        raise TkError(f"a sweep needs {', '.join(missing)}; see `tk mc2 sweep --help`")
    fields = _given(options, *_CALL_FLAGS)
    rows = parse_numbers(str(fields.pop("m", "128:32768")), "--m")
    socs = dict.fromkeys(workspace.chips.soc(name).name for name in split_list(options.soc, "--chip"))
    series = sweep(fields, rows, parse_numbers(options.rank_size, "--ranks"), list(socs), _checker(workspace))
    if options.csv not in (None, "-"):
        write_text(options.csv, sweep_csv(series, fields))
        log.info(f"wrote {options.csv}")
    text = sweep_csv(series, fields) if options.csv == "-" else fit_for_stdout(sweep_text(series))
    return Report(text, sweep_json(series), ok=all(point.valid for one in series for point in one.points.values()))


def _checker(workspace: Workspace) -> Callable[[Call], CheckedCall]:
    return partial(check_call, chips=workspace.chips, hccl_buffsize=hccl_buffsize(workspace))


def _outcomes(options: Namespace, action: Callable[[Call], T]) -> list[Outcome[T]]:
    place = _given(options, "soc", "rank_size")
    outcomes = [Outcome(entry, action, place) for entry in _entries(options)]
    if len(outcomes) == 1 and outcomes[0].error:
        raise TkError(describe_malformed(outcomes))
    return outcomes


def _entries(options: Namespace) -> list[Entry]:
    flags = _given(options, *_CALL_FLAGS)
    if flags and options.files:
        flag = f"--{next(iter(flags)).replace('_', '-')}"
        raise TkError(f"{flag} cannot go with a file, where only --chip and --ranks can; set it in the file")
    if not flags and not options.files:
        raise TkError(f"give a FILE of calls, or --m, --k, --n and --dtype; see `tk mc2 {options.action} --help`")
    return [Entry("command line", flags)] if flags else [e for path in options.files for e in read_entries(path)]


def _given(options: Namespace, *keys: str) -> dict[str, object]:
    return {key: getattr(options, key) for key in keys if getattr(options, key) is not None}
