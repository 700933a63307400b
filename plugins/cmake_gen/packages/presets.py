"""The CMakePresets.json of a msopgen project."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from toolkit import TkError, parse_json, read_text, write_text

FILE = "CMakePresets.json"
SOCS, VENDOR, CANN = "ASCEND_COMPUTE_UNIT", "vendor_name", "ASCEND_CANN_PACKAGE_PATH"


def values(text: str, source: str) -> dict[str, str]:
    """The cache variables of the preset that build.sh uses."""
    variables = _variables(parse_json(text, source), source).items()
    return {name: str((value.get("value") if isinstance(value, dict) else value) or "") for name, value in variables}


def edit(path: Path, changes: Mapping[str, str]) -> None:
    document = parse_json(read_text(path), FILE)
    variables = _variables(document, FILE)
    for name, value in changes.items():
        old = variables.get(name)
        variables[name] = {**(old if isinstance(old, dict) else {"type": "STRING"}), "value": value}
    write_text(path, json.dumps(document, indent=4))


def _variables(document: Any, source: str) -> dict[str, Any]:
    match document:
        case {"configurePresets": [*presets]} if presets and all(isinstance(preset, dict) for preset in presets):
            preset = next((preset for preset in presets if preset.get("name") == "default"), presets[0])
            if isinstance(variables := preset.get("cacheVariables"), dict):
                return variables
    raise TkError(f"{source}: expected configurePresets with cacheVariables, as msopgen writes them")
