"""The two actions of a package: one builds the `.run` file, and one stages its vendor."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cmake_gen import cann
from cmake_gen.checkout.family import BUILD_SCRIPT
from cmake_gen.kernel_cache import key, toolchain
from cmake_gen.kernel_cache.files import digest
from cmake_gen.packages import vendor
from cmake_gen.packages.spec import PACKAGE, Outcome, Spec
from toolkit import Action, Op, TkError, format_list

if TYPE_CHECKING:
    from toolkit import Build, Chip, Pool, Result, Workspace

_START = "import json, sys; sys.path[:] = json.loads(sys.argv.pop()); from cmake_gen.packages.job import main; "
_START += "sys.exit(main(*sys.argv[1:]))"
_TOOLS = ("cmake", "make", "ninja", "gcc", "g++", "op_build", *toolchain.TOOLS)
_KEYED = (*key.VARIABLES, "BASH_ENV", "CMAKE_PREFIX_PATH", "CC", "CXX", "CFLAGS", "CXXFLAGS", "LDFLAGS", "USE_NINJA")
_PROXIES = ("http_proxy", "https_proxy", "no_proxy", "all_proxy", "grpc_proxy", "no_grpc_proxy")
_UNKEYED = (*_PROXIES, *map(str.upper, _PROXIES), "SSH_AUTH_SOCK", "SSL_CERT_FILE", "CCACHE_DIR", "MAX_JOBS", "USER")
_ERROR = re.compile(r"CMake Error|\berror: |\[ERROR\]|make\S*: \*\*\*")
_OPTIONS = ("force", "verify_cache", "remote", "remote_exec", "remote_read_only")


class Sources(NamedTuple):
    """All that a package is built from."""

    inputs: Sequence[str]
    places: Mapping[str, str]
    """By name, the absolute paths of further files and folders."""
    digests: Mapping[str, str]
    """Of those, for the key."""
    changes: Callable[[], list[str]]
    """After the build: what has changed, of all that the host does not watch."""


def package_actions(
    build: Build,
    chip: Chip,
    spec: Spec,
    sources: Sources,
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
    own_settings = {name: value for name, value in os.environ.items() if name.startswith("TK_") and name != "TK_OUT"}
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
        unkeyed_env={
            **workspace.variables(_UNKEYED),
            **workspace.shared(cann.user_site),
            **own_settings,
            "TK_CACHE_DIR": str(workspace.cache_dir),
        },
        cann=True,
        tools=_TOOLS,
        toolchain=sources.digests,
        outputs=(PACKAGE,),
        strip_prefix=PACKAGE,
        dest=dest,
        sandboxed=bool(spec.presets),
        cacheable=not options["verify_cache"],
        pool=pool,
        inspect=partial(_inspect, report, workspace, sources, spec.vendor),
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


def _inspect(report: Path, workspace: Workspace, sources: Sources, installs: str, result: Result) -> Result:
    ran = result.status != "cached"
    outcome = Outcome(**json.loads(report.read_text())) if ran and report.exists() else Outcome()
    notes = [f"{result.action.name}: {line}" for line in outcome.notes[:1]] + outcome.notes[1:]
    if outcome.script_failed and result.log and (first := _first_error(result.log)):
        notes.append(f"{result.action.name}: the first error in the log: {first}")
    doubt = ""
    if ran:
        report.unlink(missing_ok=True)
        known = {f"{workspace.root}/{path}" for path in sources.inputs}
        watched = filter(None, (*sources.places.values(), workspace.toolchain.cann().home))
        covered = tuple(f"{os.path.realpath(path)}/" for path in watched)
        if changed := sources.changes():
            doubt = f"{format_list(changed)} changed during the build"
        elif unknown := [path for path in outcome.read if path not in known and not f"{path}/".startswith(covered)]:
            doubt = f"its kernels include {format_list(unknown, 1)}; put that folder on CPATH, so that tk watches it"
    return replace(
        result,
        error=outcome.error.partition("\n")[0] or result.error,
        details={"vendor": installs, "kernels": outcome.kernels},
        notes=(*notes, *([f"the package is not cached: {doubt}"] if doubt and result.ok else [])),
        cacheable=not doubt,
    )


def _first_error(log: str) -> str:
    """The end of the log seldom shows it: make goes on with other jobs, and scripts hold back their stdout."""
    with open(log, encoding="utf-8", errors="replace") as lines:
        first = next(filter(_ERROR.search, lines), "").strip()
        return f"{first} {next(lines, '').strip()}" if first.endswith(":") else first
