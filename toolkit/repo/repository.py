"""An operator repository as one run sees it. Each part is read, or checked in the index, when it is first used."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from hashlib import sha256
from typing import TYPE_CHECKING, Any, TypeVar

from toolkit.engine.facts import code_digest, pack
from toolkit.errors import located
from toolkit.globs import matches_globs
from toolkit.repo import linking
from toolkit.repo.changes import Changes
from toolkit.repo.discovery import OpFolder, declared, directories_in, op_id, plain_ops_in, read_op, registered
from toolkit.repo.file_names import FileNames
from toolkit.repo.script import Script
from toolkit.repo.source_tree import SourceTree
from toolkit.repo.suspects import Suspects
from toolkit.sources import cmake

if TYPE_CHECKING:
    from toolkit import Chip, Workspace
    from toolkit.repo.kind import RepositoryKind
    from toolkit.repo.reach import Product, Reach
    from toolkit.sources.index import Index

T = TypeVar("T")

_CATEGORY_LISTS = ("OP_CATEGORY_LIST", "OPS_CATEGORY_LIST")
_USUAL_SOC = "ascend910b"


class Repository:
    """`workspace.repository`. Paths are from the workspace root."""

    def __init__(self, workspace: Workspace, folder: str, kind: RepositoryKind) -> None:
        self.workspace = workspace
        self.kind = kind
        self.folder = folder
        """The build tree: the folder of the build script."""
        self.prefix = f"{folder}/" if folder else ""
        self._exact_chip = cache(workspace.chips.find)
        self._op_above = cache(self._find_op_above)
        self._suspects: dict[tuple[str, ...], Suspects] = {}

    @cached_property
    def index(self) -> Index:
        """Checkouts of one repository share it through the cache folder."""
        name = sha256(repr((self.kind.name, self.folder, self._listed_categories)).encode()).hexdigest()[:12]
        self.workspace.index.share(self.workspace.cache_dir / "index" / name)
        return self.workspace.index

    @cached_property
    def script(self) -> Script:
        return Script(self)

    @cached_property
    def sources(self) -> SourceTree:
        return SourceTree(self.workspace.files, self.index, self.folder, self.kind)

    @cached_property
    def example_sources(self) -> SourceTree:
        return SourceTree(self.workspace.files, self.index, f"{self.prefix}examples", self.kind)

    @cached_property
    def file_names(self) -> FileNames:
        return FileNames(self.workspace.files, self.index, self.folder, self.kind)

    @cached_property
    def implementations(self) -> dict[str, list[str]]:
        """For each file that declares something, the sources that may define it. This reads every source."""
        links, found = linking.Links(self, Changes(())), dict[str, list[str]]()
        for source in filter(linking.is_linkable, self.file_names.paths):
            for path in links.declarers(source):
                found.setdefault(path, []).append(source)
        return found

    def unknown_removals(self, changed: Sequence[str]) -> Iterator[str]:
        """The changed sources that every API of their tree links, if git cannot say what they defined before."""
        changes = Changes.of(changed)
        lacks = cache(linking.Links(self, changes).lacks_definitions)
        paths = filter(self.is_always_compiled, changes)
        return (path for path in paths if changes.earlier_text(path) is None and lacks(self.tree_of(path)))

    def suspects(self, changes: Changes, paths: Sequence[str]) -> Suspects:
        """Every layer asks about the same paths, so the answer is kept."""
        if (key := (*paths,)) not in self._suspects:
            self._suspects = {key: Suspects(self, changes, paths)}
        return self._suspects[key]

    def reached(self, changed: Sequence[str], product: Product | None = None) -> Reach:
        """The ops whose `product`, by default their part of a package, the changed paths can alter."""
        from toolkit.repo.reach import reached

        return reached(self, changed, product or self._package)

    def package_inputs(self, ops: Sequence[OpFolder]) -> list[str]:
        """The files that a package of these ops, which are of one tree, is built from. Its record holds any others."""
        paths = [path for path in self.sources.paths if self.tree_of(path) in ("", ops[0].tree)]
        paths += self.example_sources.paths if any(op in self.examples for op in ops) else ()
        return paths

    def derived(self, name: str, key: object, compute: Callable[[Index], T]) -> T:
        """As `Index.derived`; `compute` may also depend on the ops and the chips."""
        return self.index.derived(name, self._key + repr(key), compute)

    @cached_property
    def categories(self) -> list[str]:
        """Those of the kind, else those of CMake's list, else the folders that hold ops."""
        return self._listed_categories or sorted({op.category for op in self.ops})

    @cached_property
    def ops(self) -> list[OpFolder]:
        """With the libraries. Tree by tree, category by category, then by name."""
        trees = ("", *self.kind.trees)
        if self._listed_categories:
            return self._ops_in("ops", [(tree, category) for tree in trees for category in self._listed_categories])
        found = self._ops_in("ops", [(tree, name) for tree in trees for name in self._possible_categories(tree)])
        found = [op for op in found if self.sources.is_source(f"{op.directory}/")]
        categories = {op.category for op in found if op.parts or self.kind.plain_ops}
        return [op for op in found if op.category in categories]

    @cached_property
    def examples(self) -> list[OpFolder]:
        """Such as the `add_example` of upstream's tutorials. The script builds one only if `--ops` names it."""
        return [op for op in self._ops_in("examples", [("", "examples")]) if op.types and op.id not in self.by_id]

    @cached_property
    def by_id(self) -> dict[str, OpFolder]:
        """The script cannot tell two folders of one name apart. An op comes before a library, and a tested op first."""

        def rank(op: OpFolder) -> tuple[bool, bool]:
            return self.index.is_folder(f"{op.directory}/tests/ut/op_kernel"), not op.is_library

        ops: dict[str, OpFolder] = {}
        for op in self.ops:
            ops[op.id] = max(ops[op.id], op, key=rank) if op.id in ops else op
        return ops

    def owner(self, path: str) -> OpFolder | None:
        return self._op_above(path.rpartition("/")[0])

    def is_always_compiled(self, path: str) -> bool:
        """Whether it is an API source that the script compiles whichever ops it is asked for."""
        op = self.owner(path) if self.kind.always_compiled else None
        return bool(op and matches_globs(path[len(op.directory) + 1 :], self.kind.always_compiled))

    def tree_of(self, path: str) -> str:
        """Empty for the main tree."""
        top, inside, _ = path.removeprefix(self.prefix).partition("/")
        return top if inside and top in self.kind.trees else ""

    @cached_property
    def declarations(self) -> dict[str, list[str]]:
        """For each op's directory, the names of the ops that it declares or calls. Some may name nothing."""

        def find(index: Index) -> dict[str, list[str]]:
            names = {op.directory: declared(index, op) for op in self.ops}
            if self.kind.plain_ops:
                defined_in = linking.definers(index, names)
                for directory, own in names.items():
                    others = linking.called(index, index.files_below(directory), defined_in)
                    own += (self._by_directory[other].name for other in others)
            return names

        return self.derived("needs", self.kind.plain_ops, find)

    def called_by(self, paths: Iterable[str]) -> list[OpFolder]:
        """With `plain_ops`: the ops whose code these files, such as a test's, may run. Empty if tk sees none."""
        ops = [self._by_directory[directory] for directory in linking.called(self.index, paths, self._definers)]
        return list(dict.fromkeys([*ops, *(chain[0] for op in ops for chain in self.needed_by(op))]))

    def meant(self, op: OpFolder, names: Iterable[str]) -> list[OpFolder]:
        """The other ops that `op` means by these names: in its own tree if they are there."""
        found = (self._by_name.get(op_id(op.tree, name)) or self._by_name.get(name, ()) for name in names)
        return [other for other in dict.fromkeys(each for ops in found for each in ops) if other.id != op.id]

    def dependencies(self, op: OpFolder, *, registrations: bool = True) -> list[OpFolder]:
        """The ops that it declares; with `registrations`, also those that register host code for its type."""
        names = self.declarations.get(op.directory, [])
        if registrations:
            names = [*names, *(other for name in op.types for other in self._registrars.get(op_id(op.tree, name), ()))]
        return self.meant(op, names)

    def needed_by(self, op: OpFolder, *, registrations: bool = False) -> Iterator[list[OpFolder]]:
        """For each of its dependencies, direct or not, the chain from that one to `op`."""
        chains = {op.directory: [op]}
        pending = [op]
        for current in pending:
            for other in self.dependencies(current, registrations=registrations):
                if other.directory not in chains:
                    chains[other.directory] = [other, *chains[current.directory]]
                    pending.append(other)
                    yield chains[other.directory]

    def chips_of(self, op: OpFolder) -> tuple[str, ...]:
        """Those that its definition supports."""
        if self.kind.plain_ops:
            return tuple(
                chip.name for chip in self.workspace.chips if chip.arch_dir in op.socs and self.script.soc(chip)
            )
        named = {chip.name for chip in map(self._exact_chip, op.socs) if chip}
        return tuple(chip.name for chip in self.workspace.chips if chip.name in named)

    def find_chip(self, soc: str) -> Chip | None:
        """As the scripts do, this falls back on the longest family name that `soc` contains."""
        within = (chip for chip in self.workspace.chips if chip.family and chip.family in soc.lower())
        return self._exact_chip(soc) or max(within, key=lambda chip: len(chip.family), default=None)

    @cached_property
    def default_chip(self) -> tuple[Chip, str]:
        """The one that the repository's own build would choose, and why."""
        variable = self.kind.chip_variable
        if variable and (soc := self.workspace.getenv(variable)):
            with located(f"${variable}"):
                return self.find_chip(soc) or self.workspace.chips.get(soc), f"as ${variable} is {soc}"
        soc = self.cmake_value(cmake.SOC_VARIABLE).split(";")[0] or _USUAL_SOC
        return self.workspace.chips.get(soc), f"the default of {self.kind.script}"

    def cmake_value(self, variable: str) -> str:
        """The first plain value that the top CMakeLists.txt gives a variable; empty if none."""
        commands = self.index.read(cmake.read_commands, f"{self.prefix}CMakeLists.txt")
        projects = [arguments[0] for name, arguments in commands if name == "project" and arguments]
        values = projects if variable == "PROJECT_NAME" else cmake.values_of(variable, commands)
        return next((value for value in values if value and "$" not in value), "")

    def _find_op_above(self, folder: str) -> OpFolder | None:
        return (self._by_directory.get(folder) or self.owner(folder)) if folder else None

    def _ops_in(self, name: str, places: Sequence[tuple[str, str]]) -> list[OpFolder]:
        def find(index: Index) -> list[tuple[Any, ...]]:
            ops: list[OpFolder] = []
            for tree, category in places:
                folder = self.prefix + op_id(tree, category)
                if self.kind.plain_ops:
                    ops += plain_ops_in(index, folder, tree, self.kind.libraries)
                else:
                    ops += (read_op(index, directory, tree, category) for directory in directories_in(index, folder))
            return list(map(tuple, ops))

        key = repr((self.prefix, places, self.kind.plain_ops, self.kind.libraries))
        return list(map(OpFolder._make, self.index.derived(name, key, find)))

    def _possible_categories(self, tree: str) -> list[str]:
        files, folder = self.workspace.files, f"{self.prefix}{tree}".rstrip("/")
        listing = files.listing(folder)
        links = (name for name in listing.files if os.path.isdir(os.path.join(files.root, folder, name)))
        names = {*listing.folders, *links}.difference(self.kind.not_categories, self.kind.trees)
        return sorted(name for name in names if self.sources.is_source(f"{self.prefix}{op_id(tree, name)}/"))

    @cached_property
    def _listed_categories(self) -> list[str]:
        files, path = self.workspace.files, self.prefix + self.kind.category_file
        if self.kind.categories or not (self.kind.category_file and files.exists(path)):
            return list(self.kind.categories)
        commands = cmake.read_commands.parse(files.read_text(path, errors="replace"))
        values = next(filter(None, (cmake.values_of(name, commands) for name in _CATEGORY_LISTS)), [])
        names = (name for item in cmake.list_items(values, commands) for name in item.split())
        return [name for name in names if "$" not in name and name not in self.kind.not_categories]

    @cached_property
    def _package(self) -> Product:
        from toolkit.repo.package import package_product

        return package_product(self)

    @cached_property
    def _key(self) -> str:
        ops, chips = list(map(tuple, self.ops)), repr(list(self.workspace.chips))
        return sha256(pack((code_digest(__file__), self.kind.trees, self.categories, ops, chips))).hexdigest()

    @cached_property
    def _by_directory(self) -> dict[str, OpFolder]:
        return {op.directory: op for op in self.ops}

    @cached_property
    def _by_name(self) -> dict[str, list[OpFolder]]:
        """A declaration names an op, or a folder that groups ops."""
        groups: dict[str, list[OpFolder]] = {}
        for op in self.ops:
            for group in op.directory.removeprefix(self.prefix + op_id(op.tree, op.category)).split("/")[1:-1]:
                groups.setdefault(op_id(op.tree, group), []).append(op)
        return groups | {name: [op] for name, op in self.by_id.items()}

    @cached_property
    def _definers(self) -> dict[str, list[str]]:
        return self.derived("functions", (), lambda index: linking.definers(index, self._by_directory))

    @cached_property
    def _registrars(self) -> dict[str, list[str]]:
        """By tree and op type, the names of the ops that register host code for it."""

        def find(index: Index) -> dict[str, list[str]]:
            found: dict[str, list[str]] = {}
            for op in self.ops:
                for name in registered(index, op):
                    found.setdefault(op_id(op.tree, name), []).append(op.name)
            return found

        return self.derived("registrations", (), find)
