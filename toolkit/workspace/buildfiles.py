"""Find the BUILD files of a workspace and turn their declarations into targets."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from toolkit.errors import TkError, nearest
from toolkit.locations import CONFIG_FILE
from toolkit.logs import log
from toolkit.workspace import globs
from toolkit.workspace.dialect import Declaration, Defaults, Dialect, Fields, expand_parameters
from toolkit.workspace.files import join
from toolkit.workspace.pants_types import DEFAULT_SOURCES, PANTS_TYPES
from toolkit.workspace.records import field_types, make_record
from toolkit.workspace.settings import pants_list
from toolkit.workspace.targets import ForeignTarget, Target

if TYPE_CHECKING:
    from toolkit.workspace.workspace import Workspace

_OTHER_TOOLS_SUFFIXES = (".bazel", ".gn", ".md", ".txt", ".orig", ".rej", ".bak")
_MARKS_OF_GENERATED_TREES = frozenset({CONFIG_FILE, "CMakeCache.txt", "pyvenv.cfg"})
_VALID_NAME = re.compile(r"[^/\\:@#!?=\x00-\x1f]+").fullmatch


def load_targets(workspace: Workspace) -> dict[str, Target]:
    """Every target by address: folders in order, and within a file as written."""
    preludes = workspace.files.glob(pants_list(workspace.document, "build_file_prelude_globs"))
    dialect = Dialect(workspace.files, workspace.getenv, preludes)
    maker = _TargetMaker(workspace)
    targets: dict[str, Target] = {}
    defaults_in: dict[str, Defaults] = {}
    for folder, names in _build_files(workspace):
        defaults = defaults_in.get(folder.rpartition("/")[0], {})
        declarations: list[Declaration] = []
        for name in names:
            declared, defaults = dialect.evaluate(join(folder, name), defaults)
            declarations += declared
        defaults_in[folder] = defaults
        for declaration in declarations:
            for target in maker.make(declaration, folder, defaults):
                first = targets.setdefault(target.address, target)
                if first is not target:
                    raise target.error(f"this name is already taken at {first.location}; give one a new `name`")
    return targets


def _build_files(workspace: Workspace) -> Iterator[tuple[str, list[str]]]:
    files = workspace.files
    patterns = [globs.matcher(p) for p in pants_list(workspace.document, "build_patterns", ("BUILD", "BUILD.*"))]
    gitignore = files.read_text(".gitignore", errors="replace").splitlines() if files.exists(".gitignore") else []
    skipped = globs.Ignore([*gitignore, *pants_list(workspace.document, "build_ignore")])
    pending = [""]
    while pending:
        folder = pending.pop()
        listing = files.listing(folder)
        if folder and not _MARKS_OF_GENERATED_TREES.isdisjoint(listing.files):
            continue
        names = sorted({name for accepts in patterns for name in filter(accepts, listing.files)})
        yield folder, [name for name in names if not name.endswith(_OTHER_TOOLS_SUFFIXES)]
        below = (join(folder, name) for name in reversed(listing.folders))
        pending += [path for path in below if not skipped(f"{path}/")]


class _TargetMaker:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._types = workspace.target_types
        self._foreign = {*PANTS_TYPES, *workspace.host_settings.foreign_targets}

    def make(self, declaration: Declaration, folder: str, defaults: Defaults) -> list[Target]:
        plugins = self._workspace.plugins
        try:
            with plugins.blame(plugins.owner(self._types.get(declaration.alias)), "in its target type"):
                return list(self._make(declaration, folder, defaults))
        except TkError as error:
            raise TkError(f"{declaration.location}: {declaration.alias}(): {error}") from None

    def _make(self, declaration: Declaration, folder: str, defaults: Defaults) -> Iterator[Target]:
        alias, kind = declaration.alias, self._types.get(declaration.alias)
        if kind is None:
            self._admit_foreign(declaration)
        if declaration.positional:
            if kind is None:
                return  # Not a target: `__dependencies_rules__` and the like.
            raise TkError('arguments need their field\'s name, as in name="add"')
        fields = declaration.fields
        if defaults:
            known = field_types(kind or ForeignTarget)
            common = {name: value for name, value in defaults.get("*", {}).items() if name in known}
            fields = {**common, **defaults.get(alias, {}), **fields}
        fields = {key: value for key, value in fields.items() if value is not None}
        name = fields.pop("name", folder.rpartition("/")[2])
        if not (isinstance(name, str) and _VALID_NAME(name) and name not in (".", "..")):
            problem = f"{name!r} cannot be a name" if name else "a target in the root folder needs a name"
            raise TkError(f"{problem}; give it one without any of / \\ : @ # ! ? =")
        for suffix, values in expand_parameters(fields):
            place = {"name": name + suffix, "folder": folder, "location": declaration.location}
            if kind is None:
                yield make_record(
                    ForeignTarget, _passed_through(alias, values), foreign_alias=alias, fields=values, **place
                )
            else:
                yield _checked(make_record(kind, self._with_chip_names(values), "field", **place))

    def _with_chip_names(self, fields: Fields) -> Fields:
        chips = fields.get("chips")
        if not isinstance(chips, (list, tuple, set)) or not all(isinstance(chip, str) for chip in chips):
            return fields
        names = (self._workspace.chips.get(chip).name for chip in (sorted(chips) if isinstance(chips, set) else chips))
        return {**fields, "chips": list(dict.fromkeys(names))}

    def _admit_foreign(self, declaration: Declaration) -> None:
        alias = declaration.alias
        if alias in self._foreign or alias.startswith("__"):
            return
        allow = f"if it is a target type of Pants, add it to [tk] foreign_targets in {CONFIG_FILE}"
        if close := nearest(alias, self._types, cutoff=0.8):
            raise TkError(f"unknown target type; did you mean {close}()? Or, {allow}")
        log.warning(
            f"{declaration.location}: no enabled plugin defines {alias}(), so tk neither builds nor tests it; {allow}"
        )
        self._foreign.add(alias)


def _passed_through(alias: str, fields: Fields) -> Fields:
    kept: Fields = {name: fields[name] for name in ("sources", "dependencies", "tags") if name in fields}
    if isinstance(fields.get("source"), str):
        kept["sources"] = [fields["source"]]
    overrides, own = fields.get("overrides"), kept.get("dependencies", ())
    if isinstance(overrides, dict) and isinstance(own, (list, tuple)):  # What one file needs, the target needs.
        lists = [table.get("dependencies") for table in overrides.values() if isinstance(table, dict)]
        extra = [spec for specs in lists if isinstance(specs, (list, tuple)) for spec in specs]
        kept["dependencies"] = [*own, *(spec for spec in extra if not str(spec).startswith("!"))]
    return {"sources": DEFAULT_SOURCES.get(alias, ()), **kept}


def _checked(target: Target) -> Target:
    for pattern in target.sources:
        if pattern.lstrip("!").startswith("/") or ".." in pattern.lstrip("!").split("/"):
            raise TkError(
                f"the source {pattern!r} is outside the BUILD file's folder; "
                "declare files() where it lives and add that to `dependencies`"
            )
    return target
