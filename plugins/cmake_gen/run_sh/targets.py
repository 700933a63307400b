"""The target types: ops, the torch adapter, the Python package and its tests."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cmake_gen.run_sh.layout import ArgumentStyle
from toolkit import Op, Target, TkError

if TYPE_CHECKING:
    from toolkit import Workspace

is_plain_name = re.compile(r"\w[\w.+-]*").fullmatch
DOCUMENTS = ("**/*.md", "**/*.MD", "**/*.png", "**/*.jpg", "**/*.jpeg", "**/*.svg")


@dataclass(frozen=True, kw_only=True)
class AscendOp(Target):
    """An op that `<build_ver>/run.sh` or `run.sh`, below the BUILD file, builds for each chip."""

    alias = "ascend_op"

    sources: tuple[str, ...] = ("**/*", "!BUILD", *(f"!{glob}" for glob in DOCUMENTS))
    chips: tuple[str, ...]
    arguments: ArgumentStyle = "auto"
    vendor: str = ""
    project: str = ""
    check_kernel: bool = True
    shipped: bool = True
    env: tuple[str, ...] = ()
    timeout: float | None = None

    def __post_init__(self) -> None:
        if not self.chips:
            raise TkError('chips is empty; name some, as in chips=["A2", "A5"]')
        _check_timeout(self.timeout)
        for name in filter(None, (self.name, self.vendor, self.project)):
            if not is_plain_name(name):
                raise TkError(f"{name!r} goes into config.ini; use only letters, digits and `_.+-`")

    @property
    def built_by_default(self) -> bool:
        return self.shipped

    @property
    def vendor_name(self) -> str:
        """The folder that its installer makes under `vendors/`."""
        return self.vendor or self.name

    @property
    def project_name(self) -> str:
        """The folder in which `run.sh` generates and builds the project."""
        return self.project or self.name


@dataclass(frozen=True, kw_only=True)
class AscendAdapter(Target):
    """Sources of the torch adapter, in link order. An `ascend_package` or the generated CMake file compiles them."""

    alias = "ascend_adapter"
    optional_for_other_chips = True

    sources: tuple[str, ...] = ("**/*.cpp",)
    chips: tuple[str, ...] = ()
    includes: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for folder in self.includes:
            if folder.startswith("/") or ".." in folder.split("/"):
                raise TkError(f"includes: write {folder!r} as a path from the workspace root")


@dataclass(frozen=True, kw_only=True)
class AscendPackage(Target):
    """The Python package in the folder of this name, made whole with the adapter and every op of a chip."""

    alias = "ascend_package"

    chips: tuple[str, ...]
    libraries: tuple[str, ...]
    opp: str = "opp"

    def __post_init__(self) -> None:
        if not self.chips:
            raise TkError('chips is empty; name some, as in chips=["A2", "A5"]')
        for name in (self.name, self.opp, *self.libraries):
            if not is_plain_name(name):
                raise TkError(f"{name!r} names a file; use only letters, digits and `_.+-`")

    @property
    def directory(self) -> str:
        return posixpath.join(self.folder, self.name)

    @property
    def globs(self) -> tuple[str, ...]:
        """Its own files, from the root, without what a build in place leaves among them."""
        return (f"{self.directory}/**", f"!{self.directory}/*.so", f"!{self.directory}/{self.opp}", "!**/BUILD")

    def stage(self, chip: str) -> str:
        """The folder in which the package looks for the chip's `vendors/`."""
        return f"{self.directory}/{self.opp}/{chip}"

    def library(self, chip: str) -> str:
        if not (library := library_for(chip, self.libraries)):
            raise self.error(f"none of its libraries is for {chip}; add one whose name ends in _{chip.lower()}")
        return library


@dataclass(frozen=True, kw_only=True)
class AscendTests(Target):
    """pytest files that run on this machine's chip, each against the ops that it uses."""

    alias = "ascend_tests"

    sources: tuple[str, ...] = ("**/test_*.py", "**/*_test.py")
    args: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    timeout: float | None = None

    def __post_init__(self) -> None:
        _check_timeout(self.timeout)


def _check_timeout(timeout: float | None) -> None:
    if timeout is not None and not 0 < timeout < 1e9:
        raise TkError(f"timeout must be above 0, not {timeout}")


def library_for(chip: str, libraries: Sequence[str]) -> str | None:
    """The last part of a library's name says which chips it serves: `ops_py_a2a3`."""
    return next((name for name in libraries if chip.lower() in name.lower().rpartition("_")[2]), None)


def adapter_sources(workspace: Workspace, adapters: Iterable[AscendAdapter]) -> dict[str, AscendAdapter]:
    """In link order, each with the first adapter that lists it."""
    ordered: dict[str, AscendAdapter] = {}
    for adapter in adapters:
        own = set(workspace.targets.sources(adapter))
        for pattern in adapter.sources:
            for path in workspace.files.glob([pattern], adapter.folder):
                if path in own:
                    ordered.setdefault(path, adapter)
    return ordered


def has_ops(workspace: Workspace) -> bool:
    return bool(workspace.targets.of_type(AscendOp))


def declared_ops(workspace: Workspace) -> Iterator[Op]:
    graph = workspace.targets
    seen: dict[str, AscendOp] = {}
    for op in graph.of_type(AscendOp):
        if (first := seen.setdefault(op.name, op)) is not op:
            raise op.error(f"the op {op.name!r} is already declared at {first.location}; rename one")
        needs = tuple(other.name for other in graph.dependencies(op) if isinstance(other, AscendOp))
        yield Op(op.name, directory=op.folder, chips=op.chips, dependencies=needs, address=op.address)
