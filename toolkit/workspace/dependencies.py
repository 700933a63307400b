"""How a BUILD file names what a target depends on."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping

from toolkit.workspace.files import join

# Pants keeps these apart from `dependencies`, but a change behind one affects the target all the same.
_OTHER_FIELDS = (
    *("runtime_package_dependencies", "execution_dependencies", "runnable_dependencies", "output_dependencies"),
    *("files", "files_targets", "packages", "inputs", "content", "complete_platforms", "post_renderers", "runnable"),
)


def split_dependency(folder: str, spec: str) -> tuple[str, str]:
    """The folder or file that `spec` names when written in `folder`, from the root; and the name, if it has one."""
    path, _, name = spec.lstrip("!").partition("#")[0].partition(":")
    if path == "" or path.startswith(("./", "../")):
        path = posixpath.normpath(join(folder, path) or ".")
    return "" if path == "." else path.strip("/"), name


def further_dependencies(fields: Mapping[str, object]) -> Iterator[str]:
    """Those that a target of Pants names outside `dependencies`. What one of its files needs, the target needs."""
    overrides = fields.get("overrides")
    tables = [table for table in overrides.values() if isinstance(table, dict)] if isinstance(overrides, dict) else []
    values = [table.get(name) for table in (fields, *tables) for name in _OTHER_FIELDS]
    for value in (*(table.get("dependencies") for table in tables), *values):
        specs = value if isinstance(value, (list, tuple, set)) else [value]
        yield from sorted(spec for spec in specs if isinstance(spec, str) and spec and not spec.startswith("!"))
