"""The base of all target types."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

from toolkit.errors import TkError


@dataclass(frozen=True, kw_only=True)
class Target:
    """Subclass it as a frozen, keyword-only dataclass with an `alias`; its fields are the BUILD fields.

    Fields take the types that `Config.add_settings` lists. If there is one named `chips`, it holds names
    from the chip table, and the target is built once for each. Raise TkError in `__post_init__` to refuse
    a value; the core adds the file and line.
    """

    alias: ClassVar[str]
    optional_for_other_chips: ClassVar[bool] = False
    """Whether a dependent may be built for a chip that this target lacks. It then does without this target."""

    name: str
    sources: tuple[str, ...] = ()
    dependencies: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    description: str = ""
    folder: str = field(default="", metadata={"internal": True})
    """Of the BUILD file, from the workspace root."""
    location: str = field(default="", compare=False, metadata={"internal": True})
    """Such as `ops/add/BUILD:3`."""

    @cached_property
    def address(self) -> str:
        return f"{self.folder or '//'}:{self.name}"

    @property
    def type_name(self) -> str:
        return self.alias

    @property
    def built_by_default(self) -> bool:
        """If false, it is built only when it is named or needed."""
        return True

    def error(self, message: str) -> TkError:
        """An error that says where this target is declared."""
        return TkError(f"{self.location}: {self.address}: {message}")


@dataclass(frozen=True, kw_only=True)
class ForeignTarget(Target):
    """A type that no plugin defines, such as one of Pants' own. Only its files and dependencies count."""

    foreign_alias: str = field(metadata={"internal": True})
    fields: Mapping[str, object] = field(default_factory=dict, compare=False, metadata={"internal": True})
    """As the BUILD file gave them, unchecked."""

    @property
    def type_name(self) -> str:
        return self.foreign_alias


def chips_of(target: Target) -> tuple[str, ...]:
    return getattr(target, "chips", ())
