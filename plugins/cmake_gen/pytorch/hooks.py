"""The hooks of the torch adapter, its package and the tests of ops."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, cast

from toolkit import hookimpl

if TYPE_CHECKING:
    from cmake_gen.run_sh.targets import AscendPackage
    from toolkit import Action, Build, Chip, Scaffold, Target, TestPlan, TestRequest, Workspace


@hookimpl(specname="tk_inputs")
def tk_inputs_of_torch(workspace: Workspace, target: Target) -> Sequence[str] | None:
    if target.type_name == "ascend_adapter":
        from cmake_gen.pytorch.adapter import Adapters

        return workspace.shared(Adapters).header_globs(target)
    return cast("AscendPackage", target).globs if target.type_name == "ascend_package" else None


@hookimpl(specname="tk_build")
def tk_build_torch(build: Build, target: Target, chip: Chip | None) -> Iterator[Action] | None:
    if not (chip and target.type_name == "ascend_package"):
        return None
    from cmake_gen.pytorch.package import plan_package

    return plan_package(build, target, chip)


@hookimpl(specname="tk_build_ops")
def tk_build_adapters(build: Build) -> Iterator[Action]:
    from cmake_gen.settings import OpBuildSettings

    if build.changed is not None:
        from cmake_gen.pytorch.package import plan_changed

        plan_changed(build)
    if database := build.workspace.settings(OpBuildSettings).compile_commands:
        from cmake_gen.pytorch.for_cmake import plan_objects

        yield from plan_objects(build, database)


@hookimpl
def tk_test(request: TestRequest) -> TestPlan | None:
    if not (targets := [target for target in request.workspace.targets if target.type_name == "ascend_tests"]):
        return None
    from cmake_gen.pytorch.op_tests import OpTestPlanner

    return OpTestPlanner(request).plan(targets)


@hookimpl
def tk_wrap_test(
    request: TestRequest, target: Target, chip: Chip | None, dependencies: Sequence[Target]
) -> Callable[[Action], Action] | None:
    from cmake_gen.run_sh.targets import has_ops

    if not request.workspace.shared(has_ops):
        return None
    from cmake_gen.pytorch.staging import with_stage

    return partial(with_stage, request, target, dependencies, chip)


@hookimpl
def tk_init(workspace: Workspace, scaffold: Scaffold) -> None:
    from cmake_gen.pytorch.scaffold import add_package_and_tests
    from cmake_gen.run_sh.importer.scaffold import import_project

    if imported := import_project(workspace, scaffold):
        add_package_and_tests(workspace, scaffold, imported)
        scaffold.notes += imported.summary
