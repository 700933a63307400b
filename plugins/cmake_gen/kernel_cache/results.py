"""Keep the results of compiles in tk's cache, and say why one was not there."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cmake_gen.kernel_cache.checkout import BuildSite, is_in
from cmake_gen.kernel_cache.direct.call import for_make
from cmake_gen.kernel_cache.files import digest
from cmake_gen.kernel_cache.kernel import DEPFILE, OUT, PARAMETERS, RESULT, STDERR, STDOUT, Compilation
from cmake_gen.kernel_cache.opc.vendors import OPP, PRIVATE_OPP
from cmake_gen.opp.config import CONFIG
from cmake_gen.opp.private import BASH_ENV_FILE
from toolkit import Action, ActionCache, Record, Scope, format_list
from toolkit.sources import CPP_SUFFIXES

FIRST_BUILD = "first build"

_FORMAT = "3"
"""Raise it when the same key would mean another result."""
_PATH = "the checkout's path"


class Found(NamedTuple):
    record: Record
    holds_path: bool


class Results:
    """Those of one kernel. One that holds the checkout's path is filed under a second key, which holds it too."""

    def __init__(self, cache: ActionCache, kernel: Compilation, *, on_farm: bool) -> None:
        self._cache = cache
        self._kernel = kernel
        self._on_farm = on_farm
        self.scope = _scope(kernel)

    def restore(self, folder: Path) -> Found | None:
        for holds_path in (True,) if self._kernel.keeps_paths else (False, True):
            action, parts = self._key(holds_path)
            if record := self._cache.restore(action, folder, parts, self.scope):
                self._cache.remember(*self._key(self._kernel.keeps_paths))
                return Found(record, holds_path)
        return None

    def save(self, folder: Path, found: Found) -> None:
        """`folder` holds the result's."""
        action, parts = self._key(found.holds_path)
        self._cache.save(action, folder, parts, found.record)
        self._cache.remember(*self._key(self._kernel.keeps_paths))

    def cause_of_miss(self) -> str | None:
        """Ask before `save`. It is empty if nothing has changed since the last build, and None if there was none."""
        if (found := self._cache.key_differences(*self._key(self._kernel.keeps_paths))) is None:
            return None
        for holds_path in (False, True):
            found = found or self._cache.record_differences(*self._key(holds_path), self.scope)
        return _in_words(found)

    def note_op(self) -> str:
        """Remember what the kernels of its op share, and say how that has changed."""
        action, parts = self._key(self._kernel.keeps_paths)
        action = replace(action, name=f"kernels of {self._kernel.subject.name} ({self._kernel.chip})")
        shared = {name: value for name, value in parts.items() if name != PARAMETERS}
        found = self._cache.key_differences(action, shared)
        self._cache.remember(action, shared)
        return FIRST_BUILD if found is None else _in_words(found)

    def _key(self, holds_path: bool) -> tuple[Action, Mapping[str, str]]:
        kernel = self._kernel
        action = Action(
            name=f"kernel {kernel.identity}",
            argv=(os.path.basename(kernel.compiler), _FORMAT),
            outputs=(RESULT,),
            strip_prefix=RESULT,
            platform=kernel.chip,
            sandboxed=self._on_farm and not holds_path,
        )
        return action, {**kernel.parts, _PATH: digest(kernel.checkout.places)} if holds_path else kernel.parts


def mark_paths(result: Path, checkout: BuildSite) -> None:
    """In the texts of a result that was made in `checkout`."""
    for name, place in ((STDOUT, checkout), (STDERR, checkout), (DEPFILE, checkout.escaped(for_make))):
        if (file := result / name).exists() and (text := os.fsdecode(file.read_bytes())):
            file.write_bytes(os.fsencode(place.marked(text)))
        else:
            file.unlink(missing_ok=True)


def printed(result: Path, checkout: BuildSite) -> list[bytes]:
    """The compiler's stdout and stderr, as they would read in `checkout`."""
    texts = (os.fsdecode(file.read_bytes()) if file.exists() else "" for file in (result / STDOUT, result / STDERR))
    return [os.fsencode(checkout.unmarked(text)) for text in texts]


def binaries(result: Path) -> dict[Path, bytes]:
    return {file.relative_to(result): file.read_bytes() for file in (result / OUT).rglob("*") if file.is_file()}


def holds_path(result: Path, checkout: BuildSite) -> bool:
    return any(os.fsencode(path) in data for data in binaries(result).values() for path in checkout.places)


def _in_words(differences: tuple[str, ...]) -> str:
    # A new include shows as a change of its includer. Most files are copies, so their folders would mislead.
    changed = [text.removesuffix(" changed") for text in differences if text.endswith(" changed")]
    names = sorted({text.rpartition("/")[2] for text in changed or differences})
    return format_list(names) + " changed" * bool(changed)


def _scope(kernel: Compilation) -> Scope:
    """The record leaves out what the key stands for. The tiling library, for one, changes with every host edit."""
    checkout, env = kernel.checkout, kernel.env
    roots = {
        "CANN": kernel.toolchain.home,
        "build": "" if is_in(checkout.build, checkout.root) else checkout.build,
        "around": checkout.around,
        "build environment": checkout.python,
    }
    files = {*kernel.sources.digests, *(path for reads in kernel.reads for path in reads.files)}
    # A header from elsewhere stays in the record. If it is private, so is the result, whose texts may name it.
    files = {path for path in files if checkout.holds(path) or not path.endswith(CPP_SUFFIXES)}
    libraries = (os.path.realpath(path) for path in files if not path.endswith(CPP_SUFFIXES))
    # The compiler is a bash script, so it also reads the file that keeps the private OPP in place.
    own: tuple[str, ...] = (os.path.dirname(env[PRIVATE_OPP]),) if PRIVATE_OPP in env else ()
    own += (env["BASH_ENV"],) if env.get("BASH_ENV", "").endswith(BASH_ENV_FILE) else ()
    return Scope(
        checkout=checkout.root,
        env=env,
        declared={*files, *libraries, f"{env.get(OPP)}/vendors/{CONFIG}"},
        own=own,
        growing=checkout.build,  # vllm-ascend puts it on LD_LIBRARY_PATH, and links beside its kernels.
        every_listing=False,  # Or each `pip install` would compile every kernel again.
        roots={name: path for name, path in roots.items() if path},
    )
