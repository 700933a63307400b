"""An op, whether a BUILD target declared it or a plugin discovered it."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class OpTest:
    """One layer of an op's unit tests. With no chips it is dormant: it exists, but runs nowhere."""

    layer: str
    directory: str
    chips: tuple[str, ...] = ()


@dataclass(frozen=True)
class Op:
    """An entry of the registry. Chips are names from the chip table; dependencies are ids of other ops."""

    name: str
    tree: str = ""
    """Empty for the main tree; otherwise one such as `experimental`."""
    directory: str | None = None
    """From the workspace root; None for an op whose sources are not in this repository."""
    chips: tuple[str, ...] = ()
    tests: tuple[OpTest, ...] = ()
    dependencies: tuple[str, ...] = ()
    address: str | None = None
    """The target that declares it, if one does."""

    @property
    def id(self) -> str:
        return f"{self.tree}/{self.name}" if self.tree else self.name
