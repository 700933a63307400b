"""`tk codegen cmake`: a drop-in RecOps.cmake."""

from __future__ import annotations

import os
import posixpath
import re
import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator

from cmake_gen import cann
from cmake_gen.op_action import CORES_PER_BUILD, packaged_text, script_arguments
from cmake_gen.project import Project, project_of
from cmake_gen.targets import AscendAdapter, AscendOp
from toolkit import Report, TkError, Workspace, read_text

_BUILT_BY_TK_ALONE = ("build_step", "fused_kernel", "ascend_op")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--standalone", action="store_true", help="build with bash and coreutils alone, with no tk")


def run(workspace: Workspace, options: Namespace) -> Report:
    workspace.require()
    standalone = options.standalone
    if options.check and os.path.isfile(options.output):
        standalone |= "--standalone" in read_text(options.output, errors="replace").partition("\n")[0]
    return Report(generate(workspace, standalone=standalone))


def generate(workspace: Workspace, *, standalone: bool) -> str:
    project = project_of(workspace)
    if not project.ops_by_chip:
        raise TkError("there is no ascend_op target, so no CMake file to write; run `tk init`, or declare one")
    command = "tk codegen cmake --standalone" if standalone else "tk codegen cmake"
    sections = [
        f"# Generated from the BUILD files by `{command}`. Edit those, then run it again.\n",
        "\n".join(_declarations(project)) + "\n",
        *([_standalone_scripts(project)] if standalone else []),
        packaged_text("templates/variants.cmake"),
        packaged_text(f"templates/{'standalone' if standalone else 'with_tk'}.cmake"),
    ]
    return "\n".join(sections)


def _declarations(project: Project) -> Iterator[str]:
    yield "set(RECSDK_SOURCE_DIR ${CMAKE_CURRENT_SOURCE_DIR})"
    yield "set(ASCENDC_STAGE_ROOT ${CMAKE_CURRENT_BINARY_DIR}/custom_opp)"
    for name, path in (("OPS_DIR", project.layout.ops_dir), ("EXTRACT_SCRIPT", project.extract_script)):
        if path:
            yield f'set(ASCENDC_{name} "${{RECSDK_SOURCE_DIR}}/{_escaped(path)}")'
    for chip, ops in project.ops_by_chip.items():
        yield _set(f"RECSDK_CUSTOM_OPS_{chip}", (op.name for op in ops))
    yield from _adapters(project.workspace)

    yield f"\nset(_tk_default_variants {' '.join(project.default_variants)})"
    yield f"set(_tk_default_serial {'ON' if project.settings.serial else 'OFF'})"
    yield f"set(_tk_variants {' '.join(project.ops_by_chip)})"
    for chip_name in project.ops_by_chip:
        entry = project.workspace.chips.get(chip_name)
        names = (entry.name, entry.family, entry.ai_core, *entry.aliases, *(soc.name for soc in entry.socs))
        spellings = dict.fromkeys(re.sub("^(ai_core-)?(ascend)?", "", name.lower()) for name in names if name)
        yield f"set(_tk_names_{chip_name} {' '.join(_quoted(name) for name in spellings if '?' not in name)})"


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
        yield f"\nset(RECSDK_TORCH_LIBRARY_DIR {_quoted(folder or '.')})"
    yield _set("RECSDK_ADAPTER_SRCS", sources(adapters))
    for chip in dict.fromkeys(chip for adapter in adapters for chip in adapter.chips):
        yield _set(f"RECSDK_ADAPTER_SRCS_{chip}", sources(a for a in adapters if chip in a.chips or not a.chips))


def _standalone_scripts(project: Project) -> str:
    """Everything that users named goes through bash's quoting here, and never onto a make command line."""
    workspace = project.workspace
    cases = []
    for chip, ops in project.ops_by_chip.items():
        entry = workspace.chips.get(chip)
        for op in ops:
            arguments = script_arguments(project, op, entry, entry.ai_core)
            env = [item for item in (*workspace.host_settings.env, *op.env) if "=" in item]
            passed = [item for item in (*workspace.host_settings.env, *op.env) if "=" not in item]
            cases.append(
                f"{shlex.quote(f'{op.name}/{chip}')}) folder={shlex.quote(op.folder or '.')}"
                f" arguments=({shlex.join(arguments)}) env=({shlex.join(env)}) keyed=({shlex.join(passed)})\n"
                f"    globs=({shlex.join(_globs(project, op))}) ;;"
            )
    orders = [
        f"{chip}) order=({shlex.join(op.vendor_name for op in ops)}) ;;" for chip, ops in project.ops_by_chip.items()
    ]
    tools = dict.fromkeys((*cann.TOOLS, *workspace.host_settings.tools))
    facts = [f"variables=({shlex.join(cann.VARIABLES)}) tools=({shlex.join(tools)})"]
    facts += ["case $op/$chip in", *cases, "esac", "case $chip in", *orders, "esac"]
    scripts = {
        "ops.sh": "\n".join(facts) + "\n",
        "build_op.sh": packaged_text("build_op.sh"),
        "standalone.sh": packaged_text("templates/standalone.sh"),
    }
    lines = ["set(_tk_dir ${CMAKE_CURRENT_BINARY_DIR}/tk)", f"set(_tk_cores_per_build {CORES_PER_BUILD})"]
    lines.append(f"set(_tk_transform {_quoted(project.layout.transform)})")
    return "\n".join(
        [*lines, *(f'file(WRITE "${{_tk_dir}}/{n}" {_bracketed(text)})' for n, text in scripts.items()), ""]
    )


def _globs(project: Project, op: AscendOp) -> Iterator[str]:
    """Groups of globs from the root, each ended by an empty word; a `!` excludes within its group."""
    for target in project.workspace.targets.closure([op]):
        if target is not op and target.type_name in _BUILT_BY_TK_ALONE:
            raise op.error(f"it needs the outputs of {target.address}, which only tk can build; drop --standalone")
        start = re.sub(r"([][*?\\])", r"\\\1", f"{target.folder}/" if target.folder else "")
        yield from (f"!{start}{glob[1:]}" if glob[:1] == "!" else start + glob for glob in target.sources)
        yield from (f"!{start}*/{op.project_name}", "") if target is op else ("",)
    yield from (*project.shared_globs(op), "")


def _set(variable: str, items: Iterable[str]) -> str:
    return f"\nset({variable}" + "".join(f"\n    {_quoted(item)}" for item in items) + "\n)"


def _quoted(text: str) -> str:
    return text if re.fullmatch(r"[\w./+-]+", text) else f'"{_escaped(text)}"'


def _escaped(text: str) -> str:
    return re.sub(r'([\\"$;])', r"\\\1", text).replace("\n", "\\n")


def _bracketed(text: str) -> str:
    fence = "=="
    while f"]{fence}]" in text:
        fence += "="
    return f"[{fence}[\n{text}]{fence}]"
