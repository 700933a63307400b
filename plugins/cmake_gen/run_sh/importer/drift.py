"""Notice what the repository's own CMake file has gained since `tk init`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from cmake_gen.run_sh.importer.listed import READERS, is_adapter_list, is_generated
from cmake_gen.run_sh.project import Project
from cmake_gen.run_sh.targets import AscendAdapter
from toolkit import TkError, format_list, log
from toolkit.sources.cmake import Lists, from_root, read_lists

if TYPE_CHECKING:
    from toolkit import Build, Workspace


def check_drift(build: Build) -> None:
    """A build of everything would lack those ops. One of named targets is whole without them."""
    if message := drift(build.workspace):
        if not build.specs:
            raise TkError(f"{message}; `tk build ::` builds only what is declared")
        log.warning(message)


def drift(workspace: Workspace) -> str:
    """What to tell the user if that file builds more than the BUILD files declare; otherwise empty."""
    project = workspace.shared(Project)
    file = project.layout.cmake_file
    if not (file and workspace.files.exists(file) and project.ops_by_chip):
        return ""
    text = workspace.files.read_text(file, errors="replace")
    try:
        missing = [] if is_generated(text) else list(dict.fromkeys(_undeclared(project, read_lists(text, file))))
    except TkError as error:
        return f"cannot compare {file} with the BUILD files: {error}"
    fix = "`tk init` declares a new op; add a chip or a source to its BUILD file by hand"
    return f"{file} builds {format_list(missing)}, which no BUILD file declares; {fix}" if missing else ""


def _undeclared(project: Project, lists: Lists) -> Iterator[str]:
    workspace = project.workspace
    listed = READERS[project.layout_name](workspace, project.layout, lists)
    for chip in workspace.chips:
        declared = {op.folder for op in project.ops_by_chip.get(chip.name, ())}
        for name in listed.ops.get(chip.name, ()):
            if listed.folders[name] not in declared and workspace.files.exists(listed.script(name, chip)):
                yield f"{name} for {chip.name}"
    adapters = workspace.targets.of_type(AscendAdapter)
    sources = {path for adapter in adapters for path in workspace.targets.sources(adapter)}
    for variable in filter(is_adapter_list, lists.values):
        paths = map(from_root, lists.values[variable])
        yield from (path for path in paths if path not in sources and workspace.files.exists(path))
