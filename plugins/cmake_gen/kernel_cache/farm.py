"""Run one compile on a worker. The worker must have CANN in the same folder."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from cmake_gen.kernel_cache import launcher
from cmake_gen.kernel_cache.checkout import BuildSite
from cmake_gen.kernel_cache.kernel import OUT, RESULT, STDERR, STDOUT, Compilation
from cmake_gen.kernel_cache.opc.vendors import CUSTOM, OPP, PRIVATE_OPP, REAL_OPP
from toolkit import Action, ActionCache

_TOP = "@TK_TOP@"
"""The worker's folder, whose path only the script knows."""
_FINDS_CANN = ("ASCEND_HOME_PATH", "ASCEND_TOOLKIT_HOME", "LD_LIBRARY_PATH")
_FOR_OPC = ("PYTHONPATH", "HI_PYTHON", "BISHENG_REAL_PATH", CUSTOM, OPP)
_SCRIPT = f"""
set -e
top=$PWD
xargs -0 mkdir -p < folders
while IFS= read -r -d '' file; do
    text=$(< "texts/$file")
    printf '%s\\n' "${{text//{_TOP}/"$top"}}" > "$file"
done < with-paths
printf %s "$top" > {RESULT}/top
cd "$1"
shift
env "${{@//{_TOP}/"$top"}}" > "$top/{RESULT}/{STDOUT}" 2> "$top/{RESULT}/{STDERR}" && exit
status=$?
cat "$top/{RESULT}/{STDOUT}" "$top/{RESULT}/{STDERR}"
exit $status
"""


class Done(NamedTuple):
    status: int
    checkout: BuildSite
    """Where the worker had it."""


def files_to_send(kernel: Compilation) -> list[str] | None:
    """None unless all that it reads is known, lies in the checkout or in CANN, and may lie anywhere."""
    further, checkout, home = kernel.farm_files(), kernel.checkout, kernel.toolchain.home
    is_bound = kernel.keeps_paths or not checkout.holds(kernel.cwd or checkout.root)
    if further is None or is_bound or kernel.sources.may_read_more:
        return None
    files = [path for path in (*kernel.sources.digests, *further) if not (home and path.startswith(f"{home}/"))]
    # A worker gets files, and no links to folders.
    folders = ((os.path.normpath(path), real) for reads in kernel.reads for path, real in reads.folders.items())
    linked = any(path != real and checkout.holds(path) for path, real in folders)
    return files if not linked and all(checkout.marked(path) != path for path in files) else None


def compile_on_farm(cache: ActionCache, kernel: Compilation, files: list[str], folder: Path) -> Done | None:
    """It fills `folder`/result. None means that the settings want it compiled on this machine."""
    checkout = kernel.checkout

    def moved(text: str) -> str:
        return _site_in(_TOP).unmarked(checkout.marked(text))

    def placed(path: str) -> str:
        return os.path.normpath(moved(path).removeprefix(f"{_TOP}/"))

    with_paths = {placed(path): moved(os.fsdecode(Path(path).read_bytes())) for path in kernel.sources.with_paths}
    inputs: dict[str, Path | bytes] = {placed(path): Path(path) for path in files if placed(path) not in with_paths}
    inputs |= {f"texts/{path}": os.fsencode(text) for path, text in with_paths.items()}
    cwd = placed(kernel.cwd) if kernel.cwd else "work"
    folders = [cwd, f"{RESULT}/{OUT}", *map(os.path.dirname, with_paths)]
    folders += map(placed, filter(checkout.holds, kernel.sources.folders))
    inputs["folders"] = os.fsencode("\0".join(folders))
    inputs["with-paths"] = os.fsencode("".join(f"{path}\0" for path in with_paths))

    compiler = os.path.join(os.path.realpath(os.path.dirname(kernel.compiler)), os.path.basename(kernel.compiler))
    words = [*_variables(kernel), compiler, *kernel.arguments(f"{_TOP}/{RESULT}")]
    path = kernel.env.get("PATH", os.defpath).split(":")
    path = [part for part in path if not (checkout.holds(part) or os.path.exists(f"{part}/{launcher.MARK}"))]
    action = Action(
        name=f"kernel {kernel.identity}",
        labels={kernel.subject.noun: kernel.subject.name, "chip": kernel.chip, "kind": "kernel"},
        argv=("bash", "-c", _SCRIPT, "kernel", cwd, *map(moved, words)),
        env={"PATH": ":".join(dict.fromkeys(path))},
        outputs=(RESULT,),
        platform=kernel.chip,
        cacheable=False,
    )
    result, log = folder / RESULT, folder / "farm.log"
    if (done := cache.execute(action, inputs, folder, log)) is None:
        return None
    if not done.ok:
        (result / STDOUT).write_bytes(log.read_bytes())
        (result / STDERR).write_text(f"{done.error}\n")
        return Done(done.exit_code or 1, checkout)
    top = os.fsdecode((result / "top").read_bytes())
    (result / "top").unlink()
    return Done(0, _site_in(top))


def _site_in(top: str) -> BuildSite:
    return BuildSite(f"{top}/checkout", f"{top}/build", f"{top}/python")


def _variables(kernel: Compilation) -> list[str]:
    """Those of the key, and those by which the compiler finds its parts."""
    env: Mapping[str, str] = kernel.env
    if PRIVATE_OPP in env and env.get(OPP) == env[PRIVATE_OPP]:
        env = {**env, OPP: env[REAL_OPP]}
    keyed = (part[1:] for part in kernel.parts if part.startswith("$"))
    return [f"{name}={env[name]}" for name in (*_FINDS_CANN, *(() if kernel.cwd else _FOR_OPC), *keyed) if name in env]
