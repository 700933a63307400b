"""`tk codegen cmake`: a drop-in RecOps.cmake."""

from __future__ import annotations

import os
import posixpath
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator

from cmake_gen.dropin.cmake_text import escaped, quoted, set_list
from cmake_gen.dropin.standalone import embedded_scripts
from cmake_gen.packaged import packaged_text
from cmake_gen.project import Project
from cmake_gen.targets import AscendAdapter
from toolkit import Report, TkError, Workspace, read_text


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--standalone", action="store_true", help="build with bash and coreutils alone, with no tk")


def run(workspace: Workspace, options: Namespace) -> Report:
    workspace.require()
    standalone = options.standalone
    if options.check and os.path.isfile(options.output):
        standalone |= "--standalone" in read_text(options.output, errors="replace").partition("\n")[0]
    return Report(generate(workspace, standalone=standalone))


def generate(workspace: Workspace, *, standalone: bool) -> str:
    project = workspace.shared(Project)
    if not project.ops_by_chip:
        raise TkError("there is no ascend_op target, so no CMake file to write; run `tk init`, or declare one")
    command = "tk codegen cmake --standalone" if standalone else "tk codegen cmake"
    sections = [
        f"# Generated from the BUILD files by `{command}`. Edit those, then run it again.\n",
        "\n".join(_declarations(project)) + "\n",
        *([embedded_scripts(project)] if standalone else []),
        packaged_text("dropin/templates/variants.cmake"),
        packaged_text(f"dropin/templates/{'standalone' if standalone else 'with_tk'}.cmake"),
    ]
    return "\n".join(sections)


def _declarations(project: Project) -> Iterator[str]:
    yield "set(RECSDK_SOURCE_DIR ${CMAKE_CURRENT_SOURCE_DIR})"
    yield "set(ASCENDC_STAGE_ROOT ${CMAKE_CURRENT_BINARY_DIR}/custom_opp)"
    for name, path in (("OPS_DIR", project.layout.ops_dir), ("EXTRACT_SCRIPT", project.extract_script)):
        if path:
            yield f'set(ASCENDC_{name} "${{RECSDK_SOURCE_DIR}}/{escaped(path)}")'
    for chip, ops in project.ops_by_chip.items():
        yield set_list(f"RECSDK_CUSTOM_OPS_{chip}", (op.name for op in ops))
    yield from _adapters(project.workspace)

    yield f"\nset(_tk_default_variants {' '.join(project.default_variants)})"
    yield f"set(_tk_default_serial {'ON' if project.settings.serial else 'OFF'})"
    yield f"set(_tk_variants {' '.join(project.ops_by_chip)})"
    for chip_name in project.ops_by_chip:
        entry = project.workspace.chips.get(chip_name)
        names = (entry.name, entry.family, entry.ai_core, *entry.aliases, *(soc.name for soc in entry.socs))
        spellings = dict.fromkeys(re.sub("^(ai_core-)?(ascend)?", "", name.lower()) for name in names if name)
        yield f"set(_tk_names_{chip_name} {' '.join(quoted(name) for name in spellings if '?' not in name)})"


def _adapters(workspace: Workspace) -> Iterator[str]:
    adapters = workspace.targets.of_type(AscendAdapter)

    def sources(wanted: Iterable[AscendAdapter]) -> dict[str, None]:
        ordered: dict[str, None] = {}
        for adapter in wanted:
            own = set(workspace.targets.inputs(adapter))
            matches = (workspace.files.glob([pattern], adapter.folder) for pattern in adapter.sources)
            ordered |= dict.fromkeys(path for paths in matches for path in paths if path in own)
        return ordered

    if adapters:
        folder = posixpath.commonpath([adapter.folder for adapter in adapters])
        yield f"\nset(RECSDK_TORCH_LIBRARY_DIR {quoted(folder or '.')})"
    yield set_list("RECSDK_ADAPTER_SRCS", sources(adapters))
    for chip in dict.fromkeys(chip for adapter in adapters for chip in adapter.chips):
        yield set_list(f"RECSDK_ADAPTER_SRCS_{chip}", sources(a for a in adapters if chip in a.chips or not a.chips))
