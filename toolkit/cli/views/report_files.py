"""The files that `tk test` writes for CI: `--junit` and `--summary`."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING

from toolkit.errors import TkError
from toolkit.output_flags import check_output_file
from toolkit.text import write_text

if TYPE_CHECKING:
    from toolkit.engine.action import Result
    from toolkit.goals.verdicts import TestResult


def prepare(options: Namespace) -> None:
    """Find out now whether they can be written. Remove old ones, which could be taken for those of this run."""
    named = [os.path.realpath(path) for path in (options.junit, options.summary, options.trace) if path]
    if len(set(named)) < len(named):
        raise TkError("--junit, --summary and --trace need a file each; name different ones")
    reports = [("--junit", options.junit, "<testsuite")] if options.junit else []
    if options.summary and not _is_step_summary(options.summary):
        from toolkit.cli.views.markdown import MARK

        reports.append(("--summary", options.summary, MARK))
    for flag, path, mark in reports:
        check_output_file(flag, path, [options.changed_files, *(options.durations or ())], mark=mark)
    for _, path, _ in reports:
        write_text(path, "")
        if os.path.isfile(path) and not os.path.islink(path):
            os.unlink(path)


def write(
    options: Namespace,
    summary: str,
    tests: Sequence[TestResult],
    broken: Sequence[Result],
    notes: Sequence[str],
    ok: bool,
) -> None:
    if options.junit:
        from toolkit.cli.views.junit import write_junit

        write_junit(options.junit, tests, broken)
    if options.summary:
        from toolkit.cli.views.markdown import render

        text = render(summary, tests, broken, notes, ok)
        if _is_step_summary(options.summary):
            with open(options.summary, "a", encoding="utf-8", errors="replace") as stream:
                stream.write(f"\n{text}")
        else:
            write_text(options.summary, text)


def _is_step_summary(path: str) -> bool:
    """GitHub's file for a step belongs to all the step's commands, so each appends."""
    return path == os.environ.get("GITHUB_STEP_SUMMARY")
