"""Declare the repository's Python package and its op tests."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from cmake_gen.pytorch.package import loader_packages
from cmake_gen.run_sh.importer.cmake_lists import from_root
from cmake_gen.run_sh.targets import AscendPackage, AscendTests, library_for
from toolkit import cmake_calls, plural

if TYPE_CHECKING:
    from toolkit import Scaffold, Workspace

_TEST_FOLDERS = ("bench", "test", "tests")


def add_package_and_tests(workspace: Workspace, scaffold: Scaffold, chips: list[str], adapters: Sequence[str]) -> None:
    declared = [package.address for package in workspace.targets.of_type(AscendPackage)]
    packages = declared or list(_add_package(workspace, scaffold, chips, adapters))
    for folder in _TEST_FOLDERS:
        files = workspace.files.glob(AscendTests.sources, folder)
        if files and not any(map(workspace.targets.owners, files)):
            scaffold.add_target(folder, "ascend_tests", **({"dependencies": packages} if packages else {}))
            scaffold.notes.append(f"{folder}/ has {plural(len(files), 'test file')}; `tk test -n` shows their ops")


def adapter_includes(workspace: Workspace) -> list[str]:
    """The repository's own folders among the include paths in CMakeLists.txt."""
    words = (word for words in _calls(workspace, "target_include_directories") for word in words)
    own = (word for word in words if re.fullmatch(r"\$\{\w*SOURCE_DIR\}(/(?!\.\.)[^$]*)?", word))
    return list(dict.fromkeys(map(from_root, own)))


def _add_package(workspace: Workspace, scaffold: Scaffold, chips: list[str], adapters: Sequence[str]) -> Iterator[str]:
    words = (word for words in _calls(workspace) for word in words)
    libraries = list(dict.fromkeys(word for word in words if re.fullmatch(r"\w+_py_(a\d)+", word)))
    chips = [chip for chip in chips if library_for(chip, libraries)]
    installs = (" ".join(words) for words in _calls(workspace, "install"))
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


def _calls(workspace: Workspace, name: str = "") -> Iterator[tuple[str, ...]]:
    """The arguments of the calls in CMakeLists.txt; with a `name`, only of those."""
    if workspace.files.exists("CMakeLists.txt"):
        calls = cmake_calls(workspace.files.read_text("CMakeLists.txt", errors="replace"))
        yield from (call.arguments for call in calls if name in ("", call.name))
