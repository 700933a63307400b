"""`tk init`."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace

from toolkit.commands import Report
from toolkit.goals.init import Scaffold
from toolkit.locations import CONFIG_FILE
from toolkit.text import format_list, read_text, write_text
from toolkit.workspace.workspace import Workspace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("-n", "--dry-run", action="store_true", help="say what would be written, and write nothing")
    parser.add_argument("--pants", action="store_true", help="also install the Pants backend, and add it to pants.toml")


def run(workspace: Workspace, options: Namespace) -> Report:
    if workspace.root != workspace.cwd:
        here = Workspace(workspace.cwd, disabled_plugins=options.disable_plugin, nested=True)
        workspace = here if here.exists or workspace.has_only_tests else workspace
    scaffold, start = Scaffold(), ""
    if not workspace.exists and len(below := workspace.workspaces_below()) == 1:
        workspace = Workspace(workspace.cwd / below[0], disabled_plugins=options.disable_plugin, nested=True)
        start = f"{below[0]}/"
    workspace.plugins.call("tk_init", workspace=workspace, scaffold=scaffold)
    files = scaffold.files()
    extended = _add_pants(workspace, files, scaffold.notes) if options.pants else []
    written = [path for path in files if not os.path.lexists(workspace.root / path)]
    kept = [path for path in files if path not in written and path not in extended]
    if not options.dry_run:
        for path in (*written, *extended):
            write_text(workspace.root / path, files[path])

    created = CONFIG_FILE in written
    written, extended, kept = ([start + path for path in paths] for paths in (written, extended, kept))
    if start:
        scaffold.notes.append(f"the workspace is {start}; run tk there, or pass -C {start}")
    lines = [f"{'would write' if options.dry_run else 'wrote'} {path}" for path in written]
    lines += [f"{'would add' if options.dry_run else 'added'} Pants' lines to {path}" for path in extended]
    lines += scaffold.notes
    if not created and (missing := scaffold.settings_missing_from(workspace.document)):
        lines.append(f"the settings in {CONFIG_FILE} were left as they are; add this to it:\n\n{missing}")
    if kept:
        lines.append(f"did not touch what exists: {format_list(kept)}")
    if created and not scaffold.notes and not any(path.endswith("BUILD") for path in files):
        lines.append("found nothing to import; declare targets in files named BUILD")
    return Report("\n".join(lines), {"written": written, "extended": extended, "kept": kept, "notes": scaffold.notes})


def _add_pants(workspace: Workspace, files: dict[str, str], notes: list[str]) -> list[str]:
    """Add what Pants needs to the proposed `files`, and say which existing ones that makes longer."""
    from toolkit.pants import install

    def existing(path: str) -> str | None:
        return read_text(workspace.root / path, shown=path) if (workspace.root / path).exists() else None

    extended = []
    for path, extend in ((CONFIG_FILE, install.with_backend), (".gitignore", install.with_ignores)):
        before = existing(path)
        files[path] = extend(files[path] if before is None else before)
        if before not in (None, files[path]):
            extended.append(path)
    backend = install.backend_files()
    files |= backend
    if any(existing(path) not in (None, text) for path, text in backend.items()):
        notes.append(f"{install.BACKEND_FOLDER} differs from this tk's; to update it, delete it and run this again")
    return extended
