"""Declare the repository's Python package and its op tests."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from cmake_gen.pytorch.op_test_file import OpTestFile
from cmake_gen.pytorch.package import loader_packages
from cmake_gen.run_sh.importer.scaffold import Imported, add_unlisted_ops, root_calls
from cmake_gen.run_sh.targets import AscendPackage, AscendTests, library_for
from toolkit import PythonModules, plural

if TYPE_CHECKING:
    from toolkit import Scaffold, Workspace

_TEST_FOLDERS = ("bench", "test", "tests")
_TENSORFLOW = "!**/tf/**"
"""RecSDK keeps scripts for TensorFlow there. They are no pytest files, whatever their names."""


def add_package_and_tests(workspace: Workspace, scaffold: Scaffold, imported: Imported) -> None:
    declared = [package.address for package in workspace.targets.of_type(AscendPackage)]
    packages = declared or list(_add_package(workspace, scaffold, imported.chips, imported.adapters))
    tests = []
    for folder in _TEST_FOLDERS:
        sources = (*AscendTests.sources, *([_TENSORFLOW] if workspace.files.glob([_TENSORFLOW[1:]], folder) else []))
        files = workspace.files.glob(sources, folder)
        own = [OpTestFile(workspace, workspace.shared(PythonModules), file) for file in files]
        tests += own
        if files and not any(map(workspace.targets.owners, files)):
            fields: dict[str, object] = {"sources": list(sources)} if sources != AscendTests.sources else {}
            # Tests that load libraries of their own need the package only if they import it.
            imports = any(
                package.partition(":")[2] + "/__init__.py" in test.reads for package in packages for test in own
            )
            if imports or (packages and not any(test.libraries for test in own)):
                fields["dependencies"] = packages
            scaffold.add_target(folder, "ascend_tests", **fields)
            scaffold.notes.append(f"{folder}/ has {plural(len(files), 'test file')}; `tk test -n` shows their ops")
    add_unlisted_ops(workspace, scaffold, imported, {folder for test in tests for folder in test.used.undeclared})


def _add_package(workspace: Workspace, scaffold: Scaffold, chips: list[str], adapters: Sequence[str]) -> Iterator[str]:
    words = (word for words in root_calls(workspace) for word in words)
    libraries = list(dict.fromkeys(word for word in words if re.fullmatch(r"\w+_py_(a\d)+", word)))
    chips = [chip for chip in chips if library_for(chip, libraries)]
    installs = (" ".join(words) for words in root_calls(workspace, "install"))
    stages = [match[1] for text in installs if (match := re.search(r"STAGE_ROOT.* DESTINATION (\w+)/\$", text))]
    for name in workspace.shared(loader_packages)[:1]:
        if not (adapters and chips):
            scaffold.notes.append(f"{name}/ was left out: CMakeLists.txt names no adapter such as {name}_py_a5")
            return
        opp = {"opp": stages[0]} if stages and stages[0] != AscendPackage.opp else {}
        # Not in its own folder, all of which CMake may put into the wheel.
        scaffold.add_target(
            "", "ascend_package", name=name, chips=chips, libraries=libraries, **opp, dependencies=adapters
        )
        yield f"//:{name}"
