"""The key of one call of `asc_opc` or `opc`."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from cmake_gen.kernel_cache.checkout import BuildSite, is_in
from cmake_gen.kernel_cache.files import KeyedFiles, digest
from cmake_gen.kernel_cache.includes import IncludedFiles, find_sources, path_options, variable_folders
from cmake_gen.kernel_cache.kernel import DEBUG_OPTION, OUT, PARAMETERS, Compilation, Subject, Uncacheable, put_file
from cmake_gen.kernel_cache.launcher import programs
from cmake_gen.kernel_cache.opc.call import OpcCall
from cmake_gen.kernel_cache.opc.op_script import OpScript, parse_op_script
from cmake_gen.kernel_cache.opc.tiling import Tiling, TilingLibraries
from cmake_gen.kernel_cache.opc.vendors import (
    OPP,
    PRIVATE_OPP,
    Loaded,
    back_in_private_opp,
    loaded_files,
    without_installed,
)
from cmake_gen.kernel_cache.toolchain import TOOLS, CannSnapshot, CannSnapshots, home_of
from cmake_gen.kernel_cache.variables import VARIABLES_OF_OPC
from toolkit import Cann, Chip, ChipTable
from toolkit.sources import FileFacts

_PYTHON_SETUP = ("site/sitecustomize.py", "pyvenv.cfg")


@dataclass(frozen=True, kw_only=True)
class OpcKernel(Compilation):
    call: OpcCall
    loaded: Loaded
    tiling: Tiling

    def arguments(self, result: str) -> list[str]:
        # An op's calls share --output, and their files cannot be told apart by name.
        return self.call.arguments(f"{result}/{OUT}")

    def is_whole(self, result: Path) -> bool:
        return any((result / OUT).rglob("*.o"))

    def deliver(self, result: Path) -> None:
        for file in filter(Path.is_file, (result / OUT).rglob("*")):
            target = Path(self.call.flags["output"], file.relative_to(result / OUT))
            target.parent.mkdir(parents=True, exist_ok=True)
            put_file(file, target)

    def farm_files(self) -> list[str] | None:
        in_private_opp = any(is_in(path, self.env.get(PRIVATE_OPP, "\0")) for path in self.loaded.libraries)
        if self.loaded.installed or in_private_opp or self.tiling.why_bytes:
            return None
        # The loader finds what the tiling library links by other names than the real ones.
        linked = set(filter(self.checkout.holds, self.tiling.files.files))
        folders = filter(self.checkout.holds, self.env.get("LD_LIBRARY_PATH", "").split(":"))
        names = [str(file) for path in folders for file in Path(path).glob("*.so*") if str(file.resolve()) in linked]
        names += linked - set(map(os.path.realpath, self.loaded.libraries))
        names += filter(os.path.isfile, filter(self.checkout.holds, [f"{self.env.get(OPP)}/scene.info"]))
        return [
            self.call.op_script,
            self.call.flags["input_param"],
            *self.loaded.libraries,
            *self.loaded.op_lists,
            *names,
        ]


class OpcKernels:
    """Makes the keys of one build."""

    def __init__(
        self, toolchains: CannSnapshots, chips: ChipTable, facts: FileFacts, scratch: Path, warn: Callable[[str], None]
    ) -> None:
        self.libraries = TilingLibraries(scratch, facts)
        self._toolchains = toolchains
        self._chips = chips
        self._scratch = scratch
        self._warn = warn
        self._started_ns = time.time_ns()

    def loading(self, op_script: str, env: Mapping[str, str], checkout: BuildSite) -> Loaded:
        """What a call is to load, whether it is cached or not."""
        loaded = loaded_files(op_script, back_in_private_opp(env, checkout), checkout, self._started_ns)
        # A build with no tiling library or op list of its own needs those of the installed vendors.
        if loaded.installed and (loaded.libraries or loaded.op_lists):
            return loaded_files(op_script, without_installed(loaded, self._scratch), checkout, self._started_ns)
        return loaded

    def understand(
        self, compiler: str, call: OpcCall, loaded: Loaded, checkout: BuildSite, reads: KeyedFiles
    ) -> OpcKernel:
        chip, env = self._chips.find(call.flags["soc_version"]), loaded.env
        loaded = loaded._replace(op_lists=[file for file in loaded.op_lists if self._may_be_for(chip, file)])
        tiling = self.libraries.ask(call, loaded.libraries, env)  # For an uncached call too: it is asked again later.
        call.check()
        if why := tiling.why_bytes:
            self._warn(
                f"cannot ask the tiling library for its structs ({why}), so any host edit compiles every kernel again"
            )
        toolchain, wrappers = self._toolchain(compiler, env, checkout)
        installed = KeyedFiles(toolchain.facts)

        script = parse_op_script(reads.generated(call.op_script))
        options = script.options(env)
        sources = op_sources(script, os.path.dirname(os.path.realpath(call.op_script)), env, checkout, toolchain, reads)
        flags = {name: value for name, value in call.flags.items() if name not in ("input_param", "output", "log")}
        entries = [_op_list(file, reads.digest(file)).get(call.op_type) for file in loaded.op_lists]
        built_in = list(map(installed.digest, loaded.built_in))
        parts = _named(sources, options, env, checkout)
        parts |= {f"${name}": digest(checkout.marked(env[name])) for name in VARIABLES_OF_OPC if env.get(name)}
        parts |= {
            PARAMETERS: digest(sorted(flags.items()), call.parameters),
            "the op's definition or options": digest(
                checkout.marked(os.fsdecode(script.text)), checkout.marked(" ".join(options))
            ),
            "the op's entry in the op list": digest(list(filter(None, entries))),
            tiling.part: tiling.value,
            "CANN": toolchain.digest,
            # Without vendors/, the compiler looks for them in an older place.
            "CANN's tiling library or op list": digest(built_in, built_in and os.path.isdir(f"{env[OPP]}/vendors")),
            "an installed vendor": digest([list(map(installed.digest, files)) for files in loaded.installed.values()]),
            "the use of ccache": digest(
                bool(env.get("ASCENDC_CCACHE_EXECUTABLE")),
                [checkout.marked(os.fsdecode(reads.generated(file))) for file in wrappers],
            ),
        }
        # These hold the environment's own path, so the record could never match them again.
        setup = filter(os.path.isfile, (f"{checkout.python}/{name}" for name in _PYTHON_SETUP if checkout.python))
        parts |= {checkout.name(file): digest(checkout.marked(os.fsdecode(reads.generated(file)))) for file in setup}
        debugged = "op_debug_config" in flags or b'"op_debug_config"' in script.text or env.get("ASCENDC_COV")
        return OpcKernel(
            identity=call.identity,
            subject=Subject("op", call.op),
            chip=chip.name if chip else "",
            compiler=compiler,
            cwd=None,
            env=env,
            checkout=checkout,
            toolchain=toolchain,
            sources=sources._replace(with_paths=[*sources.with_paths, call.op_script]),
            parts=parts,
            reads=(reads, installed, tiling.files),
            keeps_paths=bool(debugged) or any(DEBUG_OPTION.fullmatch(word) or "ccec_g" in word for word in options),
            call=call,
            loaded=loaded,
            tiling=tiling,
        )

    def _may_be_for(self, chip: Chip | None, op_list: str) -> bool:
        return chip is None or self._chips.find(Path(op_list).parent.name) in (chip, None)

    def _toolchain(self, compiler: str, env: Mapping[str, str], checkout: BuildSite) -> tuple[CannSnapshot, list[str]]:
        """This call's CANN, and build.sh's wrappers for ccache. Those hold the checkout's path, so they are apart."""
        tools = [compiler, *(file for name in TOOLS for file in programs(name, env.get("PATH", "")))]
        tools += filter(None, [env.get("BISHENG_REAL_PATH")])
        wrappers = [file for file in tools if checkout.in_build(os.path.realpath(file))]
        home = Cann.home_in(env) or home_of(compiler)
        return self._toolchains.get(home, [file for file in tools if file not in wrappers]), wrappers


