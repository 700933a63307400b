"""The actions of a package: one runs build.sh, and one stages the vendor of the `.run` file."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from cmake_gen.kernel_cache import toolchain
from cmake_gen.opp.vendor import SET_ENV
from cmake_gen.packages.flags import PackageRequest
from cmake_gen.packages.job import PACKAGE, PackageJob
from cmake_gen.packages.result import inspect
from cmake_gen.run_sh import cann
from toolkit import Action, Scope, TkError

if TYPE_CHECKING:
    from cmake_gen.packages.spec import PackageSpec
    from toolkit import Build

_TOOLS = ("cmake", "make", "ninja", "gcc", "g++", "op_build", *toolchain.TOOLS)
_KEYED = (*cann.COMPILER_VARIABLES, "BASH_ENV", "USE_NINJA")


def package_actions(build: Build, package: PackageSpec) -> Iterator[Action]:
    workspace, flags, job = build.workspace, PackageRequest.of(build.options), PackageJob(build, package)
    if not (cann.is_sourced(workspace) or flags.dry_run):
        raise TkError(f"this shell has no CANN: $ASCEND_HOME_PATH names no folder; {cann.ADVICE}")
    settings = repr((package.soc, package.makes, package.vendor, package.presets))
    action = build.action(
        None,
        package.chip,
        name=f"shard {flags.shard} of {package.name}" if flags.shard else package.name,
        labels={**package.labels, "chip": package.chip.name},
        argv=job.command(),
        supervise=job.compile_share if flags.shard else job.make_package,
        cwd=package.folder,
        sources=[package.script],
        inputs=package.sources.inputs,
        env={**workspace.variables(_KEYED), **package.env},
        cann=True,
        tools=_TOOLS,
        toolchain={**package.sources.digests, "package settings": settings},
        outputs=() if flags.shard else (PACKAGE,),
        strip_prefix="" if flags.shard else PACKAGE,
        dest=None if flags.shard else package.dest,
        sandboxed=bool(package.presets),
        scope=Scope(own=package.sources.filled, held=package.sources.held, strict=True),
        local=True,  # Its kernels go to the build farm instead.
        cacheable=not (flags.shard or getattr(build.options, "verify_cache", False)),
        pool=package.pool,
        inspect=partial(inspect, workspace, job),
    )
    yield action
    if package.vendor and not flags.shard:
        yield Action(
            name=f"stage {package.name}",
            labels=action.labels,
            argv=("stage", package.vendor),
            function=job.stage,
            needs=((action.name, "package"),),
            outputs=("vendor",),
            strip_prefix="vendor",
            dest=f"{package.vendors}/{package.vendor}",
            relocate=(SET_ENV,),
            listed=False,
        )
