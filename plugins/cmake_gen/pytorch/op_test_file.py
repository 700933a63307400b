"""What one file of an `ascend_tests` target reads, calls and loads."""

from __future__ import annotations

import posixpath
import re
from functools import cached_property
from typing import TYPE_CHECKING

from cmake_gen.pytorch.folder_libraries import FolderLibraries, FolderLibrary
from cmake_gen.pytorch.usage import Usage, Used
from cmake_gen.run_sh.project import Project
from cmake_gen.run_sh.targets import AscendOp, AscendPackage
from toolkit import format_list, matches_globs

if TYPE_CHECKING:
    from toolkit import Chip, PythonModules, Workspace


class OpTestFile:
    def __init__(self, workspace: Workspace, modules: PythonModules, path: str) -> None:
        self.path = path
        self._workspace = workspace
        self._project = workspace.shared(Project)
        self._modules = modules

    @cached_property
    def reads(self) -> list[str]:
        """The file, the modules that it imports, pytest's settings, and their data. Some may be deleted."""
        modules = self._modules
        data = modules.in_package(posixpath.dirname(self.path))
        for helper in (path for path in self._code[1:] if path.endswith(".py") and "/" in path):
            folder = posixpath.dirname(helper)
            named = {part for string in modules.source(helper).strings for part in string.split("/")}
            data += [path for path in modules.in_package(folder) if path[len(folder) + 1 :].split("/")[0] in named]
        data = [path for path in data if not path.endswith((".py", ".md", "/BUILD"))]
        built = [f"{package.directory}/" for package in self._workspace.targets.of_type(AscendPackage)]
        return list(dict.fromkeys([*self._code, *(path for path in data if not path.startswith(tuple(built)))]))

    @cached_property
    def used(self) -> Used:
        return self._workspace.shared(Usage).of(self.path, self._text)

    @property
    def ops(self) -> list[AscendOp]:
        """Those that it may use."""
        return self._project.ops if self.used.ops is None else self.used.ops

    @cached_property
    def libraries(self) -> list[FolderLibrary]:
        return self._workspace.shared(FolderLibraries).loaded_by(self._text)

    @property
    def lacks_library(self) -> bool:
        """Whether it names one that no CMake file makes."""
        return not {library.file for library in self.libraries}.issuperset(re.findall(r"\blib\w+\.so\b", self._text))

    def is_for(self, chip: Chip) -> bool:
        only = [name for glob, name in self._project.layout.test_chips if matches_globs(self.path, (glob,))]
        has_ops = bool(self.used.undeclared) or any(chip.name in op.chips for op in self.ops)
        return has_ops and chip.name in (only or [chip.name])

    def problem(self) -> str:
        """Why it could not run against the current sources; otherwise empty."""
        if folders := self.used.undeclared:
            return f"it uses {format_list(folders)}, which no BUILD file declares; run `tk init` to declare that"
        return next((library.problem for library in self.libraries if library.problem), "")

    @cached_property
    def _code(self) -> list[str]:
        return self._modules.closure([self.path, *self._modules.around(self.path)])

    @cached_property
    def _text(self) -> str:
        return "\n".join(self._modules.text(path) for path in self._code if path.endswith(".py"))
