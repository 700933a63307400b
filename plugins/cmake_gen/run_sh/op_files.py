"""Which files an op's build for one chip can read.

A file is left out only if nothing that the build reads names it. The sandbox lacks it too, so a mistake here
fails the build; it cannot leave a stale result.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from cmake_gen.run_sh.targets import DOCUMENTS, AscendOp

if TYPE_CHECKING:
    from toolkit import Chip, Workspace

_COMMENT = re.compile(rb"^[ \t]*(?://|#(?![ \t]*(?:include|define|if|elif))).*", re.MULTILINE)
_COMPUTED_SIBLING = re.compile(rb"""(?<!\.\./)\.\./["']?\w*(?:\$|[*?\[])""")
_CLIMB = re.compile(rb"(?<!\.\./)(?:\.\./)+[\w+-][\w.+-]*(?:/[\w.+-]+)*")
_DOCUMENT = re.compile(rb"\.(?:md|png|jpe?g|svg)\b", re.IGNORECASE)
_ADAPTER_SUFFIXES = (".cpp", ".cc", ".h", ".hpp", "CMakeLists.txt")


class OpFiles:
    """Use it as `workspace.shared(OpFiles)`. It lists no folder, so that planning one op reads little."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._build_vers = frozenset(chip.build_ver for chip in workspace.chips if chip.build_ver)
        self._code: dict[str, bytes | None] = {}
        self._named_by_shared: dict[str, frozenset[str]] = {}

    def work_folder(self, op: AscendOp, chip: Chip) -> str | None:
        """The folder of the chip's run.sh, from the op's: its build_ver, or `.`. None if there is no script."""
        folders = filter(None, (chip.build_ver, "."))
        with self._workspace.reading_for(op):
            return next((folder for folder in folders if self._workspace.files.exists(_script(op, folder))), None)

    def needed(self, op: AscendOp, work: str, inputs: Sequence[str], *, adapter_beside: bool) -> tuple[str, ...]:
        """Those of `inputs` that the run.sh in `work` can read."""
        start = f"{op.folder}/" if op.folder else ""
        parts: dict[str, list[str]] = {}
        for path in inputs:
            parts.setdefault(path[len(start) :].partition("/")[0] if path.startswith(start) else "", []).append(path)
        suffixes = _ADAPTER_SUFFIXES if adapter_beside else ()
        optional = {name for name in parts if name in self._build_vers or name.endswith(suffixes)} - {work}
        with self._workspace.reading_for(op):
            unwanted = set(self._leftovers(op, start, work, parts))
            if optional and work != "." and op.sources == AscendOp.sources:
                unwanted.update(
                    [path for name in self._unread(optional, parts, work, unwanted) for path in parts[name]]
                )
        return tuple(path for path in inputs if path not in unwanted)

    def named_documents(self, op: AscendOp) -> list[str]:
        """Globs for the documents that the default `sources` leave out, if a run.sh uses one."""
        folders = {self.work_folder(op, self._workspace.chips.get(chip)) for chip in op.chips}
        used = op.sources == AscendOp.sources and any(_DOCUMENT.search(self._run_sh(op, f)) for f in folders if f)
        return [posixpath.join(op.folder, glob) for glob in DOCUMENTS] if used else []

    def outside(self, op: AscendOp, work: str) -> Iterator[str]:
        """Globs, from the root, for what the run.sh names above the workspace."""
        for climb in dict.fromkeys(_CLIMB.findall(self._run_sh(op, work))):
            path = posixpath.normpath(posixpath.join(op.folder, work, climb.decode()))
            if path.startswith("../") and not path.endswith(".."):
                yield from (path, f"{path}/**")

    def code(self, path: str) -> bytes | None:
        """A file without its comment lines; None if it cannot be read, as with a link to a folder."""
        file = self._workspace.files.observe(path)
        if path not in self._code:
            try:
                with open(file, "rb") as stream:
                    self._code[path] = _COMMENT.sub(b"", stream.read())
            except OSError:
                self._code[path] = None
        return self._code[path]

    def _run_sh(self, op: AscendOp, work: str) -> bytes:
        with self._workspace.reading_for(op):
            return self.code(_script(op, work)) or b""

    def _unread(self, optional: set[str], parts: dict[str, list[str]], work: str, skip: set[str]) -> set[str]:
        """The `optional` parts of the op's folder that no other file names."""
        unread = optional.difference(*map(self._build_vers_in, parts.get("", ())))
        pending = [path for name in parts if name and name not in unread for path in parts[name] if path not in skip]
        pending.sort(key=lambda path: not path.endswith(f"{work}/run.sh"))  # It often settles the question.
        for path in pending:
            if not unread:
                break
            code = self.code(path)
            if code is None or _COMPUTED_SIBLING.search(code):
                return set()
            named = {name for name in unread if name.encode() in code and _names(code, name)}
            unread -= named
            pending += [path for name in named for path in parts[name] if path not in skip]
        return unread

    def _build_vers_in(self, shared: str) -> frozenset[str]:
        """The build_vers that a shared file has in a path. A bare word does not count: shared scripts list them all."""
        if shared not in self._named_by_shared:
            code = self.code(shared) or b""
            self._named_by_shared[shared] = frozenset(name for name in self._build_vers if f"/{name}".encode() in code)
        return self._named_by_shared[shared]

    def _leftovers(self, op: AscendOp, start: str, work: str, parts: dict[str, list[str]]) -> Iterator[str]:
        """What building in place has left in the op's folder."""
        if work == ".":
            yield from _below(parts.get(op.project_name, ()), f"{start}{op.project_name}/")
            if f"{start}build/CMakeCache.txt" in parts.get("build", ()):
                yield from parts["build"]
        versions = self._build_vers.intersection(parts)
        for version in versions:
            folder, paths = f"{start}{version}/", parts[version]
            if not (project := _below(paths, f"{folder}{op.project_name}/")):
                continue
            yield from project
            # A script that borrows another version's sources also copies its op definition.
            definition = f"{folder}{op.name}.json"
            if definition in paths and not _below(paths, f"{folder}op_kernel/"):
                lenders = (f"{start}{other}/{op.name}.json" for other in versions - {version})
                if self.code(definition) in map(self.code, lenders):
                    yield definition


def _script(op: AscendOp, work: str) -> str:
    return posixpath.normpath(posixpath.join(op.folder, work, "run.sh"))


def _below(paths: Iterable[str], folder: str) -> list[str]:
    return [path for path in paths if path.startswith(folder)]


def _names(code: bytes, name: str) -> bool:
    """A file is named by a path. Those in op_host/ and op_kernel/ often have the name of the adapter's source."""
    word = re.escape(name.encode())
    return bool(re.search(rb"(?<!op_host)(?<!op_kernel)/" + word if "." in name else rb"\b" + word + rb"\b", code))
