"""The tiling libraries and op lists that the compiler loads: the build's own, CANN's, and installed vendors'."""

from __future__ import annotations

import os
from collections.abc import Mapping
from glob import glob
from pathlib import Path
from typing import NamedTuple

from cmake_gen.kernel_cache.checkout import BuildSite
from cmake_gen.opp.config import CONFIG, read_config
from cmake_gen.opp.private import private_copy
from cmake_gen.opp.vendor import SET_ENV

CUSTOM, OPP = "ASCEND_CUSTOM_OPP_PATH", "ASCEND_OPP_PATH"
PRIVATE_OPP, REAL_OPP = "TK_PRIVATE_OPP", "TK_REAL_OPP"
_LIBRARY = "op_impl/ai_core/tbe/op_tiling/liboptiling.so"
_BESIDE_OP_SCRIPT = (f"../customize/{_LIBRARY}", "../../op_tiling/liboptiling.so")
"""CANN 9 tries these first."""
_TOPS = ("op_impl", "built-in/op_impl", "op_impl/built-in")
"""Of a vendor, of an OPP that has vendors/, and of one that has none."""
_LOADED = ("op_tiling/**/*.so", "op_host/**/*.so", "config/*/*.json")


class Loaded(NamedTuple):
    """By absolute paths."""

    libraries: list[str]
    """The build's own."""
    op_lists: list[str]
    """The build's own."""
    built_in: list[str]
    """CANN's."""
    installed: dict[str, list[str]]
    """By the folder of each installed vendor."""
    env: Mapping[str, str]
    """The variables under which the compiler loads just these."""


def loaded_files(op_script: str, env: Mapping[str, str], checkout: BuildSite, started_ns: int) -> Loaded:
    """`started_ns` is when the build began."""
    opp = env.get(OPP, "")
    home = os.path.dirname(os.path.realpath(op_script))
    own = [path for name in _BESIDE_OP_SCRIPT if os.path.isfile(path := os.path.normpath(f"{home}/{name}"))]
    built_in: list[str] = []
    installed = {}
    for vendor in filter(os.path.isdir, (*env.get(CUSTOM, "").split(":"), *_listed(opp))):
        # The older msopgen template installs its vendor, and then compiles against that.
        if _is_own(vendor, env, checkout) or _changed_ns(f"{vendor}/{_LIBRARY}") >= started_ns:
            own += _files_in(vendor)
        else:
            installed[vendor] = _files_in(vendor)
    for file in _files_in(opp) if opp else ():
        (own if checkout.in_build(os.path.realpath(file)) else built_in).append(file)
    libraries, op_lists = ([file for file in dict.fromkeys(own) if file.endswith(end)] for end in (".so", ".json"))
    return Loaded(libraries, op_lists, built_in, installed, env)


def back_in_private_opp(env: Mapping[str, str], checkout: BuildSite) -> dict[str, str]:
    """Under `tk build`, take the machine's vendors out again if a script has put them back."""
    changed = dict(env)
    if private := env.get(PRIVATE_OPP):
        if os.path.realpath(env.get(OPP, "/")) == os.path.realpath(env[REAL_OPP]):
            changed[OPP] = private
        if CUSTOM in env:
            changed[CUSTOM] = ":".join(path for path in env[CUSTOM].split(":") if path and _is_own(path, env, checkout))
    return changed


def without_installed(loaded: Loaded, scratch: Path) -> dict[str, str]:
    """An installed vendor may be an older build, whose structs would hide those of this one."""
    env, changed = loaded.env, dict(loaded.env)
    vendors = env.get(CUSTOM, "").split(":")
    if not loaded.installed.keys().isdisjoint(listed := _listed(env.get(OPP, ""))):
        private = private_copy(env[OPP], scratch)
        changed |= {OPP: private, PRIVATE_OPP: private, REAL_OPP: env[OPP]}
        vendors += listed
    return {**changed, CUSTOM: ":".join(path for path in vendors if path and path not in loaded.installed)}


def _listed(opp: str) -> list[str]:
    config = f"{opp}/vendors/{CONFIG}"
    return [f"{opp}/vendors/{name}" for name in read_config(config)] if opp and os.access(config, os.R_OK) else []


def _is_own(vendor: str, env: Mapping[str, str], checkout: BuildSite) -> bool:
    real, private = os.path.realpath(vendor), env.get(PRIVATE_OPP)
    if checkout.in_build(real) or (private and real.startswith(f"{os.path.realpath(private)}/")):
        return True
    was_installed = os.path.basename(os.path.dirname(real)) == "vendors" and os.path.exists(f"{real}/{SET_ENV}")
    return checkout.holds(real) and not was_installed


def _changed_ns(path: str) -> int:
    return os.stat(path).st_ctime_ns if os.path.exists(path) else 0


def _files_in(folder: str) -> list[str]:
    # Not one `**`, which would walk thousands of kernels for each call.
    tbes = list(filter(os.path.isdir, (f"{folder}/{top}/ai_core/tbe" for top in _TOPS)))
    found = (f"{tbe}/{file}" for tbe in tbes for name in _LOADED for file in glob(name, root_dir=tbe, recursive=True))
    return sorted(filter(os.path.isfile, found))
