"""One run of a build.sh, as a value: how to call it, and what it must make."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

RUN_FILE = "*.run"
INSTALLED = "install_manifest.txt"
"""CMake's list of the files that it has installed."""


@dataclass(frozen=True, kw_only=True)
class Spec:
    """All of it is in the action's key."""

    folder: str
    """That of build.sh, from the workspace root."""
    script: str
    arguments: Sequence[str] = ()
    soc: str
    makes: str = RUN_FILE
    """The glob of the package in build_out/; or INSTALLED, for a library."""
    vendor: str = ""
    """The vendor that the package must install, which tk then stages. Built-in packages and libraries have none."""
    presets: Mapping[str, str] = field(default_factory=dict)
    """For a msopgen project: the values to set in CMakePresets.json."""


class Sources(NamedTuple):
    """All that a package is built from."""

    inputs: Sequence[str]
    places: Mapping[str, str]
    """By name, the absolute paths of further files and folders."""
    digests: Mapping[str, str]
    """Of those, for the key."""
    changes: Callable[[], list[str]]
    """After the build: what has changed, of all that the host does not watch."""


class Expected(NamedTuple):
    """The ops that should have a kernel in the vendor."""

    types: Mapping[str, Sequence[str]]
    """By op."""
    each: bool = True
    """If false, some may lack one: upstream's whole build leaves out ops by rules that only its CMake knows."""
