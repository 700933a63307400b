"""Whether a change can break an op test."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from typing import TYPE_CHECKING

from cmake_gen.pytorch.adapter import Adapters
from cmake_gen.pytorch.folder_libraries import FolderLibraries, FolderLibrary
from cmake_gen.run_sh.op_files import OpFiles
from toolkit import matches_globs

if TYPE_CHECKING:
    from cmake_gen.pytorch.op_test_file import OpTestFile
    from cmake_gen.run_sh.targets import AscendOp, AscendTests
    from toolkit import Chip, TestRequest


def chain_to_test(request: TestRequest, chip: Chip | None, target: AscendTests, file: OpTestFile) -> Sequence[str]:
    """From a changed file towards the test; empty if there is none."""
    workspace, changed = request.workspace, request.changed or ()
    # Nothing says any more which op a deleted BUILD file declared, or which library a CMake file did.
    gone = (path for path in changed if posixpath.basename(path) == "BUILD" and not workspace.files.exists(path))
    redeclared = filter(workspace.shared(FolderLibraries).declares, changed if file.lacks_library else ())
    undeclared = tuple(f"{folder}/" for folder in file.used.undeclared)
    chains = (
        *map(request.chain_to, file.reads),
        request.chain(target, declaration_only=True),
        *(request.chain(op, ignoring=_unread(request, op, chip)) for op in file.ops if request.chain(op)),
        *map(request.chain, workspace.targets.dependencies(target)),
        *(_chain_to_library(request, library) for library in file.libraries),
        [*gone, *redeclared, *(path for path in changed if path.startswith(undeclared))][:1],
    )
    return next(filter(None, chains), ())


def _chain_to_library(request: TestRequest, library: FolderLibrary) -> Sequence[str]:
    adapters, exists = request.workspace.shared(Adapters), request.workspace.files.exists
    places = {*library.declared_in, *library.sources}
    places.update(*(adapters.places(source, library.includes) for source in filter(exists, library.sources)))
    for path in request.changed or ():
        if path in places or (not exists(path) and matches_globs(path, tuple(library.globs))):
            return (*request.chain_to(path), library.file)
    return ()


def _unread(request: TestRequest, op: AscendOp, chip: Chip | None) -> set[str]:
    """The changed files of the op that its build for this chip does not read, such as another chip's."""
    graph, files = request.workspace.targets, request.workspace.shared(OpFiles)
    own = {path for path in request.changed or () if op in graph.owners(path)}
    if not (own and chip and (work := files.work_folder(op, chip))):
        return set()
    return own.difference(files.needed(op, work, sorted({*graph.inputs(op), *own}), adapter_beside=False))
