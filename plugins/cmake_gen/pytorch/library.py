"""Compile and link one of the adapter's shared libraries, with the flags of the repositories' CMakeLists.txt."""

from __future__ import annotations

import hashlib
import os
import posixpath
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from cmake_gen.pytorch.adapter import Adapters
from cmake_gen.pytorch.compiling import OBJECT, AdapterCompiler
from cmake_gen.pytorch.installed import Torch
from cmake_gen.run_sh.project import Project
from cmake_gen.run_sh.targets import AscendAdapter, AscendPackage, adapter_sources
from toolkit import Action, TkError

if TYPE_CHECKING:
    from cmake_gen.pytorch.folder_libraries import FolderLibrary
    from toolkit import Build, Chip, TestRequest, Workspace

_DEFAULT_DRIVER = "/usr/local/Ascend/driver"


def link_name(package: AscendPackage, chip: str) -> str:
    return f"{package.address} link {package.library(chip)}"


def plan_library(build: Build, package: AscendPackage, chip: Chip) -> Iterator[Action]:
    """The last action writes `<library>.so`. It is the same for every chip that the library serves."""
    workspace, library = build.workspace, package.library(chip.name)
    compiler, adapters = workspace.shared(AdapterCompiler), workspace.shared(Adapters)
    served = {name for name in package.chips if package.library(name) == library}
    below = (target for target in workspace.targets.closure([package]) if isinstance(target, AscendAdapter))
    sources = adapter_sources(workspace, (a for a in below if not a.chips or not served.isdisjoint(a.chips)))
    if not sources:
        raise package.error(f"no ascend_adapter among its dependencies has sources for {chip.name}; add one")

    labels, dest = {"target": package.address, "library": library}, f"{workspace.dist_dir}/adapter/{library}"
    exports, objects = f"-D{re.sub(r'[^A-Za-z0-9]', '_', library)}_EXPORTS", {}
    for source, adapter in sources.items():
        command = _command(workspace, chip, adapters.include_folders(adapter), (exports, *adapter.flags))
        objects[source] = name = f"{package.address} compile {source} ({library})"
        yield compiler.compile(build.jobs, name, labels, command, source, f"{dest}/objects/{source}")
    yield _link(workspace, link_name(package, chip.name), labels, f"{library}.so", objects, f"{dest}/lib")


def plan_folder_library(request: TestRequest, library: FolderLibrary, chip: Chip) -> Iterator[Action]:
    """The last action writes it. Libraries that compile a source in the same way share the action for that."""
    workspace, objects = request.workspace, {}
    command = _command(workspace, chip, library.includes, library.flags)
    way = hashlib.sha256(repr((library.includes, library.flags)).encode()).hexdigest()[:6]
    for source in library.sources:
        objects[source] = name = f"compile {source} ({chip.name}, {way})"
        labels = {"target": posixpath.dirname(source), "chip": chip.name}
        yield workspace.shared(AdapterCompiler).compile(request.options.jobs, name, labels, command, source, None)
    labels = {"target": library.place, "chip": chip.name}
    yield _link(workspace, f"link {library.place} ({chip.name})", labels, library.file, objects, None)


def _command(workspace: Workspace, chip: Chip, includes: Sequence[str], flags: Sequence[str]) -> tuple[str, ...]:
    defines = (
        f"-D_GLIBCXX_USE_CXX11_ABI={workspace.shared(Torch).cxx11_abi}",
        f"-DNPU_CHIP_A5={int(chip.build_ver == 'c310')}",
        "-DNDEBUG",
    )
    folders = (*(f"-I{folder}" for folder in includes), *_system_includes(workspace))
    command = (*workspace.shared(_driver_command), *folders, *defines, *flags, "-O3", "-fPIC")
    return (*command, *_standard(workspace, command))


def _link(
    workspace: Workspace, name: str, labels: Mapping[str, str], file: str, objects: Mapping[str, str], dest: str | None
) -> Action:
    """`objects` has the name of the action that compiles each source."""
    needs = tuple((action, f"objects/{source}") for source, action in objects.items())
    linker = (*workspace.shared(_driver_command), "-shared", *_words(workspace, "LDFLAGS"), f"-Wl,-soname,{file}")
    return workspace.shared(AdapterCompiler).action(
        Action(
            name=name,
            labels={**labels, "kind": "link"},
            argv=(*linker, "-o", file, *(f"{folder}/{OBJECT}" for _, folder in needs), *_libraries(workspace)),
            needs=needs,
            outputs=(file,),
            dest=dest,
            toolchain={"torch": workspace.shared(Torch).versions},
        )
    )


def _driver_command(workspace: Workspace) -> tuple[str, ...]:
    """The compiler and the user's flags, as CMake finds them."""
    name, *words = _words(workspace, "CXX") or ["c++"]
    if not (program := shutil.which(name, path=workspace.getenv("PATH"))):
        raise TkError(f"the adapter needs a C++ compiler, but {name} is not on PATH; install it, or set CXX")
    workspace.toolchain.which(name)  # So that the plan depends on which one PATH gives.
    return (os.path.abspath(program), *words, *_words(workspace, "CXXFLAGS"))


def _words(workspace: Workspace, variable: str) -> list[str]:
    value = workspace.getenv(variable) or ""
    try:
        return shlex.split(value)
    except ValueError as error:
        raise TkError(f"{variable} is {value!r}: {error}") from None


def _standard(workspace: Workspace, command: tuple[str, ...]) -> tuple[str, ...]:
    """C++17 at least. As in CMake, there is no flag if the compiler's default will do."""
    return () if any(word.startswith("-std=") for word in command) or workspace.shared(_has_17) else ("-std=gnu++17",)


def _has_17(workspace: Workspace) -> bool:
    argv = [*workspace.shared(_driver_command), "-x", "c++", "-dM", "-E", os.devnull]
    match = re.search(rb"__cplusplus (\d+)", subprocess.run(argv, capture_output=True, check=False).stdout)
    return bool(match and int(match[1]) >= 201703)


def _driver_home(workspace: Workspace) -> str:
    return workspace.getenv("ASCEND_DRIVER_PATH") or _DEFAULT_DRIVER


def _system_includes(workspace: Workspace) -> Iterator[str]:
    python, layout = workspace.shared(Torch).python, workspace.shared(Project).layout
    torch, npu = (f"{python.modules[name]}/include" for name in ("torch", "torch_npu"))
    yield from (f"-I{npu}", f"-I{npu}/third_party/acl/inc", f"-I{torch}")
    yield from (f"-I{torch}/{folder}" for folder in ("torch/csrc/api/include", *layout.torch_includes))
    if home := workspace.getenv("ASCEND_HOME_PATH") or workspace.toolchain.cann().home:
        yield f"-I{home}/{os.uname().machine}-linux/include"
    yield f"-I{_driver_home(workspace)}/kernel/libc_sec/include"
    yield f"-isystem{python.include}"


def _libraries(workspace: Workspace) -> Iterator[str]:
    """libpython is not among them: the process that loads the adapter has it."""
    torch, npu = (f"{workspace.shared(Torch).python.modules[name]}/lib" for name in ("torch", "torch_npu"))
    for folder in (torch, npu):
        yield from (f"-L{folder}", "-Xlinker", "-rpath", "-Xlinker", folder)
    yield from ("-lc10", "-ltorch", "-ltorch_cpu", "-ltorch_npu")
    for folder, name in ((torch, "torch_python"), (f"{_driver_home(workspace)}/lib64/common", "c_sec")):
        if workspace.files.exists(f"{folder}/lib{name}.so"):
            yield from (f"-L{folder}", f"-l{name}")
