"""What the build compiles for one layer's UT of an op."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from posixpath import normpath
from typing import TYPE_CHECKING

from ci_ut.op_ut.layers import AICPU, HOST, KERNEL, LINKING, UTEST, Layer
from toolkit.repo import Program

if TYPE_CHECKING:
    from ci_ut.op_ut.uts import Uts
    from toolkit.repo import OpFolder


def ut_program(uts: Uts, op: OpFolder, layer: Layer) -> Program:
    """A chain of includes ends in the first root that it can. Code that is linked into other ops' UTs comes first."""
    settings, unit = uts.settings, uts.units(layer).get(op)
    whole_folders = unit.folders if unit and (layer in (KERNEL, AICPU, UTEST) or unit.dormant) else ()
    tests = [
        *((f"{folder}/", "") for folder in whole_folders),
        *((path, "") for path in (unit.sources if unit else ())),
    ]
    staged_at = f"{normpath(settings.staging_dir)}/{op.name}/" if layer is KERNEL and settings.staging_dir else ""
    code = [(f"{op.directory}/{folder}/", staged_at) for folder in layer.sources]
    code += [(f"{op.directory}/src/", "")] * (op.is_library and layer in LINKING)
    roots = code + tests if layer in LINKING else tests + code
    main = uts.repository.by_id.get(op.name, op).directory
    for name, _, path in (entry.partition("=") for entry in settings.further_sources):
        if name == layer.name:
            roots.append((path.replace("{main}", main).replace("{dir}", op.directory).replace("{op}", op.name), ""))
    if layer is KERNEL:
        roots += [(header, "") for header in _default_tiling_def(uts, op)]
    own = tuple((True, folder) for folder in (unit.include_dirs if unit else ()))
    search = _include_dirs(uts, op, getattr(settings, f"{layer.name}_include_dirs"))
    return Program(op.tree, tuple(roots), (*search, *own), layer.foreign, layer is not KERNEL, layer is UTEST)


def tiling_code(uts: Uts, op: OpFolder) -> Program:
    search = tuple(_include_dirs(uts, op, uts.settings.host_include_dirs))
    return Program(
        op.tree, ((f"{op.directory}/op_host/", ""),), search, HOST.foreign, links=True, not_compiled="infershape"
    )


def _default_tiling_def(uts: Uts, op: OpFolder) -> Iterator[str]:
    for category, _, header in (entry.partition("=") for entry in uts.settings.default_tiling_defs):
        own = f"{op.directory}/tests/ut/op_kernel/{op.name}_tiling_def.h"
        if category == op.category and not uts.repository.index.locate(own)[1]:
            yield header


def _include_dirs(uts: Uts, op: OpFolder, templates: Iterable[str]) -> Iterator[tuple[bool, str]]:
    for template in templates:
        if "{needed}" in template:
            needed = (op, *(chain[0] for chain in uts.declared(op)))
            yield from dict.fromkeys((True, _filled(template, uts, op, each.directory)) for each in needed)
        elif "{" in template:
            yield "{op}" in template or "{dir}" in template, _filled(template, uts, op, "")
        else:
            yield False, template


def _filled(template: str, uts: Uts, op: OpFolder, needed: str) -> str:
    folder = template.replace("{staging}", uts.settings.staging_dir or ".").replace("{needed}", needed)
    return _normal(folder.replace("{op}", op.name).replace("{dir}", op.directory))


_normal: Callable[[str], str] = cache(normpath)
