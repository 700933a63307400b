"""What the build compiles for one layer's UT of an op."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from posixpath import normpath
from typing import TYPE_CHECKING

from ci_ut.op_ut.layers import AICPU, KERNEL, UTEST, Layer
from toolkit.repo import Program

if TYPE_CHECKING:
    from ci_ut.op_ut.uts import Uts
    from toolkit.repo import OpFolder


def ut_program(uts: Uts, op: OpFolder, layer: Layer) -> Program:
    """The tests come first, so that a chain of includes ends in one if it can."""
    settings, unit = uts.settings, uts.units(layer).get(op)
    whole_folders = unit.folders if unit and (layer in (KERNEL, AICPU, UTEST) or unit.dormant) else ()
    roots = [(f"{folder}/", "") for folder in whole_folders]
    roots += [(source, "") for source in (unit.sources if unit else ())]
    staged_at = f"{normpath(settings.staging_dir)}/{op.name}/" if layer is KERNEL and settings.staging_dir else ""
    roots += [(f"{op.directory}/{folder}/", staged_at) for folder in layer.sources]
    main = uts.repository.by_id.get(op.name, op).directory
    for name, _, path in (entry.partition("=") for entry in settings.further_sources):
        if name == layer.name:
            roots.append((path.replace("{main}", main).replace("{dir}", op.directory).replace("{op}", op.name), ""))
    if layer is KERNEL:
        roots += [(header, "") for header in _default_tiling_def(uts, op)]
    own = tuple((True, folder) for folder in (unit.include_dirs if unit else ()))
    search = _include_dirs(uts, op, getattr(settings, f"{layer.name}_include_dirs"))
    return Program(op.tree, tuple(roots), (*search, *own), layer.foreign, layer is not KERNEL, layer is UTEST)


def _default_tiling_def(uts: Uts, op: OpFolder) -> Iterator[str]:
    for category, _, header in (entry.partition("=") for entry in uts.settings.default_tiling_defs):
        own = f"{op.directory}/tests/ut/op_kernel/{op.name}_tiling_def.h"
        if category == op.category and not uts.repository.index.locate(own)[1]:
            yield header


def _include_dirs(uts: Uts, op: OpFolder, templates: Iterable[str]) -> Iterator[tuple[bool, str]]:
    for template in templates:
        folder = template.replace("{staging}", normpath(uts.settings.staging_dir))
        if "{" not in folder:
            yield False, folder
            continue
        folder = folder.replace("{op}", op.name).replace("{dir}", op.directory)
        needed = [op, *(chain[0] for chain in uts.repository.needed_by(op))] if "{needed}" in folder else [op]
        folders = (normpath(folder.replace("{needed}", each.directory)) for each in needed)
        yield from ((True, each) for each in dict.fromkeys(folders))
