"""All that decides one kernel binary. The cache key and the reason for a miss both come from it."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from cmake_gen.kernel_cache.checkout import ROOT, Checkout
from cmake_gen.kernel_cache.files import Reads, digest
from cmake_gen.kernel_cache.includes import INCLUDE_VARIABLES, KernelSources, kernel_sources
from cmake_gen.kernel_cache.opc.call import Call, Uncacheable
from cmake_gen.kernel_cache.opc.op_script import parse_op_script, path_options
from cmake_gen.kernel_cache.opc.tiling import Tiling
from cmake_gen.kernel_cache.opc.vendors import OPP, Loaded
from cmake_gen.kernel_cache.toolchain import Toolchain

VARIABLES = ("ASCENDC_COV", "SKT_ENABLE", "BIN_FILENAME_HASHED", "BUILD_KERNEL_SRC", *INCLUDE_VARIABLES)

_KEEPS_PATHS = re.compile(r"(?<!\S)(-g\S*|--coverage)|\bccec_g\b")


@dataclass(frozen=True)
class KernelKey:
    shared: dict[str, str]
    """What all calls of the op for this SoC have in common: a digest for each file or other part."""
    own: str
    """A digest of this call's flags and parameters."""
    sources: KernelSources
    loaded: Loaded
    tiling: Tiling
    keeps_paths: bool
    """Whether the binary holds the checkout's path."""


def kernel_key(
    call: Call,
    env: Mapping[str, str],
    checkout: Checkout,
    toolchain: Toolchain,
    loaded: Loaded,
    tiling: Tiling,
    reads: Reads,
) -> KernelKey:
    script = parse_op_script(reads.generated(call.op_script))
    options, home = script.options(env), os.path.dirname(os.path.realpath(call.op_script))
    sources = kernel_sources(script, home, env, reads, toolchain.folders)
    named = [*path_options(options)[0], *(path for name in INCLUDE_VARIABLES for path in env.get(name, "").split(":"))]
    fixed = tuple(f"{os.path.realpath(path)}/" for path in named if path and ROOT not in checkout.relative(path))
    shared = {_name(path, checkout.root, fixed): value for path, value in sources.digests.items()}
    shared |= {f"${name}": checkout.relative(env[name]) for name in VARIABLES if env.get(name)}
    shared |= {
        "the op's definition or options": digest(*map(checkout.relative, (os.fsdecode(script.text), options))),
        "CANN": toolchain.digest,
        tiling.part: tiling.value,
        "the op's entry in the op list": digest(
            [_op_list(file, reads.digest(file)).get(call.op_type) for file in loaded.op_lists]
        ),
        "CANN's tiling library or op list": digest(
            list(map(reads.digest, loaded.built_in)), bool(loaded.built_in) and os.path.isdir(f"{env[OPP]}/vendors")
        ),
        "an installed vendor": digest([list(map(reads.digest, files)) for files in loaded.installed.values()]),
        "the use of ccache": str(bool(env.get("ASCENDC_CCACHE_EXECUTABLE"))),
    }
    flags = {name: value for name, value in call.flags.items() if name not in ("input_param", "output", "log")}
    debugged = "op_debug_config" in flags or b'"op_debug_config"' in script.text or env.get("ASCENDC_COV")
    keeps_paths = bool(debugged or _KEEPS_PATHS.search(options))
    own = digest(sorted(flags.items()), call.parameters, checkout.root * keeps_paths)
    return KernelKey(shared, own, sources, loaded, tiling, keeps_paths)


@lru_cache(maxsize=16)
def _op_list(path: str, _version: str) -> dict[str, object]:
    try:
        return dict(json.loads(Path(path).read_bytes()))
    except (ValueError, TypeError, RecursionError):
        raise Uncacheable(f"{os.path.basename(path)} is not a list of ops") from None


def _name(path: str, root: str, fixed: tuple[str, ...]) -> str:
    """From the root, unless it is in a folder that stays where it is when the checkout moves."""
    if path.startswith(f"{root}/"):
        return path[len(root) + 1 :]
    return path if path.startswith(fixed) else os.path.relpath(path, root)
