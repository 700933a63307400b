"""What the actions of an `mc2_call` do in their sandbox."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from mc2_tiling.inputs.call_files import read_entries
from mc2_tiling.inputs.entries import Answer
from mc2_tiling.ops.environment import Environment
from mc2_tiling.planning.planner import Checked, check_any_call
from mc2_tiling.views.plan_json import answers_json, call_json
from mc2_tiling.views.plan_svg import plans_svg
from mc2_tiling.views.plan_text import plans_text, problems_of
from mc2_tiling.views.terminal import Screen
from toolkit import ChipTable, TkError, plural, write_text

ByFile = Mapping[str, Sequence[Answer[Checked]]]


def check_calls(
    sandbox: Path, folder: str, sources: Sequence[str], chips: ChipTable, environment: Environment
) -> tuple[ByFile, str]:
    """The answers by path from the target's folder, and a summary. Raises TkError with every fault in every file."""
    check_here = partial(check_any_call, chips=chips, environment=environment)
    by_file, problems = {}, []
    for source in sources:
        path = posixpath.relpath(source, folder or ".")
        try:
            by_file[path] = [Answer(entry, check_here) for entry in read_entries(str(sandbox / path), source)]
        except TkError as error:
            problems.append(str(error))
    answers = [answer for listed in by_file.values() for answer in listed]
    problems += [f"{answer.title}: {fault}" for answer in answers for fault in problems_of(answer)]
    if problems:
        raise TkError("\n".join(problems))
    return by_file, f"{plural(len(answers), 'valid call')}\n"


def write_plan_files(folder: Path, by_file: ByFile) -> None:
    for path, answers in by_file.items():
        data = json.dumps(answers_json(answers, call_json), indent=1, ensure_ascii=False)
        write_text(folder / f"{path}.plan.json", f"{data}\n")
        write_text(folder / f"{path}.plan.txt", plans_text(answers, Screen()))
        write_text(folder / f"{path}.plan.svg", plans_svg(answers))
