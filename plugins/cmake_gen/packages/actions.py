"""The two actions of a package: one builds the `.run` file, and one stages its vendor."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING

from cmake_gen.checkout.family import BUILD_SCRIPT
from cmake_gen.kernel_cache import key, toolchain
from cmake_gen.kernel_cache.files import digest
from cmake_gen.packages import vendor
from cmake_gen.packages.result import Expected, Sources, check_result
from cmake_gen.packages.spec import PACKAGE, Spec
from cmake_gen.run_sh import cann
from toolkit import Action, ActionCache, Op, TkError

if TYPE_CHECKING:
    from toolkit import Build, Chip, Pool

_START = "import json, sys; sys.path[:] = json.loads(sys.argv.pop()); from cmake_gen.packages.job import main; "
_START += "sys.exit(main(*sys.argv[1:]))"
_TOOLS = ("cmake", "make", "ninja", "gcc", "g++", "op_build", *toolchain.TOOLS)
_KEYED = (*key.VARIABLES, "BASH_ENV", "CC", "CXX", "CFLAGS", "CXXFLAGS", "LDFLAGS", "USE_NINJA")
_OPTIONS = ("force", "verify_cache", "remote", "remote_exec", "remote_read_only")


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
) -> list[Action]:
    workspace = build.workspace
    if not (cann.is_sourced(workspace) or getattr(build.options, "dry_run", True)):
        raise TkError(f"this shell has no CANN: $ASCEND_HOME_PATH names no folder; {cann.ADVICE}")
    report = workspace.state_dir / f"kernels-{digest(name)}.json"
    options = {flag: getattr(build.options, flag, None) for flag in _OPTIONS}
    options |= {"jobs": build.jobs, "report": str(report), "disable_plugin": workspace.disabled_plugins}
    unkeyed = (json.dumps(options), _python_path())
    package = build.action(
        Op(name, directory=spec.folder),
        chip,
        name=name,
        labels={**labels, "chip": chip.name},
        # The root's path also keeps the action on this machine: its kernels go to the build farm instead.
        argv=(sys.executable, "-I", "-c", _START, str(workspace.root), json.dumps(asdict(spec)), *unkeyed),
        unkeyed_args=(sys.executable, *unkeyed),
        sources=[BUILD_SCRIPT],
        inputs=sources.inputs,
        env={**workspace.variables(_KEYED), **env},
        unkeyed_env=ActionCache.child_env(workspace),
        cann=True,
        tools=_TOOLS,
        toolchain=sources.digests,
        outputs=(PACKAGE,),
        strip_prefix=PACKAGE,
        dest=dest,
        sandboxed=bool(spec.presets),
        cacheable=not options["verify_cache"],
        pool=pool,
        inspect=partial(check_result, report, workspace, spec, sources, expected),
    )
    staging = Action(
        name=f"stage {name}",
        labels=package.labels,
        argv=("stage", spec.vendor),
        function=partial(vendor.stage, spec.vendor),
        needs=((name, "package"),),
        outputs=("vendor",),
        strip_prefix="vendor",
        dest=f"{stage}/{spec.vendor}",
        relocate=(vendor.SET_ENV,),
        listed=False,
    )
    return [package, staging]


def _python_path() -> str:
    """Not through PYTHONPATH, which is CANN's and reaches build.sh."""
    return json.dumps(list(map(os.path.abspath, sys.path)))
