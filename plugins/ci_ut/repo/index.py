"""The checkout as discovery and the include graph see it: through remembered facts."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from fnmatch import filter as matching
from typing import TYPE_CHECKING

from ci_ut.repo.facts import FILE, FOLDER, LINK

if TYPE_CHECKING:
    from ci_ut.repo.cmake import Command
    from ci_ut.repo.facts import Facts

_LONGEST_PATH, _DEEPEST_PATH = 4096, 200


class Index:
    """Paths are from the workspace root. Whatever is missing is empty."""

    def __init__(self, facts: Facts, user: int = 0) -> None:
        """Each derived value is computed through an index of its own, whose `user` marks all that it reads."""
        self._get = facts.get
        self._user = user
        self._real: dict[str, tuple[str, str | None]] = {"": ("", FOLDER), ".": ("", FOLDER)}

    def includes(self, path: str) -> list[str]:
        """Each with its opening quote or bracket."""
        found: list[str] = self._get("includes", path, self._user)
        return found

    def commands(self, folder: str) -> list[Command]:
        """Those of the folder's CMakeLists.txt."""
        if "CMakeLists.txt" not in self.listing(folder):
            return []
        found: list[Command] = self._get("commands", f"{folder}/CMakeLists.txt", self._user)
        return found

    def called(self, folder: str) -> list[str]:
        """The commands that the folder's CMakeLists.txt calls, even in a comment."""
        found: list[str] = self._get("called", f"{folder}/CMakeLists.txt", self._user)
        return found

    def definition(self, path: str) -> tuple[list[str], list[str]]:
        """The op types that a C++ file registers, and its string literals that could name a SoC."""
        found: tuple[list[str], list[str]] = self._get("definition", path, self._user)
        return found

    def listing(self, folder: str) -> dict[str, str]:
        """The kind of each entry, in order of name."""
        real, kind = self.locate(folder)
        found: dict[str, str] = self._get("listing", real, self._user) if kind == FOLDER else {}
        return found

    def is_folder(self, path: str) -> bool:
        return self.locate(path)[1] == FOLDER

    def folders(self, folder: str) -> list[str]:
        return [name for name in self.listing(folder) if name[0] != "." and self.is_folder(f"{folder}/{name}")]

    def files_below(self, folder: str, skipping: Collection[str] = ()) -> Iterator[str]:
        """`skipping` names folders that are not entered."""
        pending, seen = [folder], set()
        while pending:
            folder = pending.pop()
            if (real := self.locate(folder)[0]) in seen:
                continue
            seen.add(real)
            for name, kind in self.listing(folder).items():
                path = f"{folder}/{name}"
                kind = (self.locate(path)[1] or "") if kind == LINK else kind
                if kind == FOLDER and name not in skipping:
                    pending.append(path)
                elif kind == FILE:
                    yield path

    def glob(self, pattern: str) -> list[str]:
        """The paths that match, where `*` stays within a name. The first name is taken as it is."""
        first, *names = pattern.split("/")
        paths = [first]
        for wanted in names:
            paths = [f"{path}/{name}" for path in paths for name in _matching(self.listing(path), wanted)]
        return paths

    def locate(self, path: str) -> tuple[str, str | None]:
        """Where a normalised path leads once links are followed, and whether a file, a folder or nothing is there."""
        if path not in self._real:
            if len(path) > _LONGEST_PATH or path.count("/") > _DEEPEST_PATH or "\0" in path:
                return path, None
            parent, _, name = path.rpartition("/")
            real, kind = self.locate(parent)
            if kind != FOLDER:
                kind = None
            elif real:
                kind = self._get("listing", real, self._user).get(name)
            else:  # Lists and logs come and go in the root, so its whole listing is no fact.
                kind = self._get("kind", name, self._user)
            real = f"{real}/{name}" if real else name
            if kind == LINK:
                real, kind = self._get("link", real, self._user)
            self._real[path] = real, kind
        return self._real[path]


def _matching(names: Collection[str], wanted: str) -> list[str]:
    return [wanted] if wanted in names else matching(names, wanted) if "*" in wanted else []
