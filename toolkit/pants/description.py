"""Describe a workspace in the terms that the Pants backend needs."""

from __future__ import annotations

import dataclasses
import inspect
import posixpath
import typing
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from toolkit.engine.action import is_inside
from toolkit.engine.digests import digest_bytes
from toolkit.locations import CONFIG_FILE
from toolkit.workspace.pants_types import DEFAULT_SOURCES, PANTS_TYPES, PYTHON_TEST_FIELDS
from toolkit.workspace.records import default_of, field_types, without_none
from toolkit.workspace.settings import Settings, pants_list
from toolkit.workspace.targets import Target

if TYPE_CHECKING:
    from toolkit.workspace.workspace import Workspace

_PYTHON_BACKEND = "pants.backend.python"
_PYTHON_FIELDS = {"python_sources": (), "python_test_utils": (), "python_tests": PYTHON_TEST_FIELDS}
_PYTHON_GLOBS = ("**/*.py", "**/pyproject.toml", "**/pytest.ini", "**/pytest.toml", "**/setup.cfg", "**/tox.ini")
_CONFIG_OWNER = "tk-config"
_PYTHON_OWNER = "tk-python"


def setting_kinds() -> dict[str, str]:
    """For each key of `[tk]`: bool, int, float, str, list or dict."""
    return {name: _kind(hint) for name, hint in field_types(Settings).items()}


def target_types(workspace: Workspace) -> dict[str, dict[str, Any]]:
    """The types that the backend must define: ours, less those that Pants has already."""
    theirs = {"files", *PANTS_TYPES}
    types = {alias: _describe(kind) for alias, kind in workspace.target_types.items() if alias not in theirs}
    if _PYTHON_BACKEND not in pants_list(workspace.document, "backend_packages"):
        for alias, fields in _PYTHON_FIELDS.items():
            types[alias] = {
                "help": f"Python files, which tk looks after while {_PYTHON_BACKEND} is not enabled.",
                "sources": DEFAULT_SOURCES[alias],
                "fields": dict.fromkeys(fields, f"As in {_PYTHON_BACKEND}."),
            }
    return types


def unnamed_inputs(workspace: Workspace) -> dict[str, Any]:
    """Made-up owners for the files that targets read beyond their `sources`, and which target reads which."""
    types = target_types(workspace)
    owners: dict[str, dict[str, Sequence[str]]] = {_CONFIG_OWNER: {"sources": _config_globs(workspace)}}
    read_by: dict[str, list[str]] = {}
    for target in workspace.targets:
        if target.type_name not in types:
            continue
        names = read_by[target.address] = [_CONFIG_OWNER]
        for globs in filter(None, workspace.targets.extra_globs(target)):
            names.append(_name_of(globs))
            owners[names[-1]] = {"sources": globs}
        if target.type_name == "python_tests":
            names.append(_PYTHON_OWNER)
    if any(_PYTHON_OWNER in names for names in read_by.values()):
        # Pants cannot follow imports without its Python backend, so any may matter. tk's cache sorts it out.
        libraries = [t.address for t in workspace.targets if t.type_name in ("python_sources", "python_test_utils")]
        owners[_PYTHON_OWNER] = {"sources": _PYTHON_GLOBS, "dependencies": libraries}
    return {"types": types, "owners": owners, "read_by": read_by}


def _config_globs(workspace: Workspace) -> list[str]:
    paths = map(posixpath.normpath, workspace.host_settings.local_plugins)
    plugins = [f"{path}/**/*" if (workspace.root / path).is_dir() else path for path in paths if is_inside(path)]
    return [CONFIG_FILE, *pants_list(workspace.document, "build_file_prelude_globs"), *plugins]


def _name_of(patterns: tuple[str, ...]) -> str:
    return f"tk-inputs-{digest_bytes(repr(patterns).encode())[:12]}"


def _describe(kind: type[Target]) -> dict[str, Any]:
    hints = field_types(kind)
    fields = {field.name: field for field in dataclasses.fields(kind)}
    own = {name: _field_help(fields[name], hint) for name, hint in hints.items() if name not in field_types(Target)}
    return {
        "help": inspect.cleandoc(kind.__doc__ or kind.alias),
        "sources": default_of(fields["sources"]) or (),
        "fields": own,
    }


def _field_help(field: dataclasses.Field[Any], hint: Any) -> str:
    required = field.default is field.default_factory is dataclasses.MISSING
    return f"In tk: {_kind(hint)}, " + ("required." if required else f"by default {default_of(field)!r}.")


def _kind(hint: Any) -> str:
    hint = without_none(hint)
    origin = typing.get_origin(hint)
    if origin is tuple:
        return "list"
    if origin in (dict, Mapping) or dataclasses.is_dataclass(hint):
        return "dict"
    return str(hint.__name__) if hint in (bool, int, float) else "str"
