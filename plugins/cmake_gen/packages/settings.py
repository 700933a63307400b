"""The settings of package builds."""

from __future__ import annotations

import re
from dataclasses import dataclass

from toolkit import TkError

_SET_BY_TK = {
    "--ops": "name the ops on tk's command line",
    "--soc": "use --chip",
    "--vendor_name": "set `vendor`",
    "--experimental": "name ops such as experimental/swish, or experimental::",
}


@dataclass(frozen=True)
class PackageSettings:
    """`[tk.plugins.cmake_gen.package]`; docs/packages.md explains each key."""

    enabled: bool = True
    vendor: str = "custom"
    installs_as: str = ""
    arguments: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_vendor(self.vendor)
        check_vendor(self.installs_as or self.vendor)
        for word in self.arguments:
            if fix := _SET_BY_TK.get(word.partition("=")[0]):
                raise TkError(f"arguments holds {word!r}, which tk passes itself; {fix}")


def check_vendor(name: str) -> None:
    if not re.fullmatch(r"\w[\w.-]*", name, re.ASCII):
        raise TkError(f"the vendor name {name!r} must be made of ASCII letters, digits, '_', '-' and '.'")
