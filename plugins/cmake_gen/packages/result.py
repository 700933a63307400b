"""After build.sh has run: did it make the right package, and may that be cached?"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cmake_gen.packages.spec import Outcome, Spec
from toolkit import format_list

if TYPE_CHECKING:
    from toolkit import Result, Workspace

_ERROR = re.compile(r"CMake Error|\berror: |\[ERROR\]|make\S*: \*\*\*")


class Sources(NamedTuple):
    """All that a package is built from."""

    inputs: Sequence[str]
    places: Mapping[str, str]
    """By name, the absolute paths of further files and folders."""
    digests: Mapping[str, str]
    """Of those, for the key."""
    changes: Callable[[], list[str]]
    """After the build: what has changed, of all that the host does not watch."""


class Expected(NamedTuple):
    """The ops that should have a kernel in the package."""

    types: Mapping[str, Sequence[str]]
    """By op."""
    each: bool = True
    """If false, some may lack one: upstream's whole build leaves out ops by rules that only its CMake knows."""


def check_result(
    report: Path, workspace: Workspace, spec: Spec, sources: Sources, expected: Expected, result: Result
) -> Result:
    """The action's `inspect`. `report` is the file of its `Outcome`."""
    ran = result.status != "cached"
    outcome = Outcome(**json.loads(report.read_text())) if ran and report.exists() else Outcome()
    result = replace(result, details={"vendor": spec.vendor, "kernels": outcome.kernels})
    if not ran:
        return result
    report.unlink(missing_ok=True)
    error, notes = outcome.error.partition("\n")[0] or result.error, outcome.notes
    doubt = _why_uncacheable(workspace, sources, outcome.read)  # Even after a failure, as it notes the downloads.
    missing = [op for op, types in expected.types.items() if {op, *types}.isdisjoint(outcome.packaged)]
    if missing and not error:
        message = f"the package has no {spec.soc} kernel for {format_list(missing)}"
        if expected.each or len(missing) == len(expected.types):
            error = f"{message}; see the log"
        else:
            notes.append(f"warning: {message}")
    if error and not outcome.kernel_failed and result.log and (first := _first_error(result.log)):
        notes.append(f"the first error in the log: {first}")
    if doubt and not error:
        notes.append(f"the package is not cached: {doubt}")
    return replace(
        result,
        status="failed" if error else result.status,
        error=error,
        notes=(*(f"{result.action.name}: {line}" for line in notes[:1]), *notes[1:]),
        cacheable=not doubt,
    )


def _why_uncacheable(workspace: Workspace, sources: Sources, read: Sequence[str]) -> str:
    if changed := sources.changes():
        return f"{format_list(changed)} changed during the build"
    known = {f"{workspace.root}/{path}" for path in sources.inputs}
    watched = filter(None, (*sources.places.values(), workspace.toolchain.cann().home))
    covered = tuple(f"{os.path.realpath(path)}/" for path in watched)
    if unknown := [path for path in read if path not in known and not f"{path}/".startswith(covered)]:
        return f"its kernels include {format_list(unknown, 1)}; put that folder on CPATH, so that tk watches it"
    return ""


def _first_error(log: str) -> str:
    """The end of the log seldom shows it: make goes on with other jobs, and scripts hold back their stdout."""
    with open(log, encoding="utf-8", errors="replace") as lines:
        first = next(filter(_ERROR.search, lines), "").strip()
        return f"{first} {next(lines, '').strip()}" if first.endswith(":") else first
