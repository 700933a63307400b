"""Write the file: the declarations of this workspace, then the templates that act on them."""

from __future__ import annotations

import os
import posixpath
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from functools import partial

from cmake_gen.dropin.cmake_text import bracketed, escaped, quoted, set_list
from cmake_gen.dropin.standalone import standalone_scripts
from cmake_gen.packaged import packaged_text
from cmake_gen.run_sh.project import CORES_PER_BUILD, Project
from cmake_gen.run_sh.targets import AscendAdapter, adapter_sources
from toolkit import Report, TkError, Workspace, log, read_text
from toolkit.sources.cmake import read_lists

_FORMAT = "set(_tk_format 2)"
_CHIP_NAMES = re.compile(r"^set\(_tk_names_.*", re.MULTILINE)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--standalone", action="store_true", help="build with bash and coreutils alone, with no tk")


def run(workspace: Workspace, options: Namespace) -> Report:
    workspace.require()
    old = read_text(options.output, errors="replace") if options.check and os.path.isfile(options.output) else ""
    standalone = options.standalone or "--standalone" in old.partition("\n")[0]
    text = generate(workspace, standalone=standalone)
    if not standalone and text != old and _is_current_but_older(old, text, options.output):
        log.warning(f"{options.output} is from an older tk; it still works, but write it again to get all that is new")
        return Report(old)
    if standalone and not options.standalone and text != old:
        log.warning(f"{options.output} was written with --standalone; give that flag when you write it again")
    return Report(text)


def generate(workspace: Workspace, *, standalone: bool) -> str:
    project = workspace.shared(Project)
    if not project.ops_by_chip:
        raise TkError("there is no ascend_op target, so no CMake file to write; run `tk init`, or declare one")
    command = "tk codegen cmake --standalone" if standalone else "tk codegen cmake"
    scripts = {"outside_pip.sh": _template("outside_pip.sh")}
    scripts |= standalone_scripts(project) if standalone else {"use_object.sh": _template("use_object.sh")}
    sections = [
        f"# Generated from the BUILD files by `{command}`. Edit those, then run it again.\n",
        "\n".join((*_public(project), *_adapters(project), *_private(project))) + "\n",
        "".join(f'file(WRITE "${{_tk_dir}}/{name}" {bracketed(text)})\n' for name, text in scripts.items()),
        _template("variants.cmake"),
        _template("standalone.cmake" if standalone else "with_tk.cmake"),
    ]
    return "\n".join(sections)


def _template(name: str) -> str:
    return packaged_text(f"dropin/templates/{name}")


def _is_current_but_older(old: str, new: str, path: str) -> bool:
    """Such a file runs `--check` on itself in every build, so an upgrade of tk alone must not fail that."""
    if old.partition("\n")[0] != new.partition("\n")[0]:
        return False
    if _FORMAT in old:  # A newer tk knows more names for a chip.
        return _CHIP_NAMES.sub("", old) == _CHIP_NAMES.sub("", new)
    declared = re.compile(r"RECSDK_(?:CUSTOM_OPS|ADAPTER_SRCS)\w*|_tk_default_\w+").fullmatch
    before, now = ({k: v for k, v in read_lists(text, path).values.items() if declared(k)} for text in (old, new))
    return before == now


def _public(project: Project) -> Iterator[str]:
    yield "set(RECSDK_SOURCE_DIR ${CMAKE_CURRENT_SOURCE_DIR})"
    yield "set(ASCENDC_STAGE_ROOT ${CMAKE_CURRENT_BINARY_DIR}/custom_opp)"
    for name, path in (("OPS_DIR", project.layout.ops_dir), ("EXTRACT_SCRIPT", project.extract_script)):
        if path:
            yield f'set(ASCENDC_{name} "${{RECSDK_SOURCE_DIR}}/{escaped(path)}")'
    for chip, ops in project.ops_by_chip.items():
        yield set_list(f"RECSDK_CUSTOM_OPS_{chip}", (op.name for op in ops))


def _adapters(project: Project) -> Iterator[str]:
    workspace, variable = project.workspace, project.layout.adapter_variable
    adapters, sources = workspace.targets.of_type(AscendAdapter), partial(adapter_sources, workspace)
    for adapter in adapters:
        workspace.targets.inputs(adapter)  # It refuses a source that is missing.
    if adapters:
        folder = posixpath.commonpath([adapter.folder for adapter in adapters])
        yield f"\nset(RECSDK_TORCH_LIBRARY_DIR {quoted(folder or '.')})"
    yield set_list("RECSDK_ADAPTER_SRCS", sources(adapters))
    if variable != "RECSDK_ADAPTER_SRCS":
        yield f'set({variable} "${{RECSDK_ADAPTER_SRCS}}")'
    for chip in dict.fromkeys(chip for adapter in adapters for chip in adapter.chips):
        yield set_list(f"RECSDK_ADAPTER_SRCS_{chip}", sources(a for a in adapters if chip in a.chips or not a.chips))


def _private(project: Project) -> Iterator[str]:
    layout = project.layout
    yield f"\n{_FORMAT}"
    yield "set(_tk_dir ${CMAKE_CURRENT_BINARY_DIR}/tk)"
    yield 'set(_tk_adapter_sources "${RECSDK_ADAPTER_SRCS}")'
    yield f"set(_tk_variants_variable {layout.variants_variable})"
    yield f"set(_tk_core_variable {quoted(layout.core_variable)})"
    yield f"set(_tk_transform {quoted(layout.transform)})"
    yield f"set(_tk_cores_per_build {CORES_PER_BUILD})"
    yield f"set(_tk_default_variants {' '.join(project.default_variants)})"
    yield f"set(_tk_default_serial {'ON' if project.settings.serial else 'OFF'})"
    yield f"set(_tk_variants {' '.join(project.ops_by_chip)})"
    for chip_name in project.ops_by_chip:
        entry = project.workspace.chips.get(chip_name)
        names = (entry.name, entry.family, entry.ai_core, *entry.aliases, *(soc.name for soc in entry.socs))
        spellings = dict.fromkeys(re.sub("^(ai_core-)?(ascend)?", "", name.lower()) for name in names if name)
        yield f"set(_tk_names_{chip_name} {' '.join(quoted(name) for name in spellings if not set(name) & set('?*'))})"
