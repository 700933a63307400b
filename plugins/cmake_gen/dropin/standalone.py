"""The scripts that a standalone RecOps.cmake carries in place of tk.

What users wrote goes through bash's quoting here, and never onto a make command line.
"""

from __future__ import annotations

import os
import re
import shlex
import subprocess
from collections.abc import Iterator

from cmake_gen.kernel_cache.toolchain import CANN_FOLDERS
from cmake_gen.packaged import packaged_text
from cmake_gen.run_sh import cann
from cmake_gen.run_sh.op_action import outside_globs, script_arguments
from cmake_gen.run_sh.project import Project
from cmake_gen.run_sh.targets import AscendAdapter, AscendOp
from toolkit import Build, Cann, Chip, Workspace, pants_list

_TEMPLATES = ("standalone.sh", "prepare.sh", "declarations.sh")


def standalone_scripts(project: Project) -> dict[str, str]:
    return {
        "ops.sh": "\n".join(_facts(project)) + "\n",
        "build_op.sh": packaged_text("run_sh/scripts/build_op.sh"),
        **{name: packaged_text(f"dropin/templates/{name}") for name in _TEMPLATES},
    }


def _facts(project: Project) -> Iterator[str]:
    workspace = project.workspace
    yield from _declarations(workspace)
    yield f"variables=({shlex.join((*cann.VARIABLES, *cann.COMPILER_VARIABLES))})"
    yield f"tools=({shlex.join(dict.fromkeys((*cann.TOOLS, *workspace.host_settings.tools)))})"
    yield f"cann_variables=({shlex.join(Cann.HOME_VARIABLES)}) cann_default={shlex.quote(Cann.DEFAULT_HOME)}"
    yield f"cann_files=({shlex.join(Cann.VERSION_FILES)}) cann_folders=({shlex.join(CANN_FOLDERS)})"
    yield "case $chip in"
    for chip, ops in project.ops_by_chip.items():
        yield f"{chip}) order=({shlex.join(op.vendor_name for op in ops)}) ;;"
    yield "esac\ncase $op/$chip in"
    for chip, ops in project.ops_by_chip.items():
        yield from (_op_case(project, op, workspace.chips.get(chip)) for op in ops)
    yield "esac"


def _declarations(workspace: Workspace) -> Iterator[str]:
    """What prepare.sh needs to notice an edit of the files that these facts come from."""
    graph, files = workspace.targets, workspace.files
    preludes = files.glob(pants_list(workspace.document, "build_file_prelude_globs"))
    macros = (name for path in preludes for name in re.findall(r"^def (\w+)", files.read_text(path), re.MULTILINE))
    targets = graph.closure([*graph.of_type(AscendOp), *graph.of_type(AscendAdapter)])
    words = ["|".join((AscendOp.alias, AscendAdapter.alias, "__defaults__", *macros))]
    words += sorted({"pants.toml", *preludes, *(target.location.rpartition(":")[0] for target in targets)})
    argv = ["bash", "-c", packaged_text("dropin/templates/declarations.sh"), "declarations", *words]
    checksums = subprocess.run(argv, cwd=workspace.root, stdout=subprocess.PIPE, check=False).stdout
    yield f"declarations=({shlex.join(words)})"
    yield f"declared={shlex.quote(os.fsdecode(checksums).strip())}"


def _op_case(project: Project, op: AscendOp, chip: Chip) -> str:
    _refuse_built_dependencies(project, op, chip)
    entries = (*project.workspace.host_settings.env, *op.env)
    arguments = script_arguments(project, op, chip, chip.ai_core)
    outside = [glob for glob in outside_globs(project, op, arguments[0]) if project.workspace.files.glob([glob])]
    arrays = {
        "arguments": arguments,
        "env": [entry for entry in entries if "=" in entry],
        "keyed": [entry for entry in entries if "=" not in entry],
    }
    assignments = " ".join(f"{name}=({shlex.join(items)})" for name, items in arrays.items())
    top = "../" * max((glob.split("/").count("..") for glob in outside), default=0) or "."
    return (
        f"{shlex.quote(f'{op.name}/{chip.name}')}) folder={shlex.quote(op.folder or '.')} top={top}\n"
        f"    {assignments}\n    globs=({shlex.join((*_globs(project, op, arguments[0]), *outside, ''))}) ;;"
    )


def _refuse_built_dependencies(project: Project, op: AscendOp, chip: Chip) -> None:
    build = Build(project.workspace, chips=[chip])
    for target in project.workspace.targets.closure([op])[:-1]:
        if build.actions(target, chip if getattr(target, "chips", ()) else None):
            raise op.error(f"it needs the outputs of {target.address}, which only tk can build; drop --standalone")


def _globs(project: Project, op: AscendOp, work: str) -> Iterator[str]:
    """Groups of globs from the root, each ended by an empty word; a `!` excludes within its group."""
    leftovers = ("build", f"{op.project_name}/*") if work == "." else (f"*/{op.project_name}",)
    for target in project.workspace.targets.closure([op]):
        start = re.sub(r"([][*?\\])", r"\\\1", f"{target.folder}/" if target.folder else "")
        yield from (f"!{start}{glob[1:]}" if glob[:1] == "!" else start + glob for glob in target.sources)
        yield from (f"!{start}{glob}" for glob in (leftovers if target is op else ()))
        yield ""
    yield from (*project.shared_globs(op), "")
