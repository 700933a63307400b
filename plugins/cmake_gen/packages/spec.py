"""One package as a value: how to call its build.sh, what that reads, and what it must make."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from toolkit import Chip, Pool

BUILD_OUT = "build_out"
RUN_FILE = "*.run"
INSTALLED = "install_manifest.txt"
"""CMake's list of the files that it has installed."""


class PackageInputs(NamedTuple):
    """What a package's key holds. tk observes all else that its build reads."""

    inputs: Sequence[str]
    digests: Mapping[str, str] = {}
    """Of whole folders, by name."""
    held: tuple[str, ...] = ()
    """The paths of those folders."""
    filled: tuple[str, ...] = ()
    """The folders that the build fills."""
    changes: Callable[[], list[str]] = list
    """After the build: which of the held folders have changed, and which sources are new."""


@dataclass(frozen=True, kw_only=True)
class PackageSpec:
    name: str
    labels: Mapping[str, str]
    chip: Chip
    soc: str
    """What the script calls the chip."""

    folder: str
    """That of the script, from the workspace root."""
    script: str
    arguments: Sequence[str] = ()
    takes_jobs: bool = False
    """Whether the script has `-jN`."""
    env: Mapping[str, str] = field(default_factory=dict)
    presets: Mapping[str, str] = field(default_factory=dict)
    """For a msopgen project, which is built in a sandbox: the values to set in its CMakePresets.json."""
    sources: PackageInputs
    pool: Pool

    makes: str = RUN_FILE
    """The glob of the package in build_out/; or INSTALLED, for a library."""
    vendor: str = ""
    """The vendor that the package must install. Built-in packages and libraries have none."""
    kernels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The ops that should have a kernel in that vendor, each with its types."""
    may_lack_some: bool = False
    """A whole build leaves out ops by rules that only its CMake knows."""

    dest: str
    vendors: str
    """The folder in which its vendor is staged."""
    install: str = ""
    """The command that installs it, if tk has one."""
