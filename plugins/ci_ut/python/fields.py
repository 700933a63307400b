"""The fields of Pants' Python targets, which the host passes on unchecked."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from toolkit import matches_globs

if TYPE_CHECKING:
    from toolkit import Target

_LARGEST = 10**9


def fields_of(target: Target, file: str | None = None) -> Mapping[str, Any]:
    """With a `file`, what `overrides` says of it is laid over the target's own."""
    fields: Mapping[str, Any] = getattr(target, "fields", {})
    overrides = fields.get("overrides", {}) if file else {}
    if not isinstance(overrides, dict) or not all(isinstance(table, dict) for table in overrides.values()):
        raise target.error(f"overrides must map files to their fields, not be {overrides!r:.200}")
    for names, table in overrides.items():
        globs = tuple(map(str, names if isinstance(names, tuple) else [names]))
        if matches_globs(posixpath.relpath(str(file), target.folder or "."), globs):
            fields = {**fields, **{name: value for name, value in table.items() if value is not None}}
    return fields


def number(target: Target, file: str, name: str) -> float | None:
    value = fields_of(target, file).get(name)
    if value is not None and not (type(value) in (int, float) and 0 <= value <= _LARGEST):
        raise target.error(f"{name} must be a number from 0 up, not {value!r}")
    return value


def strings(target: Target, file: str, name: str) -> Sequence[str]:
    value = fields_of(target, file).get(name, ())
    if not isinstance(value, (list, tuple, set)) or not all(isinstance(entry, str) for entry in value):
        raise target.error(f"{name} must be a list of strings, not {value!r}")
    return sorted(value) if isinstance(value, set) else value


def declared_files(target: Target) -> Iterator[str]:
    """The paths that its dependencies name, from the root."""
    return (_address(target, spec)[0] for spec in target.dependencies if not spec.startswith("!"))


def dropped_conftest(target: Target, file: str, path: str, owners: Sequence[Target]) -> bool:
    """Whether `path` is a conftest.py that a `!` dependency keeps from the test `file`."""
    if posixpath.basename(path) != "conftest.py":
        return False
    specs = fields_of(target, file).get("dependencies")
    written = (*target.dependencies, *(specs if isinstance(specs, (list, tuple)) else ()))
    excluded = [_address(target, spec) for spec in written if isinstance(spec, str) and spec.startswith("!")]
    named = {(owner.folder, owner.name.partition("@")[0]) for owner in owners}
    return any(place == path or (place, name or posixpath.basename(place)) in named for place, name in excluded)


def _address(target: Target, spec: str) -> tuple[str, str]:
    path, _, name = spec.lstrip("!").partition(":")
    path = posixpath.normpath(posixpath.join(target.folder, path)) if path[:2] in ("", "./", "..") else path
    return "" if path == "." else path.strip("/"), name
