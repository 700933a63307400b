"""`tk init`."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace

from toolkit.commands import Report
from toolkit.goals.init import Scaffold
from toolkit.locations import CONFIG_FILE
from toolkit.text import plural, write_text
from toolkit.workspace.workspace import Workspace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("-n", "--dry-run", action="store_true", help="say what would be written, and write nothing")


def run(workspace: Workspace, options: Namespace) -> Report:
    if workspace.root != workspace.cwd:
        here = Workspace(workspace.cwd, disabled_plugins=options.disable_plugin, nested=True)
        workspace = here if here.exists else workspace
    scaffold = Scaffold()
    workspace.plugins.call("tk_init", workspace=workspace, scaffold=scaffold)
    files = scaffold.files()
    kept = [path for path in files if os.path.lexists(workspace.root / path)]
    written = [path for path in files if path not in kept]
    if not options.dry_run:
        for path in written:
            write_text(workspace.root / path, files[path])

    lines = [f"{'would write' if options.dry_run else 'wrote'} {path}" for path in written]
    lines += scaffold.notes
    if CONFIG_FILE in kept and (missing := scaffold.settings_missing_from(workspace.document)):
        lines.append(f"{CONFIG_FILE} was left as it is; add this to it:\n\n{missing}")
    if kept:
        lines.append(f"left {plural(len(kept), 'existing file')} alone")
    if written and not any(path.endswith("BUILD") for path in files):
        lines.append("found nothing to import; declare targets in files named BUILD")
    return Report("\n".join(lines), {"written": written, "kept": kept, "notes": scaffold.notes})
