"""Pants' `__defaults__`: the field values that a BUILD file hands down."""

from __future__ import annotations

from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from toolkit.workspace.parameters import Fields, Group


class _OfType(NamedTuple):
    common: Fields
    """From `all=`, which may name fields that the type lacks."""
    own: Fields


@dataclass(frozen=True)
class Defaults:
    _by_alias: Mapping[str, _OfType] = field(default_factory=dict)
    _common: Fields = field(default_factory=dict)
    """For the types that no table named."""

    def of(self, alias: str, known: Container[str]) -> Fields:
        """For a type that has the fields `known`."""
        common, own = self._of(alias)
        return {**_narrowed(common, known), **own} if common else own

    def changed(self, tables: Mapping[str, Fields], common: Fields | None, *, extend: bool) -> Defaults:
        """After `__defaults__(tables, all=common, extend=extend)`. A type that it names starts afresh, or extends."""
        base = self
        if common is not None:
            kept = self if extend else Defaults()
            overwritten = {
                alias: _OfType({**old.common, **common}, {k: v for k, v in old.own.items() if k not in common})
                for alias, old in kept._by_alias.items()
            }
            base = Defaults(overwritten, {**kept._common, **common})
        by_alias = dict(base._by_alias)
        for alias, fields in tables.items():
            old = base._of(alias) if extend or common is not None else _OfType({}, {})
            by_alias[alias] = _OfType(old.common, {**old.own, **fields})
        return replace(base, _by_alias=by_alias)

    def _of(self, alias: str) -> _OfType:
        return self._by_alias.get(alias) or _OfType(self._common, {})


def _narrowed(fields: Fields, known: Container[str]) -> Fields:
    groups = {k: replace(v, fields=_narrowed(v.fields, known)) for k, v in fields.items() if isinstance(v, Group)}
    return {**{name: value for name, value in fields.items() if name in known}, **groups}
