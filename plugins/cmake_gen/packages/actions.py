"""The actions of a package: one runs build.sh, and one stages the vendor of the `.run` file."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING

from cmake_gen.kernel_cache import key, toolchain
from cmake_gen.opp.vendor import SET_ENV
from cmake_gen.packages.job import PACKAGE, PackageJob
from cmake_gen.packages.result import inspect
from cmake_gen.packages.spec import Expected, Sources, Spec
from cmake_gen.run_sh import cann
from toolkit import Action, TkError

if TYPE_CHECKING:
    from toolkit import Build, Chip, Pool

_TOOLS = ("cmake", "make", "ninja", "gcc", "g++", "op_build", *toolchain.TOOLS)
_KEYED = (*key.VARIABLES, "BASH_ENV", "CC", "CXX", "CFLAGS", "CXXFLAGS", "LDFLAGS", "USE_NINJA")


def package_actions(
    build: Build,
    chip: Chip,
    spec: Spec,
    sources: Sources,
    expected: Expected,
    *,
    name: str,
    labels: Mapping[str, str],
    dest: str,
    stage: str,
    pool: Pool,
    env: Mapping[str, str],
    install: str = "",
) -> Iterator[Action]:
    workspace, job = build.workspace, PackageJob(build, spec, expected)
    if not (cann.is_sourced(workspace) or getattr(build.options, "dry_run", False)):
        raise TkError(f"this shell has no CANN: $ASCEND_HOME_PATH names no folder; {cann.ADVICE}")
    package = build.action(
        None,
        chip,
        name=name,
        labels={**labels, "chip": chip.name},
        argv=job.command(),
        supervise=job.supervise,
        cwd=spec.folder,
        sources=[spec.script],
        inputs=sources.inputs,
        env={**workspace.variables(_KEYED), **env},
        cann=True,
        tools=_TOOLS,
        toolchain={**sources.digests, "package settings": repr((spec.soc, spec.makes, spec.vendor, spec.presets))},
        outputs=(PACKAGE,),
        strip_prefix=PACKAGE,
        dest=dest,
        sandboxed=bool(spec.presets),
        local=True,  # Its kernels go to the build farm instead.
        cacheable=not getattr(build.options, "verify_cache", False),
        pool=pool,
        inspect=partial(inspect, workspace, job, sources, install),
    )
    yield package
    if spec.vendor:
        yield Action(
            name=f"stage {name}",
            labels=package.labels,
            argv=("stage", spec.vendor),
            function=job.stage,
            needs=((name, "package"),),
            outputs=("vendor",),
            strip_prefix="vendor",
            dest=f"{stage}/{spec.vendor}",
            relocate=(SET_ENV,),
            listed=False,
        )
