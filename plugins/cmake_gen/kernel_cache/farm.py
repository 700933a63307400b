"""Describe one compile so that a worker can run it. The worker must have CANN in the same folder."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from cmake_gen.kernel_cache import launcher
from cmake_gen.kernel_cache.checkout import ROOT, Checkout
from cmake_gen.kernel_cache.key import VARIABLES, KernelKey
from cmake_gen.kernel_cache.opc.call import Call
from cmake_gen.kernel_cache.opc.vendors import CUSTOM, OPP
from cmake_gen.kernel_cache.toolchain import HOME_VARIABLES
from toolkit import Action

OUT = "out"

_PASSED = ("LD_LIBRARY_PATH", "PYTHONPATH", "HI_PYTHON", "BISHENG_REAL_PATH", CUSTOM, OPP, *HOME_VARIABLES, *VARIABLES)
_SCRIPT = f"""
set -e
root=$PWD/checkout script=$1
shift
xargs -0 mkdir -p < folders
text=$(< script.py)
printf '%s\\n' "${{text//{ROOT}/"$root"}}" > "$root/$script"
cd work
exec env "${{@//{ROOT}/"$root"}}"
"""


def can_send(call: Call, key: KernelKey, checkout: Checkout) -> bool:
    """Whether all that it reads is in the checkout or in CANN, and the checkout's place does not matter."""
    files = (*key.sources.digests, call.op_script, call.flags["input_param"], *key.loaded.libraries)
    return not (key.keeps_paths or key.loaded.installed) and all(path.startswith(f"{checkout.root}/") for path in files)


def farm_job(
    compiler: str, call: Call, key: KernelKey, env: Mapping[str, str], checkout: Checkout, chip: str
) -> tuple[Action, dict[str, Path | bytes]]:
    def placed(path: str) -> str:
        return f"checkout/{os.path.relpath(path, checkout.root)}"

    def inside(path: str) -> bool:
        return path.startswith(f"{checkout.root}/")

    files = [*key.sources.digests, call.flags["input_param"]]
    files += [*key.loaded.libraries, *key.loaded.op_lists, *filter(inside, [f"{env.get(OPP)}/scene.info"])]
    for folder in filter(inside, env.get("LD_LIBRARY_PATH", "").split(":")):  # What the tiling library links.
        files += map(str, Path(folder).glob("*.so*"))
    folders = ["work", OUT, *map(placed, filter(inside, [os.path.dirname(call.op_script), *key.sources.folders]))]
    inputs: dict[str, Path | bytes] = {placed(file): Path(file) for file in files if os.path.isfile(file)}
    inputs["folders"] = os.fsencode("\0".join(folders))
    inputs["script.py"] = os.fsencode(checkout.relative(os.fsdecode(Path(call.op_script).read_bytes())))

    variables = [f"{name}={env[name]}" for name in _PASSED if name in env]
    words = [*variables, compiler, *call.arguments(f"{checkout.root}/../{OUT}")]
    path = [part for part in env["PATH"].split(":") if not (inside(part) or os.path.exists(f"{part}/{launcher.MARK}"))]
    action = Action(
        name=f"kernel {call.binaries[0]} ({chip})",
        labels={"op": call.op, "chip": chip, "kind": "kernel"},
        argv=(
            "bash",
            "-c",
            _SCRIPT,
            "kernel",
            placed(call.op_script).partition("/")[2],
            *map(checkout.relative, words),
        ),
        env={"PATH": ":".join(dict.fromkeys(path))},
        outputs=(OUT,),
        platform=chip,
        cacheable=False,
    )
    return action, inputs
