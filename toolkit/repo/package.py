"""What the build compiles into a package: each op's sources, and the code that all ops share."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from posixpath import basename, dirname, join, normpath
from typing import TYPE_CHECKING

from toolkit.locations import CONFIG_FILE
from toolkit.repo.discovery import OpFolder, build_files, op_folder_of
from toolkit.repo.include_graph import Program
from toolkit.repo.reach import Product
from toolkit.sources.cmake import Command, read_commands
from toolkit.sources.cpp import CPP_SUFFIXES, SOURCE_SUFFIXES, is_header

if TYPE_CHECKING:
    from toolkit.repo.repository import Repository

_FORCED = re.compile(r"-include[\s=]*([^\s;\"]+)")
_UPWARDS = re.compile(r"(?:\$\{(\w+)\}/|^|-I)(\.\./[\w./-]*)")


def package_product(repository: Repository) -> Product:
    sources, index = repository.sources, repository.index
    own: dict[OpFolder, list[str]] = {op: [] for op in repository.ops if not op.is_library}
    common: dict[str, list[str]] = defaultdict(list)
    by_name: dict[str, list[str]] = defaultdict(list)
    shared_cmake: dict[str, list[Command]] = {}
    for path in sources.paths:
        name, op = basename(path), repository.owner(f"{path}/")
        by_name[name].append(path)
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
        files = (*roots, *(path for name in sorted(forced_names) for path in by_name.get(name, ())))
        # An op's API calls that of other ops without declaring them.
        only_in = "" if repository.kind.plain_ops else "op_api"
        return Program(tree, tuple((file, "") for file in files), links=links, guesses=True, links_only_in=only_in)

    def is_source(path: str) -> bool:
        return sources.is_source(path.removesuffix("*"))

    def is_shared(path: str) -> bool:
        is_foreign = sources.is_third_party(path) or f"{path}/".startswith(outside)
        return is_foreign or path == CONFIG_FILE or (is_source(path) and not is_header(path))

    return Product(
        "package",
        {op: program(op.tree, own[op], _forced_includes(own_cmake[op]), links=True) for op in own},
        is_own=lambda op, path: not op.is_library and is_source(path),
        is_shared=is_shared,
        needs=lambda op: repository.needed_by(op, registrations=True),
        common=[program("", common.pop("", []), forced), *(program(tree, common[tree]) for tree in common)],
        must_be_included=lambda path: (
            is_header(path) and is_source(path) and not repository.owner(path) and op_folder_of(path) is None
        ),
    )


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
