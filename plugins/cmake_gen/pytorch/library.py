"""Compile and link one of the adapter's shared libraries, with the flags of the repositories' CMakeLists.txt."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from typing import TYPE_CHECKING

from cmake_gen.pytorch.adapter import Adapters
from cmake_gen.pytorch.compiling import OBJECT, Compiler
from cmake_gen.pytorch.installed import Torch
from cmake_gen.run_sh.project import Project
from cmake_gen.run_sh.targets import AscendAdapter, AscendPackage
from toolkit import Action, TkError

if TYPE_CHECKING:
    from toolkit import Build, Chip, Workspace

_DEFAULT_DRIVER = "/usr/local/Ascend/driver"


def link_name(package: AscendPackage, chip: str) -> str:
    return f"{package.address} link {package.library(chip)}"


def plan_library(build: Build, package: AscendPackage, chip: Chip) -> Iterator[Action]:
    """The last action writes `<library>.so`. It is the same for every chip that the library serves."""
    workspace, library = build.workspace, package.library(chip.name)
    compiler, torch, adapters = workspace.shared(Compiler), workspace.shared(Torch), workspace.shared(Adapters)
    served = {name for name in package.chips if package.library(name) == library}
    below = (target for target in workspace.targets.closure([package]) if isinstance(target, AscendAdapter))
    sources = adapters.sources(a for a in below if not a.chips or not served.isdisjoint(a.chips))
    if not sources:
        raise package.error(f"no ascend_adapter among its dependencies has sources for {chip.name}; add one")

    driver, labels = workspace.shared(_driver_command), {"target": package.address, "library": library}
    defines = (
        f"-D{re.sub(r'[^A-Za-z0-9]', '_', library)}_EXPORTS",
        f"-D_GLIBCXX_USE_CXX11_ABI={torch.cxx11_abi}",
        f"-DNPU_CHIP_A5={int(chip.build_ver == 'c310')}",
        "-DNDEBUG",
    )
    dest, needs = f"{workspace.dist_dir}/adapter/{library}", []
    for source, adapter in sources.items():
        own = (f"-I{folder}" for folder in adapters.include_folders(adapter))
        flags = (*own, *_system_includes(workspace), *defines, *adapter.flags, "-O3", "-fPIC")
        command = (*driver, *flags, *_standard(workspace, (*driver, *flags)))
        name = f"{package.address} compile {source} ({library})"
        yield compiler.compile(build, name, labels, command, source, f"{dest}/objects/{source}")
        needs.append((name, f"objects/{source}"))

    objects = (f"{folder}/{OBJECT}" for _, folder in needs)
    linker = (*driver, "-shared", *_words(workspace, "LDFLAGS"), f"-Wl,-soname,{library}.so", "-o", f"{library}.so")
    yield compiler.action(
        Action(
            name=link_name(package, chip.name),
            labels={**labels, "kind": "link"},
            argv=(*linker, *objects, *_libraries(workspace)),
            needs=tuple(needs),
            outputs=(f"{library}.so",),
            dest=f"{dest}/lib",
            toolchain={"torch": torch.versions},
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
