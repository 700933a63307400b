"""The tiling libraries that the compiler loads: the build's own, and those of installed vendors."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from cmake_gen.opp.stage import CONFIG, read_config

CUSTOM, OPP = "ASCEND_CUSTOM_OPP_PATH", "ASCEND_OPP_PATH"


def opp_folders(env: Mapping[str, str], build: str) -> tuple[list[str], list[str]]:
    """The folders that the build has prepared in or as `build`, and the installed vendors."""
    opp = env.get(OPP, "")
    listed = [f"{opp}/vendors/{name}" for name in read_config(f"{opp}/vendors/{CONFIG}")] if opp else []
    custom = list(filter(None, env.get(CUSTOM, "").split(":")))
    own = [path for path in (*custom, opp) if path and f"{os.path.realpath(path)}/".startswith(f"{build}/")]
    return own, [path for path in (*custom, *listed) if path not in own and os.path.isdir(path)]


def loaded_files(folder: str) -> list[str]:
    """The libraries and op lists in an OPP or a vendor."""
    top = Path(folder, "op_impl")
    # Not with `**`, which would walk thousands of kernels for each call.
    tbes = [top / "ai_core/tbe", top / "built-in/ai_core/tbe"]
    files = [file for tbe in tbes for file in (*tbe.glob("op_tiling/**/*.so"), *tbe.glob("config/*/*.json"))]
    return sorted(map(str, [*files, *Path(folder).glob("scene.info")]))


def without_installed(env: Mapping[str, str], build: str, scratch: Path) -> dict[str, str]:
    """`env`, with no installed vendor to be found: an older one would supply its old tiling struct."""
    own, installed = opp_folders(env, build)
    if not installed:
        return dict(env)
    changed = {**env, CUSTOM: ":".join(path for path in env.get(CUSTOM, "").split(":") if path in own)}
    if os.path.exists(f"{env.get(OPP)}/vendors/{CONFIG}"):
        changed[OPP] = str(_linked_copy(Path(env[OPP]), scratch))
    return changed


def _linked_copy(opp: Path, scratch: Path) -> Path:
    """Of the OPP without its vendors, and of the folder around it, which `$ASCEND_OPP_PATH/..` reaches."""
    copy = scratch / "cann" / opp.name
    copy.mkdir(parents=True)
    for source, target, left_out in ((opp.parent, copy.parent, opp.name), (opp, copy, "vendors")):
        for entry in source.iterdir():
            if entry.name != left_out:
                (target / entry.name).symlink_to(entry)
    return copy
