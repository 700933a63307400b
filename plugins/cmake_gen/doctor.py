"""This plugin's part of `tk doctor`."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

from cmake_gen.kernel_cache.direct.kinds import IN_PROJECTS, build_command, kernel_builds
from cmake_gen.kernel_cache.server import COMPILERS
from cmake_gen.packages.discovery import Packages
from cmake_gen.pytorch.installed import Torch
from cmake_gen.pytorch.staging import UNKNOWN_CHIP
from cmake_gen.run_sh import cann
from cmake_gen.run_sh.importer.drift import drift
from cmake_gen.run_sh.op_action import script_arguments
from cmake_gen.run_sh.project import Project
from cmake_gen.run_sh.targets import AscendPackage, AscendTests
from toolkit import Devices, TkError, Workspace

_WRAP = "your usual build, with your usual flags and the kernel cache under it"


def checks(workspace: Workspace) -> Iterator[tuple[str, bool, str]]:
    project = workspace.shared(Project)
    yield "CANN", *_cann(project)
    yield from _packages(workspace)
    yield from _kernels(workspace)
    if cmake_file := _not_imported(workspace):
        yield "ascend ops", False, f"{cmake_file} lists them, but no BUILD file does yet; run `tk init`"
    if workspace.targets.of_type(AscendTests):
        chip = workspace.shared(Devices).chip
        yield "op tests", True, f"run on this machine's {chip.name}" if chip else UNKNOWN_CHIP
    if workspace.targets.of_type(AscendPackage):
        torch = workspace.shared(Torch)
        yield "torch", not torch.missing(), torch.missing() or f"{torch.python.program} {torch.versions}"
    if not project.ops_by_chip:
        return
    if message := drift(workspace):
        yield "BUILD files", False, message
    try:
        for chip in map(workspace.chips.get, project.variants):
            project.check_transform(chip)
            for op in project.ops_by_chip[chip.name]:
                script_arguments(project, op, chip, project.core(chip))
    except TkError as error:
        yield "ascend ops", False, str(error)
    else:
        counts = ", ".join(f"{len(project.ops_by_chip[chip])} for {chip}" for chip in project.variants)
        yield "ascend ops", True, f"{counts}; layout {project.layout_name}"


def next_steps(workspace: Workspace) -> Iterator[tuple[str, str]]:
    packages = workspace.shared(Packages)
    if not workspace.repository and _unplanned_builds(workspace):
        yield f"tk wrap -- {build_command(workspace)}", _WRAP
    if repository := packages.repository:
        chip = repository.default_chip[0].name
        yield f"tk build OP... --chip {chip}", "package these ops, or all; only uncached kernels are compiled"
        if repository.folder:
            yield "tk wrap -- pip install -e .", _WRAP
        else:
            yield f"tk build --changed --chip {chip}", "package only the ops that this branch reaches"
    elif packages.projects_below:
        if not workspace.exists:
            yield "tk init", "make this folder the workspace of these projects"
        yield "tk build", "package each project, and stage it in dist/custom_opp/"
        yield f"tk install --chip {packages.projects_below[0].default_chips[0].name}", "put the vendors into CANN's OPP"
    elif workspace.repository and packages.refusal:
        script = workspace.repository.prefix + workspace.repository.kind.script
        yield f"tk wrap -- bash {script}", _WRAP
    elif cmake_file := _not_imported(workspace):
        yield "tk init", f"write BUILD files from {cmake_file}"
        yield "tk build", "then build every op, in parallel, into dist/custom_opp/"


def _unplanned_builds(workspace: Workspace) -> dict[str, str]:
    """The kinds of kernel build in a repository whose kernels `tk build` cannot build."""
    planned = workspace.shared(Packages).specs() or workspace.shared(Project).ops_by_chip or _not_imported(workspace)
    kinds = {} if planned else workspace.shared(kernel_builds)
    return {} if workspace.shared(Packages).projects_below and kinds.keys() <= IN_PROJECTS else kinds


def _kernels(workspace: Workspace) -> Iterator[tuple[str, bool, str]]:
    if kinds := _unplanned_builds(workspace):
        yield "kernels", True, "; ".join(f"{kind} ({file})" for kind, file in kinds.items())
    if kinds or workspace.shared(Packages).specs():
        found = workspace.toolchain.which("ccache")
        yield (
            "ccache",
            True,
            found[0] if found else "not on PATH; tk caches kernels, and ccache the host C++, so install it",
        )


def _not_imported(workspace: Workspace) -> str:
    project = workspace.shared(Project)
    file = project.layout.cmake_file
    return file if file and workspace.files.exists(file) and not project.ops_by_chip else ""


def _packages(workspace: Workspace) -> Iterator[tuple[str, bool, str]]:
    packages = workspace.shared(Packages)
    if packages.found:
        yield "packages", True, f"{packages.found}; no BUILD file is needed"
    if packages.specs() and cann.is_sourced(workspace):
        found = [path for name in COMPILERS for path in workspace.toolchain.which(name)]
        yield "kernel compiler", bool(found), found[0] if found else f"no asc_opc or opc on PATH; {cann.ADVICE}"


def _cann(project: Project) -> tuple[bool, str]:
    workspace = project.workspace
    found = workspace.toolchain.cann()
    if cann.is_sourced(workspace):
        return True, found.version or found.home
    if workspace.shared(Packages).specs():
        return False, f"not in this shell, but build.sh needs it; {cann.ADVICE}"
    ops = (op for ops in project.ops_by_chip.values() for op in ops)
    inputs = (path for op in ops for path in workspace.targets.inputs(op))
    if script := cann.first_user(workspace, chain(workspace.files.glob(project.layout.shared), inputs)):
        return False, f"not in this shell, but {script} needs it; {cann.ADVICE}"
    return True, f"not in this shell; {cann.ADVICE} before building ops that use it"
