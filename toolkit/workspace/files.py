"""The workspace's files as hooks see them. Each read is noted, so that a plan knows what it depends on."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from toolkit import globs
from toolkit.engine.signatures import UNSETTLED, names_in, settled_signature
from toolkit.errors import TkError
from toolkit.locations import CONFIG_FILE
from toolkit.text import read_text
from toolkit.workspace.reads import Reads


class Listing(NamedTuple):
    """Sorted names. A symlink counts as a file, whatever it points to."""

    files: list[str]
    folders: list[str]


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder and name else folder or name


class WorkspaceFiles:
    """Paths are relative to the root, which is `""`; `exists` and `read_text` also take absolute ones."""

    def __init__(self, root: str, ignore: Iterable[str], reads: Reads | None = None) -> None:
        self.root = root
        self._ignored = globs.Ignore(ignore)
        self._reads = reads or Reads()
        self._listings: dict[str, Listing] = {}
        self._globs: dict[str, list[str]] = {}

    def anew(self) -> WorkspaceFiles:
        """A view that has read nothing yet, to see what a command has changed. No plan depends on what it reads."""
        view = WorkspaceFiles(self.root, ())
        view._ignored = self._ignored
        return view

    def observe(self, path: str) -> str:
        """Note that the plan depends on `path`, and return it as an absolute path."""
        self.signature(path)
        return os.path.join(self.root, path)

    def signature(self, path: str) -> int | None:
        """A number that changes whenever the file or folder does; None if it changed too recently to tell."""
        return self.signatures([path])[0]

    def signatures(self, paths: Sequence[str]) -> list[int | None]:
        """As `signature`, and quicker for many."""
        known, now, root = self._reads.signatures, time.time_ns(), f"{self.root}/"
        for path in paths:
            if path not in known:
                known[path] = settled_signature(path if path[:1] == "/" else root + path, now)
        self._reads.note(*paths)
        return [None if (found := known[path]) == UNSETTLED else found for path in paths]

    def exists(self, path: str) -> bool:
        known = self._reads.existence
        if path not in known:
            known[path] = os.path.exists(os.path.join(self.root, path))
        self._reads.note(f"?{path}")
        return known[path]

    def names(self, folder: str) -> list[str]:
        """All that a folder holds, ignored or not; the names of folders end in `/`. A missing folder is empty."""
        path = f"{folder or '.'}/"
        absolute = self.observe(path)
        if path not in self._reads.names:
            try:
                self._reads.names[path] = names_in(absolute)
            except (FileNotFoundError, NotADirectoryError):
                self._reads.names[path] = []
            except OSError as error:
                raise TkError(f"cannot list {folder}: {error.strerror}; fix it, or add it to [tk] ignore") from None
        return self._reads.names[path]

    def read_text(self, path: str, *, errors: str = "strict") -> str:
        return read_text(self.observe(path), errors=errors, shown=path)

    def listing(self, folder: str) -> Listing:
        """What a folder holds, less what is ignored. A missing folder is empty."""
        names = self.names(folder)
        if folder not in self._listings:
            prefix = f"{folder}/" if folder else ""
            kept = sorted(name for name in names if not self._ignored(prefix + name))
            self._listings[folder] = Listing(
                [n for n in kept if n[-1] != "/"], sorted(n[:-1] for n in kept if n[-1] == "/")
            )
        return self._listings[folder]

    def added_to(self, folder: str) -> list[str]:
        """The paths that have appeared in a folder since this run listed it, less what is ignored."""
        try:
            new = set(names_in(f"{self.root}/{folder}")).difference(self.names(folder))
        except (FileNotFoundError, NotADirectoryError):
            return []
        return [path.rstrip("/") for name in sorted(new) if not self._ignored(path := join(folder, name))]

    def walk(self, folder: str = "") -> Iterator[tuple[str, Listing]]:
        """Each folder from `folder` down, parents first. Nested workspaces are left out."""
        pending = [folder]
        while pending:
            current = pending.pop()
            listing = self.listing(current)
            if not (current and CONFIG_FILE in listing.files):
                yield current, listing
                pending += [join(current, name) for name in reversed(listing.folders)]

    def contents(self, folder: str) -> Iterator[tuple[str, str]]:
        """The name and real path of each file below a folder, ignored or not, and behind links too. For a digest."""
        top = os.path.realpath(self.observe(folder))
        pending, seen = [("", top)], {top}
        for above, real in pending:
            for name in sorted(set(self.names(real)) - {".git/", "__pycache__/"}):
                shown, path = f"{above}/{name.rstrip('/')}", f"{real}/{name.rstrip('/')}"
                if is_link := os.path.islink(path):
                    path = os.path.realpath(self.observe(path))
                if not (os.path.isdir(path) if is_link else name[-1] == "/"):
                    yield shown, path
                elif path not in seen and not top.startswith(f"{path.rstrip('/')}/"):  # Or it might never end.
                    seen.add(path)
                    pending.append((shown, path))

    def glob(self, patterns: Iterable[str], folder: str = "") -> list[str]:
        """The sorted files, from the root, that match `patterns` in `folder`. `!pattern` excludes."""
        patterns = tuple(patterns)
        found = {path for p in patterns if not p.startswith("!") for path in self._expand(folder, p)}
        if any(pattern.startswith("!") for pattern in patterns):
            start = len(folder) + 1 if folder else 0
            found = {path for path in found if not globs.excluded(path[start:], patterns)}
        return sorted(found)

    def _expand(self, folder: str, pattern: str) -> list[str]:
        name = f"\0{folder}\0{pattern}"  # Many targets share a glob, so it is a reader of its own.
        if name not in self._globs:
            with self._reads.by(name):
                self._globs[name] = self._match(folder, pattern.split("/"))
        self._reads.note(name)
        return self._globs[name]

    def _match(self, folder: str, parts: list[str]) -> list[str]:
        part, rest = parts[0], parts[1:]
        if part == "**":
            return [path for below, _ in self.walk(folder) for path in self._match(below, rest or ["*"])]
        if part in (".", "") and rest:
            return self._match(folder, rest)
        if rest and globs.is_literal(part):  # Named outright, so it may be ignored or a link.
            return self._match(join(folder, part), rest)
        listing, accepts = self.listing(folder), globs.matcher(part)
        if not rest:
            return [join(folder, name) for name in listing.files if accepts(name) or name == part]
        return [path for name in filter(accepts, listing.folders) for path in self._match(join(folder, name), rest)]
