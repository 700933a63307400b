"""Find installed plugins.

`importlib.metadata` takes longer than the rest of start-up, and pluggy's loader silently drops a second
entry point of one name; so this reads the `entry_points.txt` files itself.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from typing import NamedTuple

GROUP = "tk"


class EntryPoint(NamedTuple):
    name: str
    value: str
    package: str
    version: str


def installed_entry_points() -> list[EntryPoint]:
    """Those of the group `tk`, by name. As with imports, the first copy of a package on the path wins."""
    found: list[EntryPoint] = []
    seen: set[str] = set()
    for folder in sys.path:
        for metadata in _metadata_folders(folder or "."):
            package, _, version = metadata.rpartition(".")[0].partition("-")
            package = normal_name(package)
            if package not in seen:
                seen.add(package)
                listing = os.path.join(folder, metadata, "entry_points.txt")
                found += [EntryPoint(name, value, package, version) for name, value in _group(listing)]
    return sorted(found)


def normal_name(name: str) -> str:
    """As pip compares the names of packages."""
    return name.strip().lower().replace("_", "-").replace(".", "-")


def _metadata_folders(folder: str) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if name.endswith((".dist-info", ".egg-info")))
    except OSError:
        return []


def _group(listing: str) -> Iterator[tuple[str, str]]:
    try:
        with open(listing, encoding="utf-8", errors="replace") as stream:
            lines = [line.strip() for line in stream]
    except OSError:
        return
    section = ""
    for line in lines:
        if line.startswith("["):
            section = line.strip("[] ")
        elif section == GROUP and "=" in line and not line.startswith("#"):
            name, _, value = line.partition("=")
            yield name.strip(), value.partition("[")[0].strip()
