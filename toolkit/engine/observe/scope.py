"""Which of the paths that a run touches count, and how they are named."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True, slots=True)
class Scope:
    """Paths are absolute, or from `checkout`. For an action, the engine fills in the first three fields."""

    checkout: str = ""
    """Paths in it are named from it, so that a second checkout can match the record."""
    env: Mapping[str, str] = field(default_factory=dict)
    """The command's variables. They say where CANN, Python and the search paths are."""
    declared: Collection[str] = frozenset()
    """Files that the key holds already."""
    own: tuple[str, ...] = ()
    """Folders that do not count, because the run fills them or the key holds them. Links in them are followed."""
    held: tuple[str, ...] = ()
    """As `own`, for the absolute folders of third-party code. No record shows them, so a build folder checks them."""
    growing: str = ""
    """A folder that others fill meanwhile. A new library there counts only if it may hide one that the run loaded."""
    roots: Mapping[str, str] = field(default_factory=dict)
    """Further folders that are not private, each under a name that is the same on every machine."""
    original: str = ""
    """The checkout of which `checkout` is a work copy, if it is one."""
    cmake: bool = True
    """If false, the checkout's CMake files do not count, nor what only CMake looks at there."""
    strict: bool = False
    """If true, no result is cached unless tk saw all that the run read. It is set for tests and unsandboxed actions."""
    every_listing: bool = True
    """If false, the names in a folder such as `/usr/lib` or `site-packages` do not count, so an install is no miss."""
