"""What tk tells the process of a package's action, and what that answers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from cmake_gen.kernel_cache.tally import NO_KERNELS

PACKAGE = ".tk-package"
"""The output folder, which holds the `.run` file."""


@dataclass(frozen=True, kw_only=True)
class Spec:
    """All of it is in the action's key."""

    folder: str
    """That of build.sh, from the workspace root."""
    arguments: Sequence[str] = ()
    soc: str
    vendor: str
    """The folder that the package must install."""
    presets: Mapping[str, str] = field(default_factory=dict)
    """For a msopgen project: the values to set in CMakePresets.json."""
    above: Sequence[str] = ()
    """For a msopgen project: the files that it reads above the workspace root."""


@dataclass
class Outcome:
    kernels: dict[str, int] = field(default_factory=NO_KERNELS.copy)
    notes: list[str] = field(default_factory=list)
    read: list[str] = field(default_factory=list)
    """The files that kernels included in place, by absolute paths."""
    packaged: list[str] = field(default_factory=list)
    """The ops, and the op types, that have a binary in the package."""
    error: str = ""
    kernel_failed: bool = False
    """If so, the log ends with that kernel's own."""
