"""The files that a package is built from."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from toolkit.engine.output_folder import RECORD
from toolkit.globs import Ignore
from toolkit.sources.cpp import CPP_SUFFIXES
from toolkit.sources.includes import IncludeWalk, Opened, Probe

if TYPE_CHECKING:
    from toolkit import WorkspaceFiles
    from toolkit.repo.kind import RepositoryKind
    from toolkit.sources.index import Index

THIRD_PARTY = "third_party"

# git's ignore rules play no part: ops-nn ignores every `lib/` and `data/`, and its build would read them.
_NEVER_BUILT = re.compile(
    r"""
      (?:^|/) (?: \.[^/]*/? | (?:docs|__pycache__|kernel_meta[^/]*|[^/]*\.egg-info) / ) $
    | (?: \.(?:md|rst|png|jpe?g|svg|pdf|log|pyc) | ~ | ^pants\.toml | ^test/ ) $
    """,
    re.VERBOSE,
).search
_TESTS = re.compile(r"(?:^|/)(?:tests|test/ut|examples)/$").search
_LOOSE_TEXT = re.compile(r"(?!CMakeLists)[^/]*\.(?:txt|out)").fullmatch
NOT_OURS = frozenset({"CMakeCache.txt", "pyvenv.cfg", RECORD})
"""A folder with one of these files was made by CMake, venv or tk."""


class SourceTree:
    """The sources of the build tree in `folder`. Paths are from the root of `files`; those above start with `../`."""

    def __init__(
        self, files: WorkspaceFiles, index: Index, folder: str, kind: RepositoryKind, *, with_tests: bool = False
    ) -> None:
        self.files = files
        self.folder = folder
        self.prefix = f"{folder}/" if folder else ""
        self._index = index
        self._kind = kind
        self._with_tests = with_tests
        self._generated = tuple(f"{self.prefix}{name}/" for name in (*kind.generated, kind.own_cache) if name)
        self._is_entered = {self.prefix: True}

    @cached_property
    def paths(self) -> list[str]:
        """All files but documents, tests, third-party code and what builds have left."""
        found: list[str] = []
        pending = [self.prefix]
        for folder in pending:
            listing = self.files.listing(folder[:-1])
            found += filter(self._has_source_name, (folder + name for name in listing.files))
            pending += filter(self._enters, (f"{folder}{name}/" for name in listing.folders))
        return sorted(found)

    def is_source(self, path: str) -> bool:
        """The file or folder need not exist."""
        if not path.endswith("/") and os.path.isdir(f"{self.files.root}/{path}"):
            path += "/"
        folder = path[: path.rfind("/") + 1]
        return path.startswith(self.prefix) and self._enters(folder) and (path == folder or self._has_source_name(path))

    def is_named(self, path: str) -> bool:
        """Whether a script or a CMake file of the build has the name of this file, or of the top folder above it."""
        top, inside, _ = path.removeprefix(self.prefix).partition("/")
        names = [posixpath.basename(path).removesuffix(".py"), *([f"{top}/", f"({top})"] if inside else [])]
        texts = (self._cmake_text, self._script_text)
        return any(re.search(rf"(?<![\w.-]){re.escape(name)}", text) for name in names for text in texts)

    def is_third_party(self, path: str) -> bool:
        return f"{path}/".startswith(f"{self.prefix}{THIRD_PARTY}/")

    def further_inputs(self, sources: Sequence[str]) -> dict[str, bool]:
        """Where `sources` look for files that are no sources, such as a test's header; and whether one is there."""

        def find(index: Index) -> dict[str, bool]:
            def resolve(file: Opened, name: str, form: str) -> Probe:
                if "/" not in name and not file.includer:  # Most includes; what lies beside a source is one too.
                    return Probe()
                bases = (posixpath.dirname(file.path), *([] if name.startswith(".") else [self.folder]))
                places = [posixpath.normpath(posixpath.join(base, name)) for base in bases if name[0] != "/"]
                tried = tuple(path for path in places if path not in known and self._is_further(path))
                return Probe(tried, tuple((path, path) for path in tried if index.is_file(path)))

            known, roots = set(sources), ((path, path) for path in sources if path.endswith(CPP_SUFFIXES))
            probes = IncludeWalk(index.includes, resolve).follow(roots)
            return {path: index.is_file(path) for path in sorted({p for probe, _ in probes for p in probe.tried})}

        return self._index.derived(f"further inputs of {self.prefix}", repr((sources, self._generated)), find)

    def _is_further(self, path: str) -> bool:
        return not (path.startswith(self._generated) or self.is_third_party(path))

    def _has_source_name(self, path: str) -> bool:
        inner = path[len(self.prefix) :]
        if _NEVER_BUILT(inner) or (_TESTS(inner) and not self._with_tests) or self._not_built(inner):
            return False
        # People leave lists and logs beside the script, but it may also read its version from such a file.
        return not _LOOSE_TEXT(inner) or inner in self._cmake_text or inner in self._script_text

    def _enters(self, folder: str) -> bool:
        if folder not in self._is_entered:
            self._is_entered[folder] = (
                self._enters(folder[: folder.rfind("/", 0, -1) + 1])
                and self._has_source_name(folder)
                and self._is_further(folder)
                and not self._is_foreign(folder)
            )
        return self._is_entered[folder]

    def _is_foreign(self, folder: str) -> bool:
        """A linked worktree is another checkout. A submodule also has a `.git` file, but is part of this one."""
        names = self.files.names(folder[:-1])
        if ".git" in names and "/worktrees/" in (link := self.files.read_text(f"{folder}.git", errors="replace")):
            return "/modules/" not in link.rpartition("/worktrees/")[2]
        return not NOT_OURS.isdisjoint(names)

    @cached_property
    def _not_built(self) -> Ignore:
        """A fork's CMake may use what upstream's does not."""
        return Ignore(pattern for pattern in self._kind.not_built if pattern.rstrip("/*") not in self._cmake_text)

    @cached_property
    def _cmake_text(self) -> str:
        return self._text_of(["CMakeLists.txt", "*.cmake", "cmake/**/*.cmake"])

    @cached_property
    def _script_text(self) -> str:
        return self._text_of(
            [self._kind.script, "*.sh", "*.py", "*/CMakeLists.txt", "cmake/**/*.??", "scripts/**/*.??"]
        )

    def _text_of(self, patterns: Sequence[str]) -> str:
        """Without their comments."""
        paths = (path for path in self.files.glob(patterns, self.folder) if os.path.isfile(self.files.observe(path)))
        return re.sub(r"(?m)^[ \t]*#.*", "", "\n".join(self.files.read_text(path, errors="replace") for path in paths))
