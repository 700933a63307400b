"""What `tk init` proposes to write."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import reduce
from typing import Any, cast

from toolkit.locations import CONFIG_FILE, STATE_DIR


class Scaffold:
    """The argument of `tk_init`. Paths are from the workspace root."""

    def __init__(self) -> None:
        self._files: dict[str, str] = {}
        self._tables: dict[str, dict[str, object]] = {"tk": {}}
        self.notes: list[str] = []
        """Sentences for the user."""

    def add_file(self, path: str, text: str) -> None:
        """Propose a file. Several texts for one path are joined."""
        self._files[path] = f"{self._files[path]}\n{text}" if path in self._files else text

    def add_target(self, folder: str, alias: str, **fields: object) -> None:
        """Propose a target for the BUILD file of `folder`."""
        arguments = [f"{name}={_python(value, '    ')}" for name, value in fields.items()]
        call = f"{alias}({', '.join(arguments)})\n"
        if len(call) > 100:
            call = f"{alias}(\n" + "".join(f"    {argument},\n" for argument in arguments) + ")\n"
        self.add_file(f"{folder}/BUILD" if folder else "BUILD", call)

    def add_settings(self, table: str, **values: object) -> None:
        """Propose keys for a table of `pants.toml`, such as `tk.plugins.cmake_gen`."""
        self._tables.setdefault(table, {}).update(values)

    def files(self) -> dict[str, str]:
        return {CONFIG_FILE: _document(self._tables), ".gitignore": f"/dist/\n/{STATE_DIR}/\n", **self._files}

    def settings_missing_from(self, document: Mapping[str, Any]) -> str:
        """As TOML, the proposed keys that an existing `pants.toml` lacks."""
        missing = {}
        for table, values in self._tables.items():
            present = reduce(lambda outer, name: outer.get(name, {}), table.split("."), document)
            missing[table] = {key: value for key, value in values.items() if key not in present}
        return _document({table: values for table, values in missing.items() if values})


def _document(tables: Mapping[str, Mapping[str, object]]) -> str:
    import tomlkit

    return "\n".join(f"[{table}]\n{tomlkit.dumps(_inline(values))}" for table, values in tables.items())


def _inline(values: Mapping[str, object]) -> dict[str, object]:
    """A nested table would otherwise get a header that lacks the outer one's name."""
    import tomlkit

    tables = {key: tomlkit.inline_table() for key, value in values.items() if isinstance(value, Mapping)}
    for key, table in tables.items():
        table.update(cast("Mapping[str, object]", values[key]))
    return {**values, **tables}


def _python(value: object, indent: str) -> str:
    if isinstance(value, (list, tuple)):
        items = [_python(item, indent) for item in value]
        if sum(map(len, items)) <= 70:
            return f"[{', '.join(items)}]"
        return "[\n" + "".join(f"{indent}    {item},\n" for item in items) + f"{indent}]"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)
