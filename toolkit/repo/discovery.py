"""Find the ops of a repository: where they are, what they run on and what they need."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, NamedTuple

from toolkit.engine.facts import FileReader
from toolkit.sources import cmake
from toolkit.sources.cpp import CPP_SUFFIXES, SOURCE_SUFFIXES, cpp_strings

if TYPE_CHECKING:
    from toolkit.sources.index import Index

MODULE_KEYWORDS = (
    *("HOSTNAME", "MODE", "DIR", "OPTYPE", "ACLNNTYPE"),
    *("COMPUTE_UNIT", "TILING_DIR", "DISABLE_IN_OPP", "DEPENDENCIES"),
)
OP_PARTS = frozenset({"op_host", "op_kernel", "op_api", "op_graph", "op_kernel_aicpu"})

_MODULE_MACROS = ("add_modules_sources", "add_all_modules_sources")
_OP_PART = re.compile(rf"(?:^|/)(?:{'|'.join(sorted(OP_PARTS))})/")
_SOC_LIKE = re.compile(r"[A-Za-z]\w+\d\w*").fullmatch
_OP_TYPE = re.compile(r"OP_ADD\s*\(\s*(\w+)")
_REGISTRATION = re.compile(r"(?:REGISTER_TILING_DATA_CLASS|IMPL_OP_OPTILING|IMPL_OP_INFERSHAPE)\s*\(\s*(\w+)")
_ARCH = re.compile(r"/(arch\d+)/")
_DEEPEST_GROUP = 2


class OpFolder(NamedTuple):
    """An op, or a library that lies where ops do."""

    id: str
    name: str
    tree: str
    category: str
    directory: str
    types: tuple[str, ...]
    """Such as `RmsNorm`."""
    socs: tuple[str, ...]
    """Some definitions hand `AddConfig` a variable, so these are all the literals that may name a SoC."""
    parts: tuple[str, ...]
    """Those of `op_host`, `op_kernel` and the like that it has. `op_host/op_api` counts as `op_api`."""
    is_library: bool
    """Whether it only serves other ops, so that `--ops` does not take its name."""


def op_id(tree: str, name: str) -> str:
    return f"{tree}/{name}" if tree else name


def op_folder_of(path: str) -> str | None:
    """`norm/rms_norm` for `norm/rms_norm/op_host/tiling.h`, by the path alone."""
    match = _OP_PART.search(path)
    return path[: match.start()] if match else None


def read_op(index: Index, directory: str, tree: str = "", category: str = "") -> OpFolder:
    host = posixpath.join(directory, "op_host")
    parts = {part for part in OP_PARTS if index.is_folder(posixpath.join(directory, part))}
    parts |= {"op_api"} if index.is_folder(f"{host}/op_api") else set()
    found = [index.read(_read_definition, path) for path in index.glob(f"{host}/*_def.cpp")]
    if not found:  # An msopgen project keeps its definition with its tiling code.
        sources = (path for path in index.files_below(host, ("op_api",)) if path.endswith(".cpp"))
        found = [each for path in sorted(sources) if (each := index.read(_read_definition, path))[0]]
    types, socs = (tuple(word for each in found for word in each[column]) for column in (0, 1))
    name = build_name(directory)
    is_library = not types and parts.isdisjoint(("op_api", "op_kernel_aicpu"))
    return OpFolder(op_id(tree, name), name, tree, category, directory, types, socs, tuple(sorted(parts)), is_library)


def plain_ops_in(index: Index, folder: str, tree: str, libraries: Collection[str]) -> Iterator[OpFolder]:
    """Each folder with C++ files is one. If all its compiled files lie in `arch*` folders, those are its `socs`."""
    category = posixpath.basename(folder)
    for name in index.folders(folder):
        directory = f"{folder}/{name}"
        if files := [path[len(directory) :] for path in index.files_below(directory) if path.endswith(CPP_SUFFIXES)]:
            places = {"".join(_ARCH.findall(path)[:1]) for path in files if path.endswith(SOURCE_SUFFIXES)}
            is_library = name in libraries or not places
            name = f"{category}.{name}" if name in libraries else name
            socs = () if "" in places else tuple(sorted(places))
            yield OpFolder(op_id(tree, name), name, tree, category, directory, (), socs, (), is_library)


def directories_in(index: Index, category: str) -> list[str]:
    """Those of its ops and libraries, by name. A category with an `op_host` of its own is one op."""
    if category.rpartition("/")[2] != "common" and not OP_PARTS.isdisjoint(index.listing(category)):
        return [category]
    folders = (f"{category}/{name}" for name in index.folders(category))
    return [directory for folder in folders for directory in _ops_at(index, folder, 0) or [folder]]


def _ops_at(index: Index, folder: str, depth: int) -> list[str]:
    """A folder such as mc2/3rd only groups ops."""
    names = index.listing(folder)
    if not OP_PARTS.isdisjoint(names) or "tests" in names or (depth == 0 and folder.endswith("/common")):
        return [folder]
    below = index.folders(folder) if depth < _DEEPEST_GROUP else ()
    return [directory for name in below for directory in _ops_at(index, f"{folder}/{name}", depth + 1)]


def declared(index: Index, op: OpFolder) -> list[str]:
    """The names of the ops, and of the groups of ops, that its CMake files say it needs."""
    names: list[str] = []
    for commands in build_files(index, op.directory):
        for command, arguments in commands:
            names += map(build_name, cmake.list_items(_dependencies(command, arguments), commands))
            if not command.endswith("include_directories"):  # Another op's source may be compiled into this one.
                names += (build_name(folder) for word in arguments if (folder := op_folder_of(word)))
    above = f"/{op.directory}/".partition(f"/{op.category}/")[0]
    common = build_files(index, f"{above}/{op.category}/common"[1:])
    if any(name in _MODULE_MACROS for commands in common for name, _ in commands):
        names.append(f"{op.category}.common")
    return list(dict.fromkeys(names))


def _dependencies(command: str, arguments: tuple[str, ...]) -> Iterator[str]:
    if command == "add_dependent_ops":
        yield from arguments
    elif command == "set" and arguments and arguments[0].endswith("_depends"):
        yield from cmake.until(arguments[1:], ("CACHE", "PARENT_SCOPE"))
    elif command == "list" and arguments[:1] == ("APPEND",) and "".join(arguments[1:2]).endswith("_depends"):
        yield from arguments[2:]
    else:
        yield from cmake.after("DEPENDENCIES", arguments, MODULE_KEYWORDS)


def registered(index: Index, op: OpFolder) -> list[str]:
    """The op types whose tiling struct, tiling function or shape inference its host code registers."""
    host = (path for path in index.files_below(f"{op.directory}/op_host", ("op_api",)) if path.endswith(CPP_SUFFIXES))
    return sorted({name for path in host for name in index.read(read_registrations, path)})


def build_files(index: Index, directory: str) -> list[list[cmake.Command]]:
    return [index.commands(posixpath.normpath(folder)) for folder in (directory, f"{directory}/op_host")]


def build_name(directory: str) -> str:
    """Each category may have a `common`, which the build calls `<category>.common`."""
    parent, _, name = directory.rpartition("/")
    return f"{posixpath.basename(parent)}.common" if name == "common" and parent else name


@FileReader
def read_registrations(text: str) -> list[str]:
    """A struct for one tiling key is registered as `<type>_<key>`."""
    return sorted({re.sub(r"_\d+$", "", name) for name in _REGISTRATION.findall(text)})


@FileReader
def _read_definition(text: str) -> tuple[list[str], list[str]]:
    before_each = ((call[1], text[max(call.start() - 200, 0) : call.start()]) for call in _OP_TYPE.finditer(text))
    types = [name for name, before in before_each if "//" not in before.rpartition("\n")[2]]
    return types, list(filter(_SOC_LIKE, cpp_strings(text))) if "AddConfig" in text else []
