"""A Pants target type for each of tk's. Pants checks the names of fields, and tk their values."""

from __future__ import annotations

from typing import Any

from pants.engine.addresses import Address
from pants.engine.target import COMMON_TARGET_FIELDS, Dependencies, Field, MultipleSourcesField, Target
from pants.util.frozendict import FrozenDict

from tk_pants.client import SCHEMA


class TkDependenciesField(Dependencies):
    """Every target of tk has this field, and no other target does."""


class TkField(Field):
    default = None

    @classmethod
    def compute_value(cls, raw_value: Any, address: Address) -> Any:
        return frozen(super().compute_value(raw_value, address))


def frozen(value: Any) -> Any:
    """Pants' engine takes only what can be hashed."""
    if isinstance(value, dict):
        return FrozenDict({key: frozen(item) for key, item in value.items()})
    if isinstance(value, (set, frozenset)):
        value = sorted(value, key=str)
    return tuple(map(frozen, value)) if isinstance(value, (list, tuple)) else value


def _subclass(base: type, name: str, **attributes: object) -> Any:
    return type(name, (base,), {"__module__": __name__, **attributes})


def _target_type(alias: str, described: dict[str, Any]) -> Any:
    sources = _subclass(
        MultipleSourcesField,
        f"{alias}_sources",
        default=tuple(described["sources"]) or None,
        help="Globs of the files that it owns, in or below the BUILD file's folder.",
    )
    fields = [
        _subclass(TkField, f"{alias}_{name}", alias=name, help=text) for name, text in described["fields"].items()
    ]
    core_fields = (*COMMON_TARGET_FIELDS, TkDependenciesField, sources, *fields)
    return _subclass(Target, alias, alias=alias, help=described["help"], core_fields=core_fields)


TARGET_TYPES = [_target_type(alias, described) for alias, described in SCHEMA["types"].items()]
