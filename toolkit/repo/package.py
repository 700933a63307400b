"""What the build compiles into a package: each op's sources, and the code that all ops share."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache, partial
from posixpath import basename, dirname, join, normpath
from typing import TYPE_CHECKING

from toolkit.engine.facts import FileReader
from toolkit.locations import CONFIG_FILE
from toolkit.repo.discovery import OpFolder, build_files, op_folder_of, read_registrations
from toolkit.repo.include_graph import Program
from toolkit.repo.reach import Chain, Product
from toolkit.sources.cmake import Command, read_commands
from toolkit.sources.cpp import CPP_SUFFIXES, SOURCE_SUFFIXES, is_header

if TYPE_CHECKING:
    from toolkit.repo.changes import Changes
    from toolkit.repo.repository import Repository
    from toolkit.sources.index import Index

_FORCED = re.compile(r"-include[\s=]*([^\s;\"]+)")
_STRUCT = re.compile(r"REGISTER_TILING_DATA_CLASS\s*\(\s*(\w+?)(?:_\d+)?\b")
_READS, _OWN = r"GET_TILING_DATA\s*\(", "REGISTER_(?:TILING_DEFAULT|TILING_FOR_TILINGKEY|NONE_TILING)"
"""In a kernel: it reads the registered struct; it names its struct itself."""
_UPWARDS = re.compile(r"(?:\$\{(\w+)\}/|^|-I)(\.\./[\w./-]*)")


def package_product(repository: Repository) -> Product:
    sources, index = repository.sources, repository.index
    own: dict[OpFolder, list[str]] = {op: [] for op in repository.ops if not op.is_library}
    common: dict[str, list[str]] = defaultdict(list)
    shared_cmake: dict[str, list[Command]] = {}
    for path in sources.paths:
        name, op = basename(path), repository.owner(f"{path}/")
        is_link = "." not in name and index.is_folder(path)  # A link to a folder is listed as a file.
        roots = [file for file in (index.files_below(path) if is_link else [path]) if file.endswith(CPP_SUFFIXES)]
        if op and not op.is_library:
            own[op] += roots
        elif compiled := [file for file in roots if file.endswith(SOURCE_SUFFIXES)]:
            common[repository.tree_of(path)] += compiled
        elif name.endswith(("CMakeLists.txt", ".cmake")):
            shared_cmake[path] = index.read(read_commands, path)
    own_cmake = {op: build_files(index, op.directory) for op in own}
    cmake_files = [(dirname(path), commands) for path, commands in shared_cmake.items()]
    # In a file that another includes, the current folder is that of the includer.
    cmake_files += [(repository.folder, commands) for path, commands in shared_cmake.items() if path.endswith(".cmake")]
    for op, files in own_cmake.items():
        cmake_files += zip((op.directory, f"{op.directory}/op_host"), files, strict=True)
    outside = tuple(f"{place}/" for place in _outside(repository, cmake_files))
    forced = _forced_includes(shared_cmake.values())

    def program(tree: str, roots: list[str], forced_names: Collection[str] = (), *, links: bool = False) -> Program:
        named = (path for name in sorted(forced_names) for path in repository.file_names.named(name))
        files = (*roots, *filter(sources.is_source, named))
        # An op's API calls that of other ops without declaring them.
        only_in = "" if repository.kind.plain_ops else "op_api"
        return Program(tree, tuple((file, "") for file in files), links=links, guesses=True, links_only_in=only_in)

    def is_source(path: str) -> bool:
        return sources.is_source(path.removesuffix("*"))

    def is_shared(path: str) -> bool:
        is_foreign = sources.is_third_party(path) or f"{path}/".startswith(outside)
        return is_foreign or path == CONFIG_FILE or (is_source(path) and not is_header(path))

    return Product(
        {op: program(op.tree, own[op], _forced_includes(own_cmake[op]), links=True) for op in own},
        is_own=lambda op, path: not op.is_library and is_source(path),
        is_shared=is_shared,
        needs=lambda op: repository.needed_by(op, registrations=True),
        common=[program("", common.pop("", []), forced), *(program(tree, common[tree]) for tree in common)],
        former_needs=partial(_formerly_registered, repository),
        must_be_included=lambda path: (
            is_header(path) and is_source(path) and not repository.owner(path) and op_folder_of(path) is None
        ),
    )


def _formerly_registered(repository: Repository, changes: Changes) -> Iterator[tuple[str, Chain]]:
    """The ops for whose type a changed file has registered host code. If git cannot tell, those that now lack some."""
    lacking = cache(lambda tree: list(_without_struct(repository, tree)))
    for path in changes:
        if "/op_host/" in path and "/op_api/" not in path and "/tests/" not in path and path.endswith(CPP_SUFFIXES):
            text, tree, owner = changes.earlier_text(path), repository.tree_of(path), repository.owner(path)
            if text is None:
                yield from (
                    (op.id, [path, f"may have registered the tiling struct of {op.id}"]) for op in lacking(tree)
                )
            elif types := set(read_registrations.parse(text)).difference(owner.types if owner else ()):
                users = (op for op in repository.ops if op.tree == tree and not types.isdisjoint(op.types))
                yield from ((op.id, [path, f"registered for {op.id}"]) for op in users)


def _without_struct(repository: Repository, tree: str) -> Iterator[OpFolder]:
    """The ops whose kernel reads its tiling data through a struct that nothing registers."""

    def find(index: Index) -> list[str]:
        uses: dict[str, set[str]] = defaultdict(set)
        for op in repository.ops:
            for path in (
                path for part in ("op_host", "op_kernel") for path in index.files_below(f"{op.directory}/{part}")
            ):
                uses[op.directory].update(index.read(_read_tiling, path) if path.endswith(CPP_SUFFIXES) else ())
        known = {(op.tree, name) for op in repository.ops for name in uses[op.directory]}
        readers = (op for op in repository.ops if op.types and uses[op.directory] & {_READS, _OWN} == {_READS})
        return [op.directory for op in readers if known.isdisjoint((op.tree, name) for name in op.types)]

    directories = repository.derived("tiling structs", (), find)
    return (op for op in repository.ops if op.tree == tree and op.directory in directories)


@FileReader
def _read_tiling(text: str) -> list[str]:
    """The op types whose struct it registers, with `_READS` and `_OWN` if it has those."""
    return sorted({*_STRUCT.findall(text), *(mark for mark in (_READS, _OWN) if re.search(mark, text))})


def _outside(repository: Repository, cmake_files: Iterable[tuple[str, list[Command]]]) -> Iterator[str]:
    """The files and folders beside the build tree that its script or its CMake files, each with its folder, name."""
    top, root = repository.folder, repository.workspace.root
    files, path = repository.workspace.files, repository.prefix + repository.kind.script
    script = files.read_text(path, errors="replace") if files.exists(path) else ""
    named = [(top, path) for path in (*repository.kind.neighbours, *re.findall(r"(?<![.])\.\./[\w./-]*", script))]
    for folder, commands in cmake_files:
        for variable, path in (m for _, words in commands for w in words if "../" in w for m in _UPWARDS.findall(w)):
            if "BINARY" not in variable:
                named += [(folder, path)] if "CURRENT" in variable or not variable else [(top, path)]
    for place in {normpath(join(base, path)) for base, path in named}:
        absolute, tree = normpath(root / place), normpath(root / top)
        if not (f"{absolute}/".startswith(f"{tree}/") or f"{tree}/".startswith(f"{absolute.rstrip('/')}/")):
            yield place


def _forced_includes(files: Iterable[list[Command]]) -> set[str]:
    """The names of the files that follow `-include`."""
    lines = (" ".join(arguments) for commands in files for _, arguments in commands)
    return {basename(path) for line in lines if "-include" in line for path in _FORCED.findall(line)}