def op_sources(
    script: OpScript,
    folder: str,
    env: Mapping[str, str],
    checkout: BuildSite,
    toolchain: CannSnapshot,
    reads: KeyedFiles,
) -> IncludedFiles:
    """`folder` holds the op script."""
    first, last = script.entry_files(folder)
    first += filter(None, [env.get("BUILD_KERNEL_SRC")])
    entries = list(filter(reads.exists, first)) or list(filter(reads.exists, last))
    if not entries:
        raise Uncacheable("tk cannot find the kernel's source file")
    named, forced = path_options(script.options(env))
    named += [path for path in variable_folders(env) if path != "."]  # The compiler's working folder is empty.
    if relative := next((path for path in (*entries, *named, *forced) if not os.path.isabs(path)), None):
        raise Uncacheable(f"the path {relative} depends on the working folder")
    folders = [*map(os.path.dirname, entries), *(f"{folder}/{path}" for path in script.folders), *named]
    return find_sources([*entries, *forced], folders, checkout, toolchain, reads)


def _named(sources: IncludedFiles, options: list[str], env: Mapping[str, str], checkout: BuildSite) -> dict[str, str]:
    """The sources by their names in the key, which must be the same in another checkout."""
    named = filter(os.path.isabs, (*path_options(options)[0], *variable_folders(env)))
    fixed = tuple(f"{os.path.realpath(path)}/" for path in named if checkout.marked(path) == path)

    def name(path: str) -> str:
        if path.startswith(fixed) or checkout.marked(path) != path:
            return checkout.name(path)
        return os.path.relpath(path, checkout.root)  # It moves with the checkout, as a project's neighbours do.

    return {name(path): value for path, value in sources.digests.items()}


@lru_cache(maxsize=16)
def _op_list(path: str, _digest: str) -> dict[str, object]:
    try:
        return dict(json.loads(Path(path).read_bytes()))
    except (ValueError, TypeError, RecursionError):
        raise Uncacheable(f"{os.path.basename(path)} is not a list of ops") from None
