"""The files that a package is built from, and which of them include which."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from toolkit import cpp_includes

if TYPE_CHECKING:
    from toolkit import WorkspaceFiles

EXPERIMENTAL = "experimental"
THIRD_PARTY = "third_party"
COMPILED = (".cpp", ".cc", ".cxx", ".c", ".asc", ".cce")
CPP = (*COMPILED, ".h", ".hpp", ".hh", ".hxx", ".inc", ".inl", ".tpp", ".def")

# git's ignore rules play no part: ops-nn ignores every `lib/` and `data/`, and its build would read them.
# In torch_extension/, its build.sh makes a wheel that is no part of the package.
_GENERATED = re.compile(rf"(?:build|build_out|output|dist|torch_extension|{THIRD_PARTY})/")
_NOT_READ = re.compile(
    r"""
      (?:^|/) (?: \. | (?:tests|test/ut|docs|examples|__pycache__|kernel_meta[^/]*|[^/]*\.egg-info) / )
    | (?: \.(?:md|rst|png|jpe?g|svg|pdf|log|pyc) | ~ ) $
    | ^ (?: pants\.toml | (?!CMakeLists)[^/]*\.(?:txt|out) ) $
    """,
    re.VERBOSE,
)
_OP_PART = re.compile(r"(?:^|/)op_(?:host|kernel|api|graph|kernel_aicpu)/")
_ENVIRONMENTS = frozenset({"CMakeCache.txt", "pyvenv.cfg"})

Index = dict[str, tuple[int | None, tuple[str, ...]]]
"""For each file, its signature and the names that it includes."""
COMPUTED = ""
"""Stands for an include through a macro."""


def op_folder_of(path: str) -> str | None:
    """`norm/rms_norm` for `norm/rms_norm/op_host/tiling.h`."""
    match = _OP_PART.search(path)
    return path[: match.start()] if match else None


class SourceTree:
    """The sources in `folder`. All paths are from the root of `files`; those outside it start with `../`."""

    def __init__(self, files: WorkspaceFiles, folder: str, index: Index | None = None) -> None:
        self.files = files
        self.folder = folder
        self.prefix = f"{folder}/" if folder else ""
        self.index: Index = {} if index is None else index
        self._included: dict[str, list[str]] = {}

    @cached_property
    def paths(self) -> list[str]:
        """All files but documents, tests, third-party code and what builds have left."""
        found: list[str] = []
        pending = [self.prefix]
        for folder in pending:
            listing = self.files.listing(folder[:-1])
            if folder == self.prefix or _ENVIRONMENTS.isdisjoint(listing.files):
                found += filter(self.is_source, (folder + name for name in listing.files))
                pending += filter(self.is_source, (f"{folder}{name}/" for name in listing.folders))
        return sorted(found)

    def is_source(self, path: str) -> bool:
        """By its name alone. A folder ends in `/`."""
        inner = path[len(self.prefix) :]
        return path.startswith(self.prefix) and not (_GENERATED.match(inner) or _NOT_READ.search(inner))

    def is_experimental(self, path: str) -> bool:
        return path.startswith(f"{self.prefix}{EXPERIMENTAL}/")

    def further_inputs(self, sources: Iterable[str]) -> list[str]:
        """What `sources` include from elsewhere, such as a test's header or a folder beside this one."""
        found: dict[str, None] = {}
        for path in sources:
            for name in self.names_in(path) if path.endswith(CPP) else ():
                found |= dict.fromkeys(self._outside(path, name) if "/" in name else ())
        return sorted(self.closure(found) - self._known)

    def closure(self, paths: Iterable[str]) -> set[str]:
        """These files, and all that they may include."""
        pending = list(paths)
        reached = set(pending)
        for path in pending:
            new = [other for other in self.included_by(path) if other not in reached]
            reached.update(new)
            pending += new
        return reached

    def includers(self, changed: Iterable[str]) -> dict[str, list[str]]:
        """For each file, those that include it. Files among `changed` that are gone still count."""
        deleted = [path for path in changed if self.is_source(path) and path not in self._known]
        tree = SourceTree(self.files, self.folder, self.index)
        tree.paths = [*self.paths, *deleted]
        reverse = defaultdict(list)
        for path in sorted(tree.closure(path for path in self.paths if path.endswith(CPP))):
            for other in tree.included_by(path):
                reverse[other].append(path)
        return reverse

    def included_by(self, path: str) -> list[str]:
        if path not in self._included:
            names = filter(None, self.names_in(path))
            self._included[path] = list(dict.fromkeys(other for name in names for other in self._resolve(path, name)))
        return self._included[path]

    def names_in(self, path: str) -> tuple[str, ...]:
        signature, known = self.files.signature(path), self.index.get(path)
        if signature is None or known is None or known[0] != signature:
            text = self.files.read_text(path, errors="replace") if self.files.exists(path) else ""
            names = tuple(COMPUTED if form == "macro" else name for name, form in cpp_includes(text))
            known = self.index[path] = (signature, names)
        return known[1]

    def _resolve(self, path: str, name: str) -> list[str]:
        """Only CMake knows the include path, so any file whose path ends in `name` may be the one."""
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
        if beside in self._known:
            return [beside]
        if outside := list(self._outside(path, name)):
            return outside
        namesakes = self._by_name.get(posixpath.basename(name), [])
        if not self.is_experimental(path):
            namesakes = [other for other in namesakes if not self.is_experimental(other)]
        # Kernels are compiled from a copy that leaves `op_kernel/` out of their paths.
        tail = "/" + posixpath.normpath(name).lstrip("./")
        matches = [m for m in namesakes if f"/{m}".endswith(tail) or f"/{m}".replace("/op_kernel/", "/").endswith(tail)]
        if not matches and name.startswith("../"):
            matches = namesakes
        own = op_folder_of(path)
        if own and any(op_folder_of(match) == own for match in matches):
            return [m for m in matches if op_folder_of(m) in (own, None) or "common/" in m]
        return matches

    def _outside(self, path: str, name: str) -> Iterator[str]:
        for base in (posixpath.dirname(path), self.folder):
            place = posixpath.normpath(posixpath.join(base, name))
            generated = place.startswith(self.prefix) and _GENERATED.match(place[len(self.prefix) :])
            if not (self.is_source(place) or generated) and self.files.exists(place):
                yield place
            if name.startswith("."):
                return

    @cached_property
    def _known(self) -> set[str]:
        return set(self.paths)

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        by_name = defaultdict(list)
        for path in self.paths:
            by_name[posixpath.basename(path)].append(path)
        return by_name
