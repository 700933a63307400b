"""Turn the declarations in a workspace's BUILD files into targets."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from toolkit.errors import TkError, located, nearest
from toolkit.locations import CONFIG_FILE
from toolkit.logs import log
from toolkit.workspace.build_search import MARKS_OF_OTHER_TREES, BuildSearch, build_file_matcher
from toolkit.workspace.chips import ChipTable
from toolkit.workspace.defaults import Defaults
from toolkit.workspace.dependencies import further_dependencies
from toolkit.workspace.dialect import Declaration, Dialect
from toolkit.workspace.files import WorkspaceFiles, join
from toolkit.workspace.pants_types import DEFAULT_SOURCES, NEWEST_VERSION, PANTS_TYPES, PYTHON_TEST_FIELDS
from toolkit.workspace.parameters import Fields, expand_parameters
from toolkit.workspace.plugins.manager import Plugins
from toolkit.workspace.reads import Reads
from toolkit.workspace.records import default_of, field_types, make_record
from toolkit.workspace.settings import pants_list
from toolkit.workspace.targets import ForeignTarget, Target

SEARCH, DECLARATIONS = "BUILD search", "BUILD files"
"""The readers of the folders in which BUILD files are sought, and of those files."""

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
        self._is_build_file = build_file_matcher(document)

    @cached_property
    def found(self) -> list[tuple[str, list[str]]]:
        """Each folder that is searched, parents first, with the names of its BUILD files."""
        search = BuildSearch(self._files, self._reads, self._document)
        with self._reads.by(SEARCH):
            return list(search)

    def load(self) -> list[Package]:
        """Folders in order, and within a file the targets as written."""
        packages = []
        defaults_in: dict[str, Defaults] = {"": Defaults()}
        for folder, names in self.found:
            defaults_in[folder] = defaults_in[folder.rpartition("/")[0]]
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

    def searched(self, path: str) -> list[str]:
        """What the search now finds in a folder that it listed, or in git's index."""
        if path.endswith("/"):
            return self._files.names("" if path == "./" else path[:-1])
        return BuildSearch(self._files, self._reads, self._document).tracked or []

    def steers_search(self, name: str) -> bool:
        """Whether an entry of this name, by coming or going, could change which BUILD files count."""
        return name.endswith("/") or name in MARKS_OF_OTHER_TREES or self._is_build_file(name.rpartition("/")[2])

    @cached_property
    def _dialect(self) -> Dialect:
        preludes = self._files.glob(pants_list(self._document, "build_file_prelude_globs"))
        version = str(self._document.get("GLOBAL", {}).get("pants_version", NEWEST_VERSION))
        return Dialect(self._files, self._getenv, preludes, pants_version=version, type_defaults=self._maker.defaults)


class TargetMaker:
    def __init__(
        self, types: Mapping[str, type[Target]], foreign: Sequence[str], chips: ChipTable, plugins: Plugins
    ) -> None:
        self._types = types
        self._foreign = {*PANTS_TYPES, *foreign}
        self._chips = chips
        self._plugins = plugins
        self._defaults: dict[str, Fields] = {}

    def make(self, declaration: Declaration, folder: str, defaults: Defaults) -> list[Target]:
        owner = self._plugins.owner(self._types.get(declaration.alias))
        with (
            located(f"{declaration.location}: {declaration.alias}()"),
            self._plugins.blame(owner, "in its target type"),
        ):
            return list(self._make(declaration, folder, defaults))

    def defaults(self, alias: str) -> Fields | None:
        """The fields of a target type that tk honours, with their defaults; None if there is no such type."""
        kind = self._types.get(alias)
        if kind is None and alias not in self._foreign:
            return None
        if alias not in self._defaults:
            record = kind or ForeignTarget
            fields = {f.name: default_of(f) for f in dataclasses.fields(record) if f.name in field_types(record)}
            if kind is None:
                fields["sources"] = DEFAULT_SOURCES.get(alias, ())
            if alias in ("python_tests", "python_test"):
                fields |= dict.fromkeys((*PYTHON_TEST_FIELDS, "runtime_package_dependencies"))
            self._defaults[alias] = fields
        return self._defaults[alias]

    def _make(self, declaration: Declaration, folder: str, defaults: Defaults) -> Iterator[Target]:
        alias, kind = declaration.alias, self._types.get(declaration.alias)
        if kind is None:
            self._admit_foreign(declaration)
        if declaration.positional:
            if kind is None:
                return  # Not a target: `__dependencies_rules__` and the like.
            raise TkError('arguments need their field\'s name, as in name="add"')
        fields = {**defaults.of(alias, self.defaults(alias) or ()), **declaration.fields}
        name = folder.rpartition("/")[2] if (given := fields.pop("name", None)) is None else given
        if not (isinstance(name, str) and _VALID_NAME(name) and name not in (".", "..")):
            problem = f"{name!r} cannot be a name" if name else "a target in the root folder needs a name"
            raise TkError(f"{problem}; give it one without any of / \\ : @ # ! ? =")
        for suffix, variant in expand_parameters(fields):
            values = {key: value for key, value in variant.items() if value is not None}
            if alias == "files" and isinstance(values.get("overrides"), dict):  # It is a type of Pants too.
                values = {**values, **_with_further_dependencies(values)}
                del values["overrides"]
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
    kept: Fields = {name: fields[name] for name in ("sources", "tags") if name in fields}
    if isinstance(fields.get("source"), str):
        kept["sources"] = [fields["source"]]
    return {"sources": DEFAULT_SOURCES.get(alias, ()), **kept, **_with_further_dependencies(fields)}


def _with_further_dependencies(fields: Fields) -> Fields:
    own = fields.get("dependencies", ())
    if isinstance(own, (list, tuple, set)):  # If not, the check of the field says so.
        own = [*(sorted(own, key=str) if isinstance(own, set) else own), *further_dependencies(fields)]
    return {"dependencies": own}


def _checked(target: Target) -> Target:
    for pattern in target.sources:
        if pattern.lstrip("!").startswith("/") or ".." in pattern.lstrip("!").split("/"):
            raise TkError(
                f"the source {pattern!r} is outside the BUILD file's folder; "
                "declare files() where it lives and add that to `dependencies`"
            )
    return target
