"""`tk mc2 model`, `moe`, `plan`, `sweep` and `context`."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from mc2_tiling.arguments import add_arguments as add_arguments
from mc2_tiling.inputs import moe_call, short_form, values
from mc2_tiling.inputs.call_files import read_entries
from mc2_tiling.inputs.entries import Answer, Entry, describe_malformed
from mc2_tiling.inputs.hf_config import config_path, read_experts
from mc2_tiling.inputs.hf_projections import read_transformer
from mc2_tiling.inputs.ranges import parse_numbers, parse_words
from mc2_tiling.ops.call import MatmulCall
from mc2_tiling.ops.dtypes import HALVES
from mc2_tiling.ops.environment import Environment
from mc2_tiling.ops.moe import MoeCall
from mc2_tiling.planning.gain import SIZES
from mc2_tiling.planning.model_analysis import analyse_model
from mc2_tiling.planning.moe import check_moe_call
from mc2_tiling.planning.planner import CheckedMatmul, check_any_call, check_call
from mc2_tiling.planning.sweep import sweep
from mc2_tiling.views.context_report import ContextReport
from mc2_tiling.views.model_report import model_csv, model_json, model_svg, model_text
from mc2_tiling.views.moe_report import deployment_json, deployment_text
from mc2_tiling.views.plan_json import answers_json, call_json
from mc2_tiling.views.plan_svg import plans_svg
from mc2_tiling.views.plan_text import plans_text
from mc2_tiling.views.sweep_report import sweep_csv, sweep_json, sweep_svg, sweep_text
from mc2_tiling.views.terminal import fit_for_stdout, stdout_screen
from toolkit import Report, TkError, Workspace, check_output_file, log, write_text

T = TypeVar("T")

_MOST_EP_SIZES = 1024
_CALL_FLAGS = ("op", *(option.key for option in short_form.OPTIONS))
# What shows that a file is an earlier report, which may be replaced.
_SVG_MARK = "<title>Modelled "
_CSV_MARKS = {"model": ",gains_from_tokens,", "sweep": ",overlap_from_m,"}


def run(workspace: Workspace, options: Namespace) -> Report:
    actions = {"model": _model, "moe": _moe, "plan": _plan, "sweep": _sweep, "context": _context}
    return actions[options.action](workspace, options)


def _model(workspace: Workspace, options: Namespace) -> Report:
    tp_sizes = _counts(options.tp, "--tp")
    tokens = SIZES if options.tokens is None else _counts(options.tokens, "--tokens")
    dtype = None if options.dtype is None else values.dtype(options.dtype, "--dtype")
    if dtype not in (None, *HALVES):
        raise TkError(f"--dtype is {dtype}; write float16 or bfloat16, or plan a quantised call with `tk mc2 sweep`")
    path, soc = config_path(options.config), workspace.chips.soc(options.soc).name
    analysis = analyse_model(
        read_transformer(path, dtype), soc, tp_sizes, tokens, _checker(workspace), options.comm_mode
    )
    _write_files(options, [path], csv=partial(model_csv, analysis), svg=partial(model_svg, analysis))
    if not (has_valid_call := any(one.checked and one.checked.valid for one in analysis.placements)):
        log.error(f"no projection has a valid fused call on {soc}; try another --tp or --chip")
    text = model_csv(analysis) if options.csv == "-" else fit_for_stdout(model_text(analysis))
    return Report(text, model_json(analysis), ok=has_valid_call)


def _moe(workspace: Workspace, options: Namespace) -> Report:
    fields: dict[str, object] = {**_given(options, "soc", "op", *moe_call.MOE_KEYS)}
    for flag in (word.partition("=")[0] for word in options.vllm or ()):
        if flag.startswith("--") and values.key_of(flag) in ("chip", "ep", "op", *moe_call.MOE_KEYS):
            raise TkError(f"{flag} is a flag of tk, and all that follows --vllm is vLLM's; put it before --vllm")
    if options.config:
        fields |= read_experts(config_path(options.config), given=fields)
    sizes: Sequence[int | None] = [None] if options.ep is None else _counts(options.ep, "--ep")
    if len(sizes) > _MOST_EP_SIZES:
        raise TkError(f"--ep has {len(sizes)} sizes, and the limit is {_MOST_EP_SIZES}; a range such as 8:64 doubles")
    calls = [moe_call.parse_moe_call({**fields, "rank_size": size}) for size in sizes]
    checked = [check_moe_call(call, workspace.chips, _environment(workspace)) for call in calls]
    data = deployment_json(checked)
    return Report(fit_for_stdout(deployment_text(checked, stdout_screen())), data, ok=data["valid"])


def _plan(workspace: Workspace, options: Namespace) -> Report:
    answers = _answers(options, partial(check_any_call, chips=workspace.chips, environment=_environment(workspace)))
    _write_files(options, options.files, svg=partial(plans_svg, answers))
    return Report(
        "" if options.json else fit_for_stdout(plans_text(answers, stdout_screen())),
        answers_json(answers, call_json),
        ok=all(answer.result and answer.result.valid for answer in answers),
        error=describe_malformed(answers),
    )


def _context(workspace: Workspace, options: Namespace) -> Report:
    answers = _answers(options, ContextReport)
    blocks = (f"{one.title}: {one.result.as_text() if one.result else one.error}" for one in answers)
    return Report(
        fit_for_stdout("\n\n".join(blocks)),
        answers_json(answers, ContextReport.as_json),
        ok=all(answer.result and answer.result.valid for answer in answers),
        error=describe_malformed(answers),
    )


def _sweep(workspace: Workspace, options: Namespace) -> Report:
    needed = {"--k": options.k, "--n": options.n, "--dtype": options.dtype}
    needed |= {"--ranks": options.rank_size, "--chip": options.soc}
    if missing := [flag for flag, value in needed.items() if value is None]:
        raise TkError(f"a sweep needs {', '.join(missing)}; see `tk mc2 sweep --help`")
    fields = _given(options, *_CALL_FLAGS)
    rows = parse_numbers(fields.pop("m", "128:32768"), "--m")
    socs = dict.fromkeys(workspace.chips.soc(name).name for name in parse_words(options.soc, "--chip"))
    series = sweep(fields, rows, parse_numbers(options.rank_size, "--ranks"), list(socs), _checker(workspace))
    _write_files(options, (), csv=partial(sweep_csv, series, fields), svg=partial(sweep_svg, series, fields))
    text = sweep_csv(series, fields) if options.csv == "-" else fit_for_stdout(sweep_text(series))
    return Report(text, sweep_json(series), ok=all(point.valid for one in series for point in one.points.values()))


def _checker(workspace: Workspace) -> Callable[[MatmulCall], CheckedMatmul]:
    return partial(check_call, chips=workspace.chips, environment=_environment(workspace))


def _environment(workspace: Workspace) -> Environment:
    return Environment().with_variables(workspace.getenv)


def _write_files(options: Namespace, inputs: Sequence[str], **renderers: Callable[[], str]) -> None:
    """Write the file that each flag names, or none of them if one is refused."""
    paths = {flag: path for flag, path in _given(options, *renderers).items() if (flag, path) != ("csv", "-")}
    if len(set(map(os.path.realpath, paths.values()))) < len(paths):
        raise TkError(f"--csv and --svg both name {options.svg}; give each a file of its own")
    for flag, path in paths.items():
        check_output_file(f"--{flag}", path, inputs, mark=_SVG_MARK if flag == "svg" else _CSV_MARKS[options.action])
    for flag, path in paths.items():
        write_text(path, renderers[flag]())
        log.info(f"wrote {path}")


def _counts(text: str, flag: str) -> list[int]:
    numbers = parse_numbers(text, flag)
    if numbers[0] == 0 or numbers[-1] >= 1 << 31:
        raise TkError(f"{flag} is {values.shown(text)}; write numbers above 0 and below 2^31")
    return numbers


def _answers(options: Namespace, action: Callable[[MatmulCall | MoeCall], T]) -> list[Answer[T]]:
    place = _given(options, "soc", "rank_size")
    answers = [Answer(entry, action, place) for entry in _entries(options)]
    if len(answers) == 1 and answers[0].error:
        raise TkError(describe_malformed(answers))
    return answers


def _entries(options: Namespace) -> list[Entry]:
    flags = _given(options, *_CALL_FLAGS)
    if flags and options.files:
        flag = f"--{next(iter(flags)).replace('_', '-')}"
        raise TkError(f"{flag} cannot go with a file, where only --chip and --ranks can; set it in the file")
    if not flags and not options.files:
        raise TkError(f"give a FILE of calls, or --m, --k, --n and --dtype; see `tk mc2 {options.action} --help`")
    return [Entry("command line", flags)] if flags else [e for path in options.files for e in read_entries(path)]


def _given(options: Namespace, *keys: str) -> dict[str, str]:
    return {key: getattr(options, key) for key in keys if getattr(options, key) is not None}
