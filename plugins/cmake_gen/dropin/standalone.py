"""The scripts that a standalone RecOps.cmake carries in place of tk.

What users wrote goes through bash's quoting here, and never onto a make command line.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator

from cmake_gen import cann
from cmake_gen.dropin.cmake_text import bracketed, quoted
from cmake_gen.op_action import script_arguments
from cmake_gen.packaged import packaged_text
from cmake_gen.project import CORES_PER_BUILD, Project
from cmake_gen.targets import AscendOp
from toolkit import Chip

_BUILT_BY_TK_ALONE = ("build_step", "fused_kernel", "mc2_call", "ascend_op")


def embedded_scripts(project: Project) -> str:
    scripts = {
        "ops.sh": "\n".join(_facts(project)) + "\n",
        "build_op.sh": packaged_text("scripts/build_op.sh"),
        "standalone.sh": packaged_text("dropin/templates/standalone.sh"),
    }
    return (
        "set(_tk_dir ${CMAKE_CURRENT_BINARY_DIR}/tk)\n"
        f"set(_tk_cores_per_build {CORES_PER_BUILD})\n"
        f"set(_tk_transform {quoted(project.layout.transform)})\n"
    ) + "".join(f'file(WRITE "${{_tk_dir}}/{name}" {bracketed(text)})\n' for name, text in scripts.items())


def _facts(project: Project) -> Iterator[str]:
    workspace = project.workspace
    yield f"variables=({shlex.join(cann.VARIABLES)})"
    yield f"tools=({shlex.join(dict.fromkeys((*cann.TOOLS, *workspace.host_settings.tools)))})"
    yield "case $chip in"
    for chip, ops in project.ops_by_chip.items():
        yield f"{chip}) order=({shlex.join(op.vendor_name for op in ops)}) ;;"
    yield "esac\ncase $op/$chip in"
    for chip, ops in project.ops_by_chip.items():
        yield from (_op_case(project, op, workspace.chips.get(chip)) for op in ops)
    yield "esac"


def _op_case(project: Project, op: AscendOp, chip: Chip) -> str:
    entries = (*project.workspace.host_settings.env, *op.env)
    arrays = {
        "arguments": script_arguments(project, op, chip, chip.ai_core),
        "env": [entry for entry in entries if "=" in entry],
        "keyed": [entry for entry in entries if "=" not in entry],
    }
    assignments = " ".join(f"{name}=({shlex.join(items)})" for name, items in arrays.items())
    return (
        f"{shlex.quote(f'{op.name}/{chip.name}')}) folder={shlex.quote(op.folder or '.')}\n"
        f"    {assignments}\n    globs=({shlex.join(_globs(project, op))}) ;;"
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
