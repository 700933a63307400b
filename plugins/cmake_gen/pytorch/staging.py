"""What a test gets from the ops and the package that it depends on."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from cmake_gen.opp.private import with_private_opp
from cmake_gen.packaged import packaged_text
from cmake_gen.pytorch.folder_libraries import FolderLibraries
from cmake_gen.pytorch.installed import Torch
from cmake_gen.pytorch.library import link_name
from cmake_gen.pytorch.package import loader_packages, vendor_needs
from cmake_gen.run_sh.op_action import action_name
from cmake_gen.run_sh.project import Project
from cmake_gen.run_sh.targets import AscendOp, AscendPackage, AscendTests
from toolkit import Devices, PythonModules, TkError

if TYPE_CHECKING:
    from pathlib import Path

    from toolkit import Action, Chip, Target, TestRequest, Workspace

UNKNOWN_CHIP = "npu-smi does not tell which chip this machine has; name one with --chip, or set SOC_VERSION"

_STAGE = ".tk-stage"
_PYTEST_TYPES = ("python_tests", "python_test", "ascend_tests")


class CannotRun(TkError):
    """This test cannot run here. It fails with the message, and the others still run."""


def with_stage(
    request: TestRequest, target: Target, dependencies: Sequence[Target], chip: Chip | None, action: Action
) -> Action:
    """`action`, with the vendors of its ops, its package and CANN's environment."""
    below = request.workspace.targets.closure(dependencies)
    ops = [other for other in below if isinstance(other, AscendOp)]
    packages = [other for other in below if isinstance(other, AscendPackage)]
    if not (ops or packages) or action.function or not action.sandboxed or "kind" in action.labels:
        return action
    try:
        _check_imports(request.workspace, action, packages)
        if packages:
            return _staged(request, target, action, device_chip(request, chip), ops, packages[0])
        chip = chip or _likely_chip(request, ops)
        return _staged(request, target, action, chip, ops, None) if chip else action
    except CannotRun as reason:
        return failing(action, str(reason))


def failing(action: Action, message: str) -> Action:
    def fail(work: Path) -> None:
        raise TkError(message)

    return replace(action, function=fail, needs=(), inputs=(), reports=(), inspect=None, cacheable=False)


def device_chip(request: TestRequest, chip: Chip | None) -> Chip:
    """The chip for a test that runs on the device."""
    asked = [chip] if chip else request.chips
    if here := request.workspace.shared(Devices).chip:
        if asked and here not in asked:
            raise CannotRun(f"this machine's chip is {here.name}, not {asked[0].name}; pass --chip {here.name}")
        return here
    if len(asked) != 1:
        raise CannotRun(UNKNOWN_CHIP)
    return asked[0]


def _likely_chip(request: TestRequest, ops: Sequence[AscendOp]) -> Chip | None:
    """For a test that names no chip, and may need no device."""
    chips = request.workspace.chips
    offered = request.chips or chips.select([name for op in ops for name in op.chips])
    here = request.workspace.shared(Devices).chip
    return offered[0] if len(offered) == 1 else here if here in offered else None


def _check_imports(workspace: Workspace, action: Action, packages: Sequence[AscendPackage]) -> None:
    """An installed wheel would load its own ops, and the test would pass or fail for those."""
    for name in set(workspace.shared(loader_packages)) - {package.name for package in packages}:
        for path in (path for path in action.inputs if path.endswith(".py")):
            if any(module.partition(".")[0] == name for module in workspace.shared(PythonModules).source(path).imports):
                raise CannotRun(
                    f"{path} imports {name}, so the test must depend on it; add '//:{name}' to its dependencies "
                    "(`tk init` declares that ascend_package)"
                )


def _staged(
    request: TestRequest,
    target: Target,
    action: Action,
    chip: Chip,
    below: Sequence[AscendOp],
    package: AscendPackage | None,
) -> Action:
    workspace, project = request.workspace, request.workspace.shared(Project)
    ops = project.load_order(below, chip.name)
    if package:
        _check_package(workspace, package, chip, ops)
    elif not ops:
        return action
    waits_for = {name for name, _ in action.needs}
    if any(action_name(op, chip) not in waits_for for op in ops):
        raise CannotRun(f"{chip.name} is left out of the variants; pass --chip {chip.name}")

    stage = package.stage(chip.name) if package else _STAGE
    # A command may read every chip's outputs in the ops' own folders. A Python test has the stage for that.
    is_python = package or target.type_name in _PYTEST_TYPES
    needs = _other_needs(workspace, action, chip, below, package) if is_python else list(action.needs)
    needs += vendor_needs(stage, ops, chip)
    toolkit = workspace.toolchain.cann()
    env = {**toolkit.env, **workspace.variables(["SOC_VERSION"]), **action.env, "TK_CHIP": chip.name}
    if python_path := ":".join(filter(None, (action.env.get("PYTHONPATH"), toolkit.env.get("PYTHONPATH")))):
        env["PYTHONPATH"] = python_path
    if package:
        needs.append((link_name(package, chip.name), package.directory))
        env |= dict.fromkeys(filter(None, [project.layout.force_variable]), chip.name)
    on_device = package or workspace.shared(Devices).chip
    places = (posixpath.relpath(".", action.cwd or "."), stage, (package.folder or ".") if package else "")
    vendors = ",".join(op.vendor_name for op in ops)
    guard = ""
    if adapters := workspace.shared(_adapter_places):
        guard, env["TK_ADAPTERS"] = packaged_text("pytorch/library_guard.py"), json.dumps(adapters)
    script = (packaged_text("run_sh/scripts/with_stage.sh"), "with_stage", *places, vendors, guard, *action.argv)
    argv, hidden = ("bash", "-c", *script), {}
    if isinstance(target, AscendTests):  # If tk has missed one of its ops, no installed copy may stand in.
        argv, hidden = (
            with_private_opp(*script),
            {"TK_OWN_VENDORS": ",".join(op.vendor_name for op in project.ops)},
        )
    return replace(
        action,
        argv=argv,
        needs=tuple(needs),
        env=env,
        unkeyed_env={
            **workspace.toolchain.cann().user_setup,
            **workspace.variables(Devices.VARIABLES),
            **hidden,
            **action.unkeyed_env,
        },
        toolchain={**action.toolchain, **toolkit.identity},
        pool=Devices.POOL if on_device else action.pool,
        platform=chip.name,
    )


def _adapter_places(workspace: Workspace) -> dict[str, str]:
    """For the file name of each library that tk can build, its place in a sandbox."""
    packages = workspace.targets.of_type(AscendPackage)
    places = {f"{name}.so": f"{package.directory}/{name}.so" for package in packages for name in package.libraries}
    return places | {library.file: library.place for library in workspace.shared(FolderLibraries).all}


def _check_package(workspace: Workspace, package: AscendPackage, chip: Chip, ops: Sequence[AscendOp]) -> None:
    if chip.name not in package.chips:
        raise CannotRun(f"{package.address} is not built for {chip.name}; add that to its chips")
    if not ops:
        raise CannotRun(f"it depends on no op for {chip.name}; add those that it uses, or make it an ascend_tests")
    if reason := workspace.shared(Torch).missing():
        raise CannotRun(reason)


def _other_needs(
    workspace: Workspace, action: Action, chip: Chip, ops: Sequence[AscendOp], package: AscendPackage | None
) -> list[tuple[str, str]]:
    chips = (other for other in workspace.chips if package or other != chip)
    unwanted = {action_name(op, other) for other in chips for op in ops}
    own = (f"{package.address} ",) if package else ()
    return [need for need in action.needs if need[0] not in unwanted and not need[0].startswith(own)]
