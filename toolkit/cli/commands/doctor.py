"""`tk doctor`."""

from __future__ import annotations

import os
import platform
import shlex
import shutil
import textwrap
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from toolkit import __version__
from toolkit.commands import Report
from toolkit.engine.observe.library import find_library
from toolkit.engine.scratch import temporary_folder
from toolkit.errors import TkError
from toolkit.text import format_size, format_table, plural
from toolkit.workspace.plugins.manager import CORE
from toolkit.workspace.workspace import Workspace

Check = tuple[str, bool, str]

_LEAST_FREE_BYTES = 100 << 20


def add_arguments(parser: ArgumentParser) -> None:
    """It has none of its own."""


def run(workspace: Workspace, options: Namespace) -> Report:
    checks = list(_core_checks(workspace))
    steps: list[tuple[str, str]] = []
    try:
        checks += workspace.plugins.collect("tk_doctor", workspace=workspace)
        steps = _next_steps(workspace)
    except TkError as error:
        checks.append(("plugins' checks", False, str(error)))
    text = format_table((), [("ok" if good else "FAIL", name, found) for name, good, found in checks])
    if steps:
        text += "\n\nworth running here:\n" + textwrap.indent(format_table((), steps), "  ")
    data = {
        "checks": [{"name": name, "ok": good, "detail": found} for name, good, found in checks],
        "next": [{"command": command, "summary": summary} for command, summary in steps],
    }
    return Report(text, data, all(good for _, good, _ in checks))


def _next_steps(workspace: Workspace) -> list[tuple[str, str]]:
    steps = dict(workspace.plugins.collect("tk_next_steps", workspace=workspace))
    if not workspace.exists:
        below = [
            (f"tk -C {shlex.quote(name)} doctor", "the workspace is there") for name in workspace.workspaces_below()
        ]
        return [*steps.items(), *below] or [("tk init", "start a workspace here")]
    if any(workspace.targets):
        steps.setdefault("tk build", "build the targets of the BUILD files")
        steps.setdefault("tk test --changed", "run the tests that this branch affects")
    return list(steps.items())


def _core_checks(workspace: Workspace) -> Iterator[Check]:
    yield "tk", True, f"{__version__} on Python {platform.python_version()}"
    yield "plugins", True, ", ".join(name for name in workspace.plugins.enabled if name != CORE) or "none"
    yield _workspace_check(workspace)
    yield _cache_check(workspace.cache_dir)
    yield _folder_check("sandboxes", Path(temporary_folder()), "TMPDIR")
    library = find_library()
    yield "observer", True, library.path or f"none, so packages and tests are not cached: {library.problem}"
    bash = workspace.toolchain.which("bash")
    yield "bash", bool(bash), bash[0] if bash else "not on PATH; commands are run with it, so install it"
    yield "git", True, shutil.which("git") or "not on PATH; --changed needs it, and so does a build in a git checkout"


def _workspace_check(workspace: Workspace) -> Check:
    if not workspace.exists:
        return "workspace", True, "none here: no pants.toml, and no repository that tk knows"
    try:
        targets = workspace.targets.closure(workspace.targets)
        for target in targets:
            workspace.targets.inputs(target)
        ops = sum(op.directory is not None for op in workspace.ops.values())
        found = workspace.repository
    except TkError as error:
        return "workspace", False, str(error)
    tree = f"; {found.prefix}{found.kind.script} is of the kind {found.kind.name}" if found else ""
    return "workspace", True, f"{workspace.root}: {plural(len(targets), 'target')}, {plural(ops, 'op')}{tree}"


def _cache_check(folder: Path) -> Check:
    if folder.is_dir() and not os.access(folder, os.W_OK):
        return "cache", True, f"{folder} is read-only; each checkout keeps its new results itself"
    return _folder_check("cache", folder, "TK_CACHE_DIR")


def _folder_check(name: str, folder: Path, variable: str) -> Check:
    existing = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        return name, False, f"{folder} cannot be written; set {variable}"
    free = shutil.disk_usage(existing).free
    advice = "" if free >= _LEAST_FREE_BYTES else f"; make room, or set {variable}"
    return name, not advice, f"{folder}, {format_size(free)} free{advice}"
