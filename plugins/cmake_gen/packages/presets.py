"""The CMakePresets.json of a msopgen project."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from toolkit import TkError, parse_json, read_text, write_text

FILE = "CMakePresets.json"
SOCS, VENDOR, CANN = "ASCEND_COMPUTE_UNIT", "vendor_name", "ASCEND_CANN_PACKAGE_PATH"
BINARY, LIBRARY = "ENABLE_BINARY_PACKAGE", "ASCEND_PACK_SHARED_LIBRARY"

Preset = dict[str, Any]


def values(path: str, read: Callable[[str], str]) -> dict[str, str]:
    """The cache variables of the preset that build.sh uses, with those that it inherits."""
    files, presets = [path], list[Preset]()
    for file in files:
        document: Any = parse_json(read(file), file)
        presets += _presets(document, file, required=file == path)
        named = (posixpath.join(posixpath.dirname(file), name) for name in _names(document, "include", file))
        files += [other for other in map(posixpath.normpath, named) if other not in files]
    by_name, variables = {str(preset.get("name")): preset for preset in presets}, dict[str, Any]()
    pending, seen = [_used(presets)], list[Preset]()
    while pending:  # Depth first: a preset's own value wins, and then that of its first parent.
        if (preset := pending.pop()) not in seen:
            seen.append(preset)
            variables = preset.get("cacheVariables", {}) | variables
            for name in reversed(_names(preset, "inherits", path)):
                if name not in by_name:
                    raise TkError(f"{path}: a preset inherits {name!r}, but no preset has that name")
                pending.append(by_name[name])
    if not variables:
        raise _not_presets(path)
    given = {name: value.get("value") if isinstance(value, dict) else value for name, value in variables.items()}
    return {name: str(value) for name, value in given.items() if value is not None}


def edit(path: Path, changes: Mapping[str, str]) -> None:
    document = parse_json(read_text(path), FILE)
    presets = _presets(document, FILE, required=True)
    for preset in presets:
        variables = preset.setdefault("cacheVariables", {})
        # With a CMake older than 3.19, build.sh reads the variables of all presets.
        for name in (name for name in changes if name in variables or preset is _used(presets)):
            old = variables.get(name)
            variables[name] = {**(old if isinstance(old, dict) else {"type": "STRING"}), "value": changes[name]}
    write_text(path, json.dumps(document, indent=4))


def _used(presets: list[Preset]) -> Preset:
    return min(presets, key=lambda preset: (preset.get("name") != "default", bool(preset.get("hidden"))))


def _presets(document: Any, file: str, *, required: bool) -> list[Preset]:
    presets = document.get("configurePresets", []) if isinstance(document, dict) else None
    if not isinstance(presets, list) or (required and not presets):
        raise _not_presets(file)
    if not all(isinstance(preset, dict) and isinstance(preset.get("cacheVariables", {}), dict) for preset in presets):
        raise _not_presets(file)
    return presets


def _names(table: Preset, key: str, file: str) -> list[str]:
    value = table.get(key, [])
    names = value if isinstance(value, list) else [value]
    if not all(isinstance(name, str) and "\0" not in name for name in names):
        raise TkError(f"{file}: {key} is {value!r:.80}; expected a name, or a list of names")
    return names


def _not_presets(file: str) -> TkError:
    return TkError(f"{file}: expected configurePresets with cacheVariables, as msopgen writes them")
