"""What the build compiles into a package: each op's sources, and the code that all ops share."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from posixpath import basename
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


def package_product(repository: Repository) -> Product:
    sources, index = repository.sources, repository.index
    own: dict[OpFolder, list[str]] = {op: [] for op in repository.ops if not op.is_library}
    common: dict[str, list[str]] = defaultdict(list)
    by_name: dict[str, list[str]] = defaultdict(list)
    forced: set[str] = set()
    for path in sources.paths:
        name, op = basename(path), repository.owner(f"{path}/")
        by_name[name].append(path)
        root = f"{path}/" if "." not in name and index.is_folder(path) else path  # A link is listed as a file.
        if op and not op.is_library:
            own[op] += [root] if root.endswith((*CPP_SUFFIXES, "/")) else []
        elif root.endswith((*SOURCE_SUFFIXES, "/")):
            common[repository.tree_of(path)].append(root)
        elif name.endswith(("CMakeLists.txt", ".cmake")):
            forced |= _forced_includes([index.read(read_commands, path)])

    def program(tree: str, roots: list[str], forced_names: set[str]) -> Program:
        headers = (path for name in sorted(forced_names) for path in by_name.get(name, ()))
        return Program(tree, tuple((root, "") for root in (*roots, *headers)), guesses=True)

    def is_source(path: str) -> bool:
        return sources.is_source(path.removesuffix("*"))

    def is_shared(path: str) -> bool:
        return path == CONFIG_FILE or sources.is_third_party(path) or (is_source(path) and not is_header(path))

    return Product(
        "package",
        {op: program(op.tree, own[op], _forced_includes(build_files(index, op.directory))) for op in own},
        is_own=lambda op, path: not op.is_library and is_source(path),
        is_shared=is_shared,
        needs=lambda op: repository.needed_by(op, registrations=True),
        common=[program("", common.pop("", []), forced), *(program(tree, common[tree], set()) for tree in common)],
        must_be_included=lambda path: (
            is_header(path) and is_source(path) and not repository.owner(path) and op_folder_of(path) is None
        ),
    )


def _forced_includes(files: Iterable[list[Command]]) -> set[str]:
    """The names of the files that follow `-include`."""
    lines = (" ".join(arguments) for commands in files for _, arguments in commands)
    return {basename(path) for line in lines if "-include" in line for path in _FORCED.findall(line)}
