"""The plugin's settings."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from cmake_gen.package_settings import PackageSettings


@dataclass(frozen=True)
class OpBuildSettings:
    """`[tk.plugins.cmake_gen]`; docs/cmake_gen.md explains each key."""

    layout: Literal["auto", "recsdk", "fbgemm", "plain"] = "auto"
    shared: tuple[str, ...] = ()
    extract_script: str | None = None
    variants: tuple[str, ...] = ()
    order: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    serial: bool = False
    python: str = "python3"
    compile_commands: str = ""
    package: PackageSettings = field(default_factory=PackageSettings)
