"""Put the Pants backend into a repository: `tk init --pants`."""

from __future__ import annotations

from collections.abc import MutableMapping
from importlib import resources
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from toolkit.errors import TkError
from toolkit.locations import CONFIG_FILE

BACKEND = "tk_pants"
BACKEND_FOLDER = f"pants-plugins/{BACKEND}"

PINNED_VERSION = "2.17.1"
WHY_PINNED = (
    "the last release on PyPI, and the only one on which tk's backend has run; it is written for later ones too"
)
_IGNORED = ("/.pants.d/", "/.pids/", f"/{BACKEND_FOLDER}/__pycache__/")


def backend_files() -> dict[str, str]:
    modules = (file for file in resources.files(BACKEND).iterdir() if file.name.endswith(".py"))
    return dict(sorted((f"{BACKEND_FOLDER}/{file.name}", file.read_text("utf-8")) for file in modules))


def with_backend(config: str) -> str:
    """The text of a `pants.toml` that loads the backend. All that it held stays as it was written."""
    document = tomlkit.parse(config)
    settings = document.setdefault("GLOBAL", {})
    if "pants_version" not in settings:
        settings["pants_version"] = PINNED_VERSION
        if not isinstance(settings, InlineTable):
            settings["pants_version"].comment(f"This is {WHY_PINNED}.")
        document.setdefault("anonymous-telemetry", {"enabled": False})
    _include(settings, "pythonpath", "%(buildroot)s/pants-plugins")
    _include(settings, "backend_packages", BACKEND)
    tailor = document.setdefault("tailor", {})
    if not isinstance(tailor, MutableMapping):
        raise TkError(f"{CONFIG_FILE}: tailor must be a table, written [tailor]")
    _include(tailor, "ignore_paths", f"{BACKEND_FOLDER}/**")
    return tomlkit.dumps(document)


def with_ignores(gitignore: str) -> str:
    """The text of a `.gitignore` that covers what Pants leaves behind."""
    lines = gitignore.splitlines()
    present = {line.strip("/ ") for line in lines}
    missing = [line for line in _IGNORED if line.strip("/") not in present]
    return "\n".join([*lines, *missing, ""]) if missing else gitignore


def _include(table: MutableMapping[str, Any], key: str, item: str) -> None:
    """Add to a list option of Pants, which may be written `key = [...]` or `key.add = [...]`."""
    items = table.setdefault(key, [])
    if isinstance(items, MutableMapping):
        items = items.setdefault("add", [])
    if not isinstance(items, list):
        raise TkError(f"{CONFIG_FILE}: {key} is {items!r}; write it as a list, so that {item!r} can be added")
    if item not in items:
        items.append(item)
