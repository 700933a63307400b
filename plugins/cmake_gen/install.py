"""`tk install`: what run.sh does at its end, and tk keeps it from doing."""

from __future__ import annotations

import os
import shlex
import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path

from cmake_gen.project import Project
from cmake_gen.stage import CONFIG, config_text, vendors_folder
from toolkit import Report, TkError, Workspace, did_you_mean, plural, read_text, remove_tree, run_build, write_text


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--chip", required=True, help="this machine's chip")
    parser.add_argument("--to", metavar="DIR", help="the OPP folder; by default $ASCEND_OPP_PATH")


def run(workspace: Workspace, options: Namespace) -> Report:
    workspace.require()
    chip, ops_by_chip = workspace.chips.get(options.chip).name, workspace.shared(Project).ops_by_chip
    if chip not in ops_by_chip:
        raise TkError(f"no ascend_op is built for {chip}; {did_you_mean('', ops_by_chip)}")
    opp = options.to or os.environ.get("ASCEND_OPP_PATH", "")
    if not os.path.isdir(opp):
        raise TkError(f"the OPP folder {opp!r} does not exist; source CANN's set_env.sh, or pass --to DIR")
    stage, target = Path(vendors_folder(workspace, chip)), Path(opp).resolve() / "vendors"
    if target == stage.resolve():
        raise TkError(f"{opp} is the stage itself; pass another folder to --to")

    results = run_build(workspace, [op.address for op in ops_by_chip[chip]], chips=[chip])
    if not all(result.ok for result in results):
        return Report("the build failed, so nothing was installed", {"installed": []}, ok=False)

    vendors = [op.vendor_name for op in ops_by_chip[chip]]
    for vendor in vendors:
        _copy_vendor(stage / vendor, target / vendor)
    listed = read_text(target / CONFIG).strip().partition("=")[2].split(",") if (target / CONFIG).exists() else []
    write_text(target / CONFIG, config_text(dict.fromkeys(filter(None, [*vendors, *listed]))))
    return Report(
        f"installed {plural(len(vendors), 'vendor')} in {target}", {"installed": vendors, "path": str(target)}
    )


def _copy_vendor(source: Path, target: Path) -> None:
    draft = target.with_name(f".{target.name}.new")
    remove_tree(str(draft))
    shutil.copytree(source, draft, symlinks=True)
    script = draft / "bin/set_env.bash"
    if script.is_file():
        write_text(script, read_text(script).replace(shlex.quote(str(source)), shlex.quote(str(target))))
    remove_tree(str(target))
    draft.rename(target)
