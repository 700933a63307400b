"""Say what came of a package's action, and whether that may be cached."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from cmake_gen.kernel_cache.tally import NO_KERNELS
from toolkit import format_list

if TYPE_CHECKING:
    from cmake_gen.packages.job import PackageJob
    from toolkit import Result, Workspace

_ERROR = re.compile(r"CMake Error|\berror: |\[ERROR\]|make\S*: \*\*\*")
_SHOWN_LINES = 20
"""tk shows this many lines from the end of a failed action's log."""


def inspect(workspace: Workspace, job: PackageJob, result: Result) -> Result:
    """The action's `inspect`."""
    tally = job.tally if result.status != "cached" else None
    files = [f"{result.action.dest}/{path}" for path in result.outputs] if result.ok else []
    details = {"kernels": tally.kernels if tally else NO_KERNELS, "files": files}
    notes, changed = list[str](), list[str]()
    if tally:
        changed = job.package.sources.changes()  # Even after a failure, as it notes the downloads.
        notes += [*tally.summary(), *job.warnings] if tally.done or result.ok else []
        if not result.ok and result.log:
            _show_own_paths(workspace, job, Path(result.log))
            notes += [] if tally.error() else _first_error(result.log)
        elif changed and result.action.cacheable:
            notes.append(f"the package is not cached: {format_list(changed)} changed during the build")
    name = result.action.name
    notes = [*(f"{name}: {line}" for line in notes[:1]), *notes[1:]]
    if files:
        notes.append(f"{name}: {_whereabouts(result, files, job.package.install)}")
    return replace(
        result,
        details={**details, "vendor": job.package.vendor} if job.package.vendor else details,
        notes=tuple(notes),
        cacheable=not changed,
        holds_root=job.holds_root,
    )


def _whereabouts(result: Result, files: list[str], install: str) -> str:
    if len(files) > 1:
        return f"its files are in {os.path.relpath(result.action.dest or '.')}"
    path = os.path.relpath(files[0])
    if install:
        return f"{path}; install it with `{install}`"
    return f"{path}; run it to install it" if path.endswith(".run") else path


def _show_own_paths(workspace: Workspace, job: PackageJob, log: Path) -> None:
    """A user who follows an error's path must reach the source, and not its copy in the sandbox."""
    own = workspace.root / job.package.folder
    if job.folder != own:
        log.write_bytes(log.read_bytes().replace(os.fsencode(f"{job.folder}/"), os.fsencode(f"{own}/")))


def _first_error(log: str) -> list[str]:
    """The end of the log seldom shows it: make goes on with other jobs, and scripts hold back their stdout."""
    with open(log, encoding="utf-8", errors="replace") as lines:
        first = next(filter(_ERROR.search, lines), "").strip()
        rest = [line for _, line in zip(range(_SHOWN_LINES), lines, strict=False)]
    if len(rest) < _SHOWN_LINES:
        return []
    whole = f"{first} {rest[0].strip()}" if first.endswith(":") else first
    return [f"the first error in the log: {whole}"]
