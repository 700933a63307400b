"""Which ops a Python test uses: from its calls, through the adapter's sources, to the ops' definitions."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from cmake_gen.pytorch.adapter import Adapters
from cmake_gen.run_sh.project import Project
from cmake_gen.run_sh.targets import AscendAdapter, AscendOp

if TYPE_CHECKING:
    from toolkit import Workspace

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_REGISTERED = re.compile(r'\.(?:impl|def)\(\s*(?:TORCH_SELECTIVE_\w+\(\s*)?"(?:\w+::)?(\w+)')
_DISPATCHED = re.compile(r'"\w+::(\w+)')
_DEFINED = re.compile(r"^(?!static\b|TORCH_)(?:[\w:<>,&*]+ ){0,8}(?:\w*::)*(\w+)\([^;{}]{0,4000}\)\s*\{", re.MULTILINE)
_OP_TYPE = re.compile(r'"op"\s*:\s*"(\w+)"')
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
    """The addresses of those that it launches."""
    offers: set[str]
    """The torch ops that it registers, and the functions that it defines."""
    uses: set[str]
    """Names that another source may offer."""


class Usage:
    """Use it as `workspace.shared(Usage)`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        by_chip = workspace.shared(Project).ops_by_chip
        self.all_ops = list({op.address: op for ops in by_chip.values() for op in ops}.values())

    def ops_of(self, test: str, helpers: Sequence[str]) -> list[AscendOp] | None:
        """The ops that a test file and the modules that it imports use; None if that cannot be told."""
        text = "\n".join(self._workspace.files.read_text(path, errors="replace") for path in (test, *helpers))
        if _HIDDEN_CALL.search(text):
            return None
        titles = {re.sub(r"^test_|_test$", "", part) for part in test.removesuffix(".py").split("/")}
        named = [op for op in self.all_ops if op.name in titles or posixpath.basename(op.folder) in titles]
        called = set(re.findall(r"\w+", text))
        beside = tuple(f"{op.folder}/" for op in named)
        start = [path for path, source in self._sources.items() if path.startswith(beside) or source.offers & called]
        addresses = {op.address for op in named}.union(*(self._sources[path].ops for path in self._reached(start)))
        return [op for op in self.all_ops if op.address in addresses] or None

    def _reached(self, start: list[str]) -> list[str]:
        for path in start:
            wanted = self._sources[path].uses
            start += [other for other, source in self._sources.items() if other not in start and source.offers & wanted]
        return start

    @cached_property
    def _sources(self) -> dict[str, _Source]:
        adapters = self._workspace.shared(Adapters)
        return {
            source: self._read(source, adapters.files(source, adapters.include_folders(adapter)))
            for source, adapter in adapters.sources(self._workspace.targets.of_type(AscendAdapter)).items()
        }

    def _read(self, source: str, files: Iterable[str]) -> _Source:
        texts = {path: _COMMENT.sub("", self._workspace.files.read_text(path, errors="replace")) for path in files}
        whole = "\n".join(texts.values())
        launched = {_folded(name.removesuffix("GetWorkspaceSize")) for name in re.findall(r"\baclnn(\w+)", whole)}
        ops = {address for address, types in self._op_types.items() if not launched.isdisjoint(types)}
        offers = {*_REGISTERED.findall(texts[source]), *_DEFINED.findall(texts[source])}
        # A header in another folder declares many functions that this source never calls.
        near = "\n".join(text for path, text in texts.items() if posixpath.dirname(path) == posixpath.dirname(source))
        return _Source(ops, offers, {*re.findall(r"\w+", near), *_DISPATCHED.findall(whole)} - offers)

    @cached_property
    def _op_types(self) -> dict[str, set[str]]:
        types = {}
        for op in self.all_ops:
            definitions = (path for path in self._workspace.targets.sources(op) if path.endswith(".json"))
            texts = (self._workspace.files.read_text(path, errors="replace") for path in definitions)
            types[op.address] = set(map(_folded, (op.name, *(name for t in texts for name in _OP_TYPE.findall(t)))))
        return types


def _folded(name: str) -> str:
    return name.replace("_", "").lower()
