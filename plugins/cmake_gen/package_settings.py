"""The settings of package builds."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from toolkit import TkError

CUSTOM = "custom"
"""The kind of package that every repository makes: one vendor with the chosen ops."""

_SET_BY_TK = {
    "--ops": "name the ops on tk's command line",
    "--soc": "use --chip",
    "--vendor_name": "set `vendor` in [tk.plugins.cmake_gen.package]",
    "--experimental": "name ops such as experimental/swish, or experimental::",
}


@dataclass(frozen=True)
class PackageKind:
    """What `--package NAME` builds. A repository's kind lists these."""

    arguments: tuple[str, ...] = ()
    built_in: bool = False
    """It holds every op of the main tree and replaces CANN's own, so it has no vendor."""
    each_op: bool = False
    """Each op gets a package of its own, and a vendor of its name."""
    also_reads: tuple[str, ...] = ()
    """For a built-in package: the folders that only it is made from, so that a change there reaches no op."""
    makes: str = "*.run"
    """The glob of the package in build_out/."""

    def __post_init__(self) -> None:
        check_arguments(self.arguments)
        if self.built_in and self.each_op:
            raise TkError("a built_in package holds every op, so it cannot be each_op too; take one of them out")
        if not re.fullmatch(r"\*[\w.-]*\.\w+", self.makes):
            raise TkError(f"makes is {self.makes!r}; write the end of the package's file name, such as '*.tar.gz'")


@dataclass(frozen=True)
class PackageSettings:
    """`[tk.plugins.cmake_gen.package]`; docs/packages.md explains each key."""

    enabled: bool = True
    vendor: str = "custom"
    installs_as: str = ""
    arguments: tuple[str, ...] = ()
    kinds: Mapping[str, PackageKind] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_vendor(self.vendor)
        check_vendor(self.installs_as or self.vendor)
        check_arguments(self.arguments)
        for name in self.kinds:
            if not re.fullmatch(r"[a-z][a-z0-9_-]*", name) or name in ("packages", "custom_opp"):
                raise TkError(f"a kind of package cannot be named {name!r}, as that names its folder; rename it")


def check_arguments(arguments: Iterable[str]) -> None:
    for word in arguments:
        if fix := _SET_BY_TK.get(word.partition("=")[0]):
            raise TkError(f"the arguments of build.sh hold {word!r}, which tk passes itself; {fix}")


def check_vendor(name: str) -> None:
    if not re.fullmatch(r"\w[\w.-]*", name, re.ASCII):
        raise TkError(f"the vendor name {name!r} must be made of ASCII letters, digits, '_', '-' and '.'")
