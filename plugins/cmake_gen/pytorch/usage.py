"""Which ops a Python test uses: from its calls, through the adapter's sources, to the ops' definitions."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from cmake_gen.pytorch.adapter import Adapters
from cmake_gen.pytorch.folder_libraries import FolderLibraries
from cmake_gen.run_sh.importer.listed import op_folders
from cmake_gen.run_sh.project import Project
from cmake_gen.run_sh.targets import AscendAdapter, AscendOp, adapter_sources
from toolkit.sources import without_comments

if TYPE_CHECKING:
    from toolkit import Workspace

_REGISTERED = re.compile(r'\.(?:impl|def)\(\s*(?:TORCH_SELECTIVE_\w+\(\s*)?"(?:\w+::)?(\w+)')
_DISPATCHED = re.compile(r'"\w+::(\w+)')
_DEFINED = re.compile(r"^(?!static\b|TORCH_)(?:[\w:<>,&*]+ ){0,8}(?:\w*::)*(\w+)\([^;{}]{0,4000}\)\s*\{", re.MULTILINE)
_OP_TYPE = re.compile(r'(?:"op"\s*:\s*"|\bOP_ADD\(\s*)(\w+)')
_HIDDEN_CALL = re.compile(
    r"""
      \btorch\.ops\.\w+\b(?![.(]) | \btorch\.ops\b(?!\.|,\ *\w+\)\.)  # A name that is worked out when the test runs.
    # Libraries whose modules call ops:
    | \bfrom\ fbgemm_gpu\b | (?<!import\ )\bfbgemm_gpu\.\w | \bfbgemm_gpu[\w.]*\ as\ | \btorchrec\b
    """,
    re.VERBOSE,
)


class _Source(NamedTuple):
    """One of the adapter's, with its headers."""

    ops: set[str]
    """The folders of those that it launches."""
    offers: set[str]
    """The torch ops that it registers, and the functions that it defines."""
    uses: set[str]
    """Names that another source may offer."""


class Used(NamedTuple):
    ops: list[AscendOp] | None
    """None if that cannot be told."""
    undeclared: list[str]
    """The folders of further ops, which no BUILD file declares."""


class Usage:
    """Use it as `workspace.shared(Usage)`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._project = workspace.shared(Project)

    def of(self, test: str, text: str) -> Used:
        """`text` is that of the test file and of the modules that it imports."""
        titles = {re.sub(r"^test_|_test$", "", part) for part in test.removesuffix(".py").split("/")}
        named = {op.folder for op in self._project.ops if op.name in titles}
        named.update(folder for folder in self._op_types if posixpath.basename(folder) in titles)
        called, beside = set(re.findall(r"\w+", text)), tuple(f"{folder}/" for folder in named)
        start = [path for path, source in self._sources.items() if path.startswith(beside) or source.offers & called]
        folders = named.union(*(self._sources[path].ops for path in self._reached(start)))
        ops = [op for op in self._project.ops if op.folder in folders]
        undeclared = sorted(folders - {op.folder for op in ops})
        return Used(ops if folders and not _HIDDEN_CALL.search(text) else None, undeclared)

    def _reached(self, start: list[str]) -> list[str]:
        for path in start:
            wanted = self._sources[path].uses
            start += [other for other, source in self._sources.items() if other not in start and source.offers & wanted]
        return start

    @cached_property
    def _sources(self) -> dict[str, _Source]:
        adapters = self._workspace.shared(Adapters)
        listed = adapter_sources(self._workspace, self._workspace.targets.of_type(AscendAdapter))
        libraries = self._workspace.shared(FolderLibraries).all
        includes: dict[str, Iterable[str]] = {source: one.includes for one in libraries for source in one.sources}
        includes |= {source: adapters.include_folders(adapter) for source, adapter in listed.items()}
        present = filter(self._workspace.files.exists, includes)
        return {source: self._read(source, adapters.files(source, list(includes[source]))) for source in present}

    def _read(self, source: str, files: Iterable[str]) -> _Source:
        texts = {path: without_comments(self._workspace.files.read_text(path, errors="replace")) for path in files}
        whole = "\n".join(texts.values())
        launched = {_folded(name.removesuffix("GetWorkspaceSize")) for name in re.findall(r"\baclnn(\w+)", whole)}
        ops = {folder for folder, types in self._op_types.items() if not launched.isdisjoint(types)}
        offers = {*_REGISTERED.findall(texts[source]), *_DEFINED.findall(texts[source])}
        # A header in another folder declares many functions that this source never calls.
        near = "\n".join(text for path, text in texts.items() if posixpath.dirname(path) == posixpath.dirname(source))
        return _Source(ops, offers, {*re.findall(r"\w+", near), *_DISPATCHED.findall(whole)} - offers)

    @cached_property
    def _op_types(self) -> dict[str, set[str]]:
        """By folder. Where tests load libraries of their own, they can also use ops that the package lacks."""
        files, layout = self._workspace.files, self._project.layout
        others = op_folders(self._workspace, layout, layout.ops_dir) if layout.libraries_dir else []
        types = {folder: {_folded(posixpath.basename(folder))} for folder in others}
        for op in self._project.ops:
            types.setdefault(op.folder, set()).add(_folded(op.name))
        for folder, names in types.items():
            for path in files.glob(["**/*.json", "**/op_host/*.cpp"], folder):
                names.update(map(_folded, _OP_TYPE.findall(files.read_text(path, errors="replace"))))
        return types


def _folded(name: str) -> str:
    return name.replace("_", "").lower()
