"""Assemble the importable package for one chip: its Python files, the adapter and the ops."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from cmake_gen.opp.config import CONFIG, config_text
from cmake_gen.opp.vendor import DEST, SET_ENV, relocate
from cmake_gen.pytorch.installed import Torch
from cmake_gen.pytorch.library import link_name, plan_library
from cmake_gen.run_sh.op_action import action_name
from cmake_gen.run_sh.project import Project
from cmake_gen.run_sh.targets import AscendOp, AscendPackage
from toolkit import log

if TYPE_CHECKING:
    from pathlib import Path

    from toolkit import Action, Build, Chip, Target, Workspace


def loader_packages(workspace: Workspace) -> list[str]:
    """The packages in the root that load a torch library when they are imported."""
    files = workspace.files
    loaders = (
        path for path in files.glob(["*/__init__.py"]) if "load_library" in files.read_text(path, errors="replace")
    )
    return [posixpath.dirname(path) for path in loaders]


def plan_package(build: Build, package: Target, chip: Chip) -> Iterator[Action]:
    assert isinstance(package, AscendPackage)
    workspace, project = build.workspace, build.workspace.shared(Project)
    # A test that names no chip depends on the package of every chip. Only a step that makes something needs them all.
    asked = chip in build.chips if build.chips else project.wants(chip)
    if not asked and not any(getattr(other, "outputs", ()) for other in workspace.targets.dependents(package)):
        return
    planned = workspace.shared(_planned_libraries).setdefault(build, set())
    if reason := workspace.shared(Torch).missing():
        if build.specs and package in build.selection.targets:
            raise package.error(reason)
        if workspace.files.exists(old := f"{workspace.dist_dir}/python/{chip.name}/{package.name}"):
            raise package.error(f"{reason}; or run `tk clean`, since {old} would keep its old ops")
        if package.address not in planned:
            log.warning(f"leaving out {package.address}: {reason}")
        planned.add(package.address)
        return
    if not workspace.files.exists(f"{package.directory}/__init__.py"):
        raise package.error(f"there is no {package.directory}/__init__.py; name the target after the package's folder")
    if (link := link_name(package, chip.name)) not in planned:
        planned.add(link)
        yield from plan_library(build, package, chip)
    ops = project.ops_by_chip.get(chip.name, [])
    for op in ops:
        build.actions(op, chip)
    yield _assembly(build, package, chip, ops)


def plan_changed(build: Build) -> None:
    """A package takes in every op without naming it, so `--changed` would not find it."""
    packages = [target for target in build.selection.targets if isinstance(target, AscendPackage)]
    if build.changed is not None and packages and build.ops():
        for package in packages:
            for chip in build.workspace.chips.select(package.chips):
                if chip in (build.chips or (chip,)):
                    build.actions(package, chip)


def vendor_needs(stage: str, ops: Sequence[AscendOp], chip: Chip) -> list[tuple[str, str]]:
    """For an action's `needs`: the vendors of `ops`, in the folder `stage`."""
    return [(action_name(op, chip), f"{stage}/vendors/{op.vendor_name}") for op in ops]


def _planned_libraries(workspace: Workspace) -> WeakKeyDictionary[Build, set[str]]:
    """A2 and A3 share a library, whose actions the first of them brings."""
    return WeakKeyDictionary()


def _assembly(build: Build, package: AscendPackage, chip: Chip, ops: Sequence[AscendOp]) -> Action:
    stage = f"{package.name}/{package.opp}/{chip.name}"
    vendors = [op.vendor_name for op in ops]

    def finish(work: Path) -> None:
        (work / stage / "vendors").mkdir(parents=True, exist_ok=True)
        (work / stage / "vendors" / CONFIG).write_text(config_text(vendors), encoding="utf-8")
        for place in (f"{stage}/vendors/{vendor}" for vendor in vendors):
            relocate(work / place, DEST, f"{DEST}/{place}")

    action = build.action(
        package,
        chip,
        function=finish,
        argv=("assemble", stage, *vendors),
        outputs=(package.name,),
        dest=f"{build.workspace.dist_dir}/python/{chip.name}",
        relocate=[f"{stage}/vendors/{vendor}/{SET_ENV}" for vendor in vendors],
    )
    needs = ((link_name(package, chip.name), package.directory), *vendor_needs(package.stage(chip.name), ops, chip))
    return replace(action, inputs=tuple(build.workspace.targets.inputs(package)), needs=needs)
