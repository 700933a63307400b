"""Find the BUILD files of a workspace and turn their declarations into targets."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from toolkit.errors import TkError, located, nearest
from toolkit.locations import CONFIG_FILE
from toolkit.logs import log
from toolkit.workspace import globs
from toolkit.workspace.chips import ChipTable
from toolkit.workspace.dialect import Declaration, Defaults, Dialect, Fields, expand_parameters
from toolkit.workspace.files import WorkspaceFiles, join
from toolkit.workspace.pants_types import DEFAULT_SOURCES, PANTS_TYPES
from toolkit.workspace.plugins.manager import Plugins
from toolkit.workspace.reads import Reads
from toolkit.workspace.records import field_types, make_record
from toolkit.workspace.settings import pants_list
from toolkit.workspace.targets import ForeignTarget, Target

SEARCH, DECLARATIONS = "BUILD search", "BUILD files"
"""The readers of the folders in which BUILD files are sought, and of those files."""

_OTHER_TOOLS_SUFFIXES = (".bazel", ".gn", ".md", ".txt", ".orig", ".rej", ".bak")
_MARKS_OF_GENERATED_TREES = frozenset({CONFIG_FILE, "CMakeCache.txt", "pyvenv.cfg"})
_VALID_NAME = re.compile(r"[^/\\:@#!?=\x00-\x1f]+").fullmatch


class Package(NamedTuple):
    """A folder's BUILD files, evaluated."""

    folder: str
    names: list[str]
    inherited: Defaults
    defaults: Defaults
    targets: list[Target]


class BuildFiles:
    def __init__(
        self,
        files: WorkspaceFiles,
        reads: Reads,
        document: Mapping[str, Any],
        getenv: Callable[[str], str | None],
        maker: TargetMaker,
    ) -> None:
        self._files = files
        self._reads = reads
        self._document = document
        self._getenv = getenv
        self._maker = maker
        self._patterns = list(map(globs.matcher, pants_list(document, "build_patterns", ("BUILD", "BUILD.*"))))

    def load(self) -> list[Package]:
        """Folders in order, and within a file the targets as written."""
        packages = []
        defaults_in: dict[str, Defaults] = {}
        for folder, names in self._search():
            defaults_in[folder] = defaults_in.get(folder.rpartition("/")[0], {})
            if names:
                packages.append(self.evaluate(folder, names, defaults_in[folder]))
                defaults_in[folder] = packages[-1].defaults
        return packages

    def evaluate(self, folder: str, names: list[str], inherited: Defaults) -> Package:
        dialect, defaults = self._dialect, inherited
        declarations: list[Declaration] = []
        with self._reads.by(DECLARATIONS):
            for name in names:
                declared, defaults = dialect.evaluate(join(folder, name), defaults)
                declarations += declared
        targets: dict[str, Target] = {}
        for declaration in declarations:
            for target in self._maker.make(declaration, folder, defaults):
                if (first := targets.setdefault(target.address, target)) is not target:
                    raise target.error(f"this name is already taken at {first.location}; give one a new `name`")
        return Package(folder, names, inherited, defaults, list(targets.values()))

    def steers_search(self, name: str) -> bool:
        """Whether an entry of this name, by coming or going, could change which BUILD files count."""
        return name.endswith("/") or name in _MARKS_OF_GENERATED_TREES or self._is_build_file(name)

    @cached_property
    def _dialect(self) -> Dialect:
        preludes = self._files.glob(pants_list(self._document, "build_file_prelude_globs"))
        return Dialect(self._files, self._getenv, preludes)

    def _is_build_file(self, name: str) -> bool:
        return any(accepts(name) for accepts in self._patterns) and not name.endswith(_OTHER_TOOLS_SUFFIXES)

    def _search(self) -> list[tuple[str, list[str]]]:
        files = self._files
        gitignore = files.read_text(".gitignore", errors="replace").splitlines() if files.exists(".gitignore") else []
        skipped = globs.Ignore([*gitignore, *pants_list(self._document, "build_ignore")])
        found, pending = [], [""]
        with self._reads.by(SEARCH):
            while pending:
                folder = pending.pop()
                listing = files.listing(folder)
                if folder and not _MARKS_OF_GENERATED_TREES.isdisjoint(listing.files):
                    continue
                found.append((folder, list(filter(self._is_build_file, listing.files))))
                below = (join(folder, name) for name in reversed(listing.folders))
                pending += [path for path in below if not skipped(f"{path}/")]
        return found


class TargetMaker:
    def __init__(
        self, types: Mapping[str, type[Target]], foreign: Sequence[str], chips: ChipTable, plugins: Plugins
    ) -> None:
        self._types = types
        self._foreign = {*PANTS_TYPES, *foreign}
        self._chips = chips
        self._plugins = plugins

    def make(self, declaration: Declaration, folder: str, defaults: Defaults) -> list[Target]:
        owner = self._plugins.owner(self._types.get(declaration.alias))
        with (
            located(f"{declaration.location}: {declaration.alias}()"),
            self._plugins.blame(owner, "in its target type"),
        ):
            return list(self._make(declaration, folder, defaults))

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
        names = (self._chips.get(chip).name for chip in (sorted(chips) if isinstance(chips, set) else chips))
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
