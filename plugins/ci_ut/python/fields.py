"""The fields of Pants' Python targets, which the core passes on unchecked."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from toolkit import matches_globs

if TYPE_CHECKING:
    from toolkit import Target

_LARGEST = 10**9


def fields_of(target: Target, file: str | None = None) -> Mapping[str, Any]:
    """With a `file`, what `overrides` says of it is laid over the target's own."""
    fields: Mapping[str, Any] = getattr(target, "fields", {})
    for table in _overrides(target, file) if file else ():
        fields = {**fields, **{name: value for name, value in table.items() if value is not None}}
    return fields


def number(target: Target, file: str, name: str) -> float | None:
    value = fields_of(target, file).get(name)
    if value is not None and not (type(value) in (int, float) and 0 <= value <= _LARGEST):
        raise target.error(f"{name} must be a number from 0 up, not {value!r}")
    return value


def is_skipped(target: Target, file: str) -> bool:
    value = fields_of(target, file).get("skip_tests", False)
    if not isinstance(value, bool):
        raise target.error(f"skip_tests must be True or False, not {value!r}")
    return value


def env_entries(target: Target, file: str | None = None) -> tuple[str, ...]:
    fields = fields_of(target, file)
    if any("extra_env_vars" in getattr(group, "fields", ()) for group in fields.values()):
        raise target.error(f"tk cannot parametrize extra_env_vars in overrides; give {file} a target of its own")
    value = fields.get("extra_env_vars", ())
    if not isinstance(value, (list, tuple, set)) or not all(isinstance(entry, str) for entry in value):
        raise target.error(f"extra_env_vars must be a list of strings, not {value!r}")
    return tuple(sorted(value) if isinstance(value, set) else value)


def dependency_specs(target: Target, file: str | None = None) -> list[str]:
    """With a `file`, less those that `overrides` gives only to other files."""
    others = set(_specs_in(*_overrides(target))) if file else set()
    if others:
        others -= set(_specs_in(fields_of(target), *_overrides(target, file)))
    return [spec for spec in target.dependencies if not spec.startswith("!") and spec not in others]


def excluded_specs(target: Target, file: str) -> list[str]:
    return [spec for spec in _specs_in(fields_of(target), *_overrides(target, file)) if spec.startswith("!")]


def _overrides(target: Target, file: str | None = None) -> Iterator[Mapping[str, Any]]:
    """The tables of `overrides`; with a `file`, those that are for it."""
    overrides = fields_of(target).get("overrides", {})
    if not isinstance(overrides, dict) or not all(isinstance(table, dict) for table in overrides.values()):
        raise target.error(f"overrides must map files to their fields, not be {overrides!r:.200}")
    name = file and file.removeprefix(f"{target.folder}/")
    for names, table in overrides.items():
        if not name or matches_globs(name, tuple(map(str, names if isinstance(names, tuple) else [names]))):
            yield table


def _specs_in(*tables: Mapping[str, Any]) -> Iterator[str]:
    values = (table.get(name) for table in tables for name in ("dependencies", "runtime_package_dependencies"))
    lists = (value for value in values if isinstance(value, (list, tuple, set)))
    return (spec for specs in lists for spec in specs if isinstance(spec, str))
