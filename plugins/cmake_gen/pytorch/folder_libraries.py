"""The libraries that RecSDK's tests load: each folder of the adapter has a CMakeLists.txt that makes one."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from cmake_gen.run_sh.project import Project
from toolkit import TkError, cmake_calls, matches_globs

if TYPE_CHECKING:
    from toolkit import Workspace

_SOURCES = (".cpp", ".cc", ".cxx")
_BLOCKS = ("if", "foreach", "while", "function", "macro")
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_FLAG_CALLS = ("add_definitions", "add_compile_options", "target_compile_options")
_DEFINITION_CALLS = ("add_compile_definitions", "target_compile_definitions")
_COMPILE_FLAG = re.compile(r"(?!-D(?:_GLIBCXX_USE_CXX11_ABI|NPU_CHIP_A5)=|-fPIE|-Wl,)-(?:[DUfWm]|std=).*").fullmatch
"""tk sets those two macros itself, for the machine's torch and chip."""


@dataclass
class FolderLibrary:
    folder: str
    file: str = ""
    """Such as `libln_mul.so`."""
    sources: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    includes: list[str] = field(default_factory=list)
    declared_in: list[str] = field(default_factory=list)
    """Its CMake files."""
    globs: list[str] = field(default_factory=list)
    """Those from which its sources come. A file that they match was a source, even if it is deleted now."""
    problem: str = ""
    """Why tk cannot build it, if it cannot."""

    @property
    def place(self) -> str:
        """Where its own CMake leaves it."""
        return f"{self.folder}/build/{self.file}"


class FolderLibraries:
    """Use it as `workspace.shared(FolderLibraries)`. They are read for each run, so that they are never out of date."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._top = workspace.shared(Project).layout.libraries_dir

    @cached_property
    def all(self) -> list[FolderLibrary]:
        files = self._workspace.files.glob(["*/CMakeLists.txt"], self._top) if self._top else []
        libraries = (_Reader(self._workspace, posixpath.dirname(file)).read() for file in files)
        return [library for library in libraries if library.file]

    def loaded_by(self, text: str) -> list[FolderLibrary]:
        """For a test, with the modules that it imports. One that works a library's name out may load any."""
        names = set(re.findall(r"\blib[\w.+-]+\.so\b", text))
        named = [library for library in self.all if library.file in names]
        return named or (self.all if re.search(r"""\blib(?:\{|%s|["'] *\+)""", text) else [])

    def declares(self, path: str) -> bool:
        """Whether the file can say which libraries there are."""
        return bool(self._top) and matches_globs(path, (f"{self._top}/*/CMakeLists.txt",))


class _Reader:
    """Follows the few calls that such a file has. Its paths start with `/`, which stands for the workspace root."""

    def __init__(self, workspace: Workspace, folder: str) -> None:
        self._files = workspace.files
        self._library = FolderLibrary(folder)
        self._values = {f"{name}_SOURCE_DIR": [f"/{folder}"] for name in ("CMAKE", "CMAKE_CURRENT", "PROJECT")}
        self._values["CMAKE_CXX_FLAGS"] = []
        self._unknown: set[str] = set()
        """`${NAME}` for each variable that is changed under a condition."""

    def read(self) -> FolderLibrary:
        library = self._library
        self._run(f"{library.folder}/CMakeLists.txt")
        flags = (*self._expand("${CMAKE_CXX_FLAGS}").replace(";", " ").split(), *library.flags)
        library.flags = [flag for flag in flags if _COMPILE_FLAG(flag) or flag in self._unknown]
        if unknown := next((word for word in (*library.sources, *library.flags) if "${" in word), None):
            library.problem = f"{library.declared_in[0]}: tk cannot work out {unknown}; set it outside any if()"
        return library

    def _run(self, file: str, depth: int = 0) -> None:
        """`depth` counts the blocks, such as if(), that are open."""
        self._library.declared_in.append(file)
        for call in cmake_calls(self._files.read_text(file, errors="replace") if self._files.exists(file) else ""):
            depth += (call.name in _BLOCKS) - (call.name[3:] in _BLOCKS and call.name.startswith("end"))
            self._values["CMAKE_CURRENT_LIST_DIR"] = [f"/{posixpath.dirname(file)}"]
            if not (words := [item for word in call.arguments for item in self._expand(word).split(";") if item]):
                continue
            if call.name == "include" and (path := self._path(words[0])) not in self._library.declared_in:
                self._run(path, depth)
            elif not depth:
                self._apply(call.name, words, f"{file}:{call.line}")
            elif call.name in ("set", "list", "file", "string"):
                self._values.pop(variable := words[min(call.name != "set", len(words) - 1)], None)
                self._unknown.add(f"${{{variable}}}")
            elif call.name == "target_sources" or any(map(_COMPILE_FLAG, _flags(call.name, words))):
                self._library.problem = f"{file}:{call.line}: tk cannot tell whether CMake makes this call; move it out"

    def _apply(self, name: str, words: list[str], where: str) -> None:
        library, values = self._library, self._values
        library.flags += _flags(name, words)
        match [name, *words]:
            case ["project", project, *_]:
                values["PROJECT_NAME"] = [project]
            case ["set", variable, *items]:
                values[variable] = items
            case ["string", "APPEND", variable, *items] if variable in values:
                values[variable] = [";".join(values[variable]) + "".join(items)]
            case ["file", "GLOB" | "GLOB_RECURSE" as how, variable, *patterns]:
                parts = (posixpath.split(self._path(p)) for p in patterns if p != "CONFIGURE_DEPENDS")
                globs = [posixpath.join(folder, *["**"] * (how != "GLOB"), last) for folder, last in parts]
                library.globs += globs
                values[variable] = [f"/{path}" for path in self._files.glob(globs)]
                values[variable] += [glob for glob in globs if "${" in glob]
            case ["list", "APPEND", variable, *items]:
                values[variable] = [*values.get(variable, ()), *items]
            case ["list", "REMOVE_ITEM", variable, *items] if variable in values:
                values[variable] = [item for item in values[variable] if item not in items]
            case ["list", "FILTER", variable, mode, "REGEX", pattern] if variable in values:
                try:
                    values[variable] = [
                        v for v in values[variable] if bool(re.search(pattern, v)) == (mode == "INCLUDE")
                    ]
                except re.error as error:
                    raise TkError(f"{where}: cannot read the regular expression {pattern!r}: {error}") from None
            case ["add_library", target, "SHARED", *items] if not library.file:
                library.file = f"lib{target}.so"
                library.sources += self._sources(items)
            case ["target_sources", _, *items]:
                library.sources += self._sources(items)
            case ["include_directories" | "target_include_directories", *items]:
                folders = (self._path(item) for item in items if "${" not in item)
                library.includes += [folder for folder in folders if any(self._files.listing(folder))]

    def _sources(self, items: list[str]) -> Iterator[str]:
        return (item if "${" in item else self._path(item) for item in items if item.endswith((*_SOURCES, "}")))

    def _expand(self, word: str) -> str:
        return _VARIABLE.sub(lambda found: ";".join(self._values.get(found[1], [found[0]])), word)

    def _path(self, item: str) -> str:
        return posixpath.normpath(posixpath.join("/", self._library.folder, item.replace("\0", ""))).lstrip("/")


def _flags(call: str, words: list[str]) -> list[str]:
    if call in _DEFINITION_CALLS:
        names = (word for word in words[call.startswith("target") :] if word not in ("PRIVATE", "PUBLIC"))
        return [f"-D{name.removeprefix('-D')}" for name in names]
    return words if call in _FLAG_CALLS else []
