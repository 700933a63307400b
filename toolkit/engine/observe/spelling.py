"""Turn a path as a program spelt it into a normal one."""

from __future__ import annotations

import os
import re

from toolkit.engine.observe.roots import parent_of

_BYTECODE = re.compile(r"/__pycache__/([^/.]+)\.[^/]*\.pyc$")


class Speller:
    """It remembers what it has seen of the disk, so make a new one after each run."""

    def __init__(self) -> None:
        self.detours: set[str] = set()
        """The folders that a `..` went back from. The normal path no longer names them."""
        self._real: dict[str, str] = {"": ""}
        self._folders: dict[str, str] = {}

    def normal(self, path: str) -> str:
        """With no `.`, `..` or empty part. Links stay, unless a `..` follows them."""
        if "/." not in path and "//" not in path and path[-1] != "/":
            return path
        folder, _, name = path.rpartition("/")
        if folder not in self._folders:
            normal = ""
            for part in folder.split("/"):
                normal = self._step(normal, part)
            self._folders[folder] = normal
        return self._step(self._folders[folder], name)

    def real(self, path: str) -> str:
        """As os.path.realpath, for a normal path."""
        missing = []
        while path not in self._real:
            missing.append(path)
            path = parent_of(path)
        real = self._real[path]
        for path in reversed(missing):
            real += path[path.rindex("/") :]
            real = self._real[path] = os.path.realpath(real).rstrip("/") if os.path.islink(real) else real
        return real

    def in_real_folder(self, path: str) -> str:
        folder, _, name = path.rpartition("/")
        return f"{self.real(folder)}/{name}"

    def _step(self, folder: str, part: str) -> str:
        if part != "..":
            return folder if part in ("", ".") else f"{folder}/{part}"
        self.detours.add(folder)
        return parent_of(self.real(folder) if os.path.islink(folder) else folder)


def source_of(bytecode: str) -> str:
    """The module that a file in `__pycache__` was compiled from; empty for any other file there."""
    match = _BYTECODE.search(bytecode)
    return f"{bytecode[: match.start()]}/{match[1]}.py" if match else ""
