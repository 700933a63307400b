"""What the build compiles for an op: for one layer's UT, or for a package."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from posixpath import normpath
from typing import TYPE_CHECKING

from ci_ut.repo.include_graph import Program
from ci_ut.repo.layers import AICPU, KERNEL, LAYERS, UTEST, Layer
from ci_ut.repo.units import named_paths

if TYPE_CHECKING:
    from ci_ut.repo.discovery import OpDir
    from ci_ut.repo.repository import Repository

NOT_PACKAGED = ("tests", "test", "examples", "docs")
"""Folders of an op that no package is built from."""

_PACKAGE_STAGING = "build/tbe/ascendc"


def staging_dir(repository: Repository) -> str:
    """Packages flatten their kernels even where UTs compile them in place."""
    return normpath(repository.settings.staging_dir or _PACKAGE_STAGING)


def ut_program(repository: Repository, op: OpDir, layer: Layer) -> Program:
    """The tests come first, so that a chain of includes ends in one if it can."""
    settings, unit = repository.settings, repository.units(layer).get(op)
    whole_folders = unit.folders if unit and (layer in (KERNEL, AICPU, UTEST) or unit.dormant) else ()
    roots = [(f"{folder}/", "") for folder in whole_folders]
    roots += [(source, "") for source in (unit.sources if unit else ())]
    staged_at = f"{staging_dir(repository)}/{op.name}/" if layer is KERNEL and settings.staging_dir else ""
    roots += [(f"{op.directory}/{folder}/", staged_at) for folder in layer.sources]
    main = repository.by_id.get(op.name, op).directory
    for name, _, path in (entry.partition("=") for entry in settings.further_sources):
        if name == layer.name:
            roots.append((path.replace("{main}", main).replace("{dir}", op.directory).replace("{op}", op.name), ""))
    if layer is KERNEL:
        roots += [(header, "") for header in _default_tiling_def(repository, op)]
    own = tuple((True, folder) for folder in (unit.include_dirs if unit else ()))
    search = _include_dirs(repository, op, getattr(settings, f"{layer.name}_include_dirs"))
    return Program(op.tree, tuple(roots), (*search, *own), layer.foreign, layer is not KERNEL, layer is UTEST)


def package_programs(repository: Repository, op: OpDir) -> dict[str, Program]:
    """The kernel, and all other code. It errs on the wide side: a header that may be included is."""
    settings, staging = repository.settings, staging_dir(repository)
    kernel_dirs = (*settings.kernel_include_dirs, "{staging}/{op}", "{staging}", "{staging}/common")
    other_dirs = [each for name in LAYERS if name != KERNEL.name for each in getattr(settings, f"{name}_include_dirs")]
    holders = [op.directory, *(f"{op.directory}/{name}" for layer in LAYERS.values() for name in layer.sources)]
    sources, folders = named_paths(repository.index, holders)

    def search(templates: Iterable[str]) -> tuple[tuple[bool, str], ...]:
        real = [template for template in dict.fromkeys(templates) if not template.startswith("tests/")]
        return (*_include_dirs(repository, op, real), *((True, folder) for folder in folders))

    kernel_root = (f"{op.directory}/op_kernel/", f"{staging}/{op.name}/")
    other_roots = ((f"{op.directory}/", ""), *((source, "") for source in sources if "/tests/" not in source))
    return {
        "kernel": Program(op.tree, (kernel_root,), search(kernel_dirs), guesses=True),
        "host": Program(op.tree, other_roots, search(other_dirs), ("op_kernel", *NOT_PACKAGED), True, True),
    }


def _default_tiling_def(repository: Repository, op: OpDir) -> Iterator[str]:
    for category, _, header in (entry.partition("=") for entry in repository.settings.default_tiling_defs):
        own = f"{op.directory}/tests/ut/op_kernel/{op.name}_tiling_def.h"
        if category == op.category and not repository.index.locate(own)[1]:
            yield header


def _include_dirs(repository: Repository, op: OpDir, templates: Iterable[str]) -> Iterator[tuple[bool, str]]:
    for template in templates:
        folder = template.replace("{staging}", staging_dir(repository))
        if "{" not in folder:
            yield False, folder
            continue
        folder = folder.replace("{op}", op.name).replace("{dir}", op.directory)
        needed = [op, *(chain[0] for chain in repository.needed_by(op))] if "{needed}" in folder else [op]
        folders = (normpath(folder.replace("{needed}", each.directory)) for each in needed)
        yield from ((True, each) for each in dict.fromkeys(folders))
