"""`tk install`: what run.sh does at its end, and tk keeps it from doing."""

from __future__ import annotations

import filecmp
import os
import shlex
import shutil
import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from cmake_gen.opp.stage import CONFIG, put_first, vendors_folder
from cmake_gen.opp.vendor import SET_ENV, relocate
from cmake_gen.packages.discovery import Packages
from cmake_gen.run_sh.project import Project
from toolkit import (
    OutputFolder,
    Report,
    TkError,
    Workspace,
    add_remote_arguments,
    did_you_mean,
    format_list,
    plural,
    run_build,
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("specs", nargs="*", metavar="OP", help="only these ops; by default all")
    parser.add_argument("--chip", required=True, help="this machine's chip")
    parser.add_argument("--to", metavar="DIR", help="the OPP folder; by default $ASCEND_OPP_PATH")
    parser.add_argument("--replace", action="store_true", help="also replace vendors that tk did not install")
    add_remote_arguments(parser)


def run(workspace: Workspace, options: Namespace) -> Report:
    workspace.require()
    chip, ops_by_chip = workspace.chips.get(options.chip).name, workspace.shared(Project).ops_by_chip
    packaged = workspace.shared(Packages).specs()
    if chip not in ops_by_chip and not packaged:
        raise TkError(f"no ascend_op is built for {chip}; {did_you_mean('', ops_by_chip)}")
    opp = options.to or os.environ.get("ASCEND_OPP_PATH", "")
    if not os.path.isdir(opp):
        raise TkError(f"the OPP folder {opp!r} does not exist; source CANN's set_env.sh, or pass --to DIR")
    stage, target = Path(vendors_folder(workspace, chip)), Path(opp).resolve() / "vendors"
    if target == stage.resolve():
        raise TkError(f"{opp} is the stage itself; pass another folder to --to")

    declared, installed = ops_by_chip.get(chip, ()), OutputFolder(target)
    specs = options.specs or [*(op.address for op in declared), *packaged]
    results = run_build(workspace, specs, chips=[chip], options=options)
    if not all(result.ok for result in results):
        return Report("the build failed, so nothing was installed", {"installed": []}, ok=False)

    built = {result.action.labels.get("op") for result in results}
    vendors = [op.vendor_name for op in declared if op.name in built]
    vendors += [str(result.details["vendor"]) for result in results if "vendor" in result.details]
    if not vendors:
        raise TkError(f"{format_list(specs)} holds no op for {chip}, so there is nothing to install")
    for vendor in vendors:
        _check_vendor(installed, stage / vendor, target / vendor, replace=options.replace)
    for vendor in vendors:
        _copy_vendor(installed, stage / vendor, target / vendor)
    put_first(str(target / CONFIG), vendors)
    return Report(
        f"installed {plural(len(vendors), 'vendor')} in {target}", {"installed": vendors, "path": str(target)}
    )


def _check_vendor(installed: OutputFolder, source: Path, target: Path, *, replace: bool) -> None:
    if replace or _is_copy_of(source, target):
        installed.note(str(target))
    try:
        installed.check(str(target))
    except TkError as error:
        raise TkError(f"{error}, or pass --replace") from None


def _is_copy_of(source: Path, target: Path) -> bool:
    """Replacing such a vendor loses nothing, whoever installed it."""
    files = [path for path in target.rglob("*") if not path.is_dir()]
    return bool(files) and all(
        (twin := source / path.relative_to(target)).is_file()
        and (path.relative_to(target) == Path(SET_ENV) or filecmp.cmp(twin, path, shallow=False))
        for path in files
    )


def _copy_vendor(installed: OutputFolder, source: Path, target: Path) -> None:
    target.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".tk-", dir=target.parent) as temp:
        copy = shutil.copytree(source, Path(temp, "vendor"), symlinks=True)
        relocate(copy, shlex.quote(str(source)), shlex.quote(str(target)))
        files = (path for path in copy.rglob("*") if path.is_symlink() or not path.is_dir())
        installed.clear(str(target), (str(path.relative_to(copy)) for path in files))
        copy.rename(target)
