"""All that decides one kernel binary. The cache key and the reason for a miss both come from it."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass

from cmake_gen.kernel_cache.adapter import parse_adapter, path_options
from cmake_gen.kernel_cache.call import Call
from cmake_gen.kernel_cache.files import Reads, digest
from cmake_gen.kernel_cache.includes import INCLUDE_VARIABLES, KernelSources, kernel_sources
from cmake_gen.kernel_cache.toolchain import Toolchain
from cmake_gen.kernel_cache.vendors import loaded_files, opp_folders

ROOT = "@TK_ROOT@"
"""Stands for the checkout's path, so that another checkout gets hits."""
VARIABLES = ("ASCENDC_COV", "SKT_ENABLE", "BIN_FILENAME_HASHED", "BUILD_KERNEL_SRC", *INCLUDE_VARIABLES)

_KEEPS_PATHS = re.compile(r"(?<!\S)(-g\S*|--coverage)|\bccec_g\b")


@dataclass(frozen=True)
class Checkout:
    root: str
    build: str

    def relative(self, text: str) -> str:
        return re.sub(rf"{re.escape(self.root)}(?![^/:\s'\"])", ROOT, text)


@dataclass(frozen=True)
class KernelKey:
    shared: dict[str, str]
    """What all calls of the op for this SoC have in common: a digest for each file or other part."""
    own: str
    """A digest of this call's flags and parameters."""
    sources: KernelSources
    installed: list[str]
    """The installed vendors that the compiler loads."""
    keeps_paths: bool
    """Whether the binary holds the checkout's path."""


def kernel_key(
    call: Call,
    env: Mapping[str, str],
    checkout: Checkout,
    toolchain: Toolchain,
    tiling: Mapping[str, str] | None,
    reads: Reads,
) -> KernelKey:
    """`tiling` holds the sources of the tiling struct; without them, the library's own bytes stand for it."""
    adapter = parse_adapter(reads.generated(call.adapter))
    options, home = adapter.options(env), os.path.dirname(os.path.realpath(call.adapter))
    sources = kernel_sources(adapter, home, env, reads, toolchain.folders)
    libraries, installed = opp_folders(env, checkout.build)

    def loaded(folders: list[str]) -> str:
        return digest([[reads.digest(file) for file in loaded_files(folder)] for folder in folders])

    named = [*path_options(options)[0], *(path for name in INCLUDE_VARIABLES for path in env.get(name, "").split(":"))]
    fixed = tuple(f"{os.path.realpath(path)}/" for path in named if path and ROOT not in checkout.relative(path))
    shared = {_name(path, checkout.root, fixed): value for path, value in sources.digests.items()}
    shared |= {"the tiling library": loaded(libraries)} if tiling is None else tiling
    shared |= {f"${name}": checkout.relative(env[name]) for name in VARIABLES if env.get(name)}
    shared |= {
        "the op's definition or options": digest(*map(checkout.relative, (os.fsdecode(adapter.text), options))),
        "CANN": toolchain.digest,
        "an installed vendor": loaded(installed),
        "the use of ccache": str(bool(env.get("ASCENDC_CCACHE_EXECUTABLE"))),
    }
    flags = {name: value for name, value in call.flags.items() if name not in ("input_param", "output", "log")}
    debugged = "op_debug_config" in flags or b'"op_debug_config"' in adapter.text or env.get("ASCENDC_COV")
    keeps_paths = bool(debugged or _KEEPS_PATHS.search(options))
    own = digest(sorted(flags.items()), call.parameters, checkout.root * keeps_paths)
    return KernelKey(shared, own, sources, installed, keeps_paths)


def _name(path: str, root: str, fixed: tuple[str, ...]) -> str:
    """From the root, unless it is in a folder that stays where it is when the checkout moves."""
    if path.startswith(f"{root}/"):
        return path[len(root) + 1 :]
    return path if path.startswith(fixed) else os.path.relpath(path, root)
