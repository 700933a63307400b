"""How a BUILD file names what a target depends on."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping

from toolkit.workspace.files import join
from toolkit.workspace.parameters import expand_parameters
from toolkit.workspace.targets import ForeignTarget, Target

# Pants keeps these apart from `dependencies`, but a change behind one affects the target all the same.
_OTHER_FIELDS = (
    *("runtime_package_dependencies", "execution_dependencies", "runnable_dependencies", "output_dependencies"),
    *("files", "files_targets", "packages", "inputs", "content", "complete_platforms", "post_renderers", "runnable"),
)


def split_dependency(folder: str, spec: str) -> tuple[str, str]:
    """The folder or file that `spec` names when written in `folder`, from the root; and the name, if it has one."""
    path, _, name = re.sub(r"#[^@]*", "", spec.lstrip("!")).partition(":")
    if not name and (parameters := re.search(r"@\w+=[^/]*$", path)):
        path, name = path[: parameters.start()], parameters[0]
    if path == "" or path.startswith(("./", "../")):
        path = posixpath.normpath(join(folder, path) or ".")
    return "" if path == "." else path.strip("/"), name


def further_dependencies(fields: Mapping[str, object]) -> Iterator[str]:
    """Those that a target of Pants names outside `dependencies`. What one of its files needs, the target needs."""
    overrides = fields.get("overrides")
    written = [table for table in overrides.values() if isinstance(table, dict)] if isinstance(overrides, dict) else []
    tables = [variant for table in written for _, variant in expand_parameters(table)]
    values = [table.get(name) for table in (fields, *tables) for name in _OTHER_FIELDS]
    for value in (*(table.get("dependencies") for table in tables), *values):
        specs = value if isinstance(value, (list, tuple, set)) else [value]
        yield from sorted(spec for spec in specs if isinstance(spec, str) and spec and not spec.startswith("!"))


def answers_to(target: Target, name: str) -> bool:
    """Whether `name`, which may give only some parameters or none, means this target of its folder."""
    (own_base, _, own_parameters), (base, _, parameters) = target.name.partition("@"), name.partition("@")
    if own_base != base or parameters in ("", own_parameters):
        return own_base == base
    own = dict(pair.partition("=")[::2] for pair in own_parameters.split(","))
    given = dict(pair.partition("=")[::2] for pair in parameters.split(","))
    # Pants may vary a target of its own by fields that tk does not know.
    return all(own[key] == value if key in own else isinstance(target, ForeignTarget) for key, value in given.items())
