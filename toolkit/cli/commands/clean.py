"""`tk clean`."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from toolkit.commands import Report
from toolkit.engine import set_aside
from toolkit.engine.run import workspace_lock
from toolkit.engine.trees import remove_tree
from toolkit.goals.output_owners import OutputOwners, import_old_record
from toolkit.goals.work_folders import prune_work
from toolkit.progress import shown
from toolkit.text import plural
from toolkit.workspace.workspace import Workspace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--dist", metavar="DIR", help="clean this output folder, not dist/")


def run(workspace: Workspace, options: Namespace) -> Report:
    workspace.require()
    if options.dist:
        workspace.dist_dir = Path(os.path.abspath(options.dist))
    import_old_record(workspace)
    with workspace_lock(str(workspace.root), str(workspace.state_dir)):
        had_aside = (workspace.state_dir / set_aside.FOLDER).exists()
        for name in ("logs", "reports", set_aside.FOLDER):
            remove_tree(str(workspace.state_dir / name))
        removed = OutputOwners(workspace).remove_all()  # Last, since it may set more aside.
    work = prune_work(workspace, 0)
    and_work = f", {plural(len(work), 'work folder')}" if work else ""
    and_work += ", the files that were set aside" if had_aside else ""
    text = f"removed {plural(len(removed), 'output')}{and_work} and the logs; the cache is kept (`tk cache`)"
    if workspace.dist_dir.is_dir() and any(workspace.dist_dir.iterdir()):
        text += f"\n{shown(str(workspace.dist_dir))} still holds files that tk has no record of making"
    return Report(text, {"removed": [*removed, *work]})
