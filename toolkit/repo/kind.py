"""A kind of repository: one TOML file. docs/repositories.md explains each key."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from toolkit.errors import TkError

if TYPE_CHECKING:
    from toolkit import WorkspaceFiles


@dataclass(frozen=True, kw_only=True)
class RepositoryKind:
    """Paths are from the build tree, which is the folder of the build script."""

    name: str = field(default="", metadata={"internal": True})

    # How it is recognised.
    marks: tuple[tuple[str, ...], ...] = ()
    """All the marks of one of these lists must be found."""
    folder: str = ""
    """The usual place of the build tree, from the workspace root."""

    # Its ops.
    one_op: bool = False
    plain_ops: bool = False
    libraries: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    category_file: str = ""
    not_categories: tuple[str, ...] = ()
    trees: tuple[str, ...] = ()
    always_compiled: tuple[str, ...] = ()

    # Its build.
    script: str = "build.sh"
    options: tuple[str, ...] = ()
    op_separator: str = ","
    chip_variable: str = ""
    build_dir: str = "build"
    kernel_dir: str = "build"
    stale: tuple[str, ...] = ()
    host_generated: tuple[str, ...] = ()
    generated: tuple[str, ...] = ("build", "build_out", "output", "dist")
    not_built: tuple[str, ...] = ()
    neighbours: tuple[str, ...] = ()
    own_cache: str = ""
    own_cache_variable: str = ""

    plugins: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By a plugin's name, the defaults of its settings."""

    def __post_init__(self) -> None:
        if not all(marks and all(mark.strip("!:") for mark in marks) for marks in self.marks):
            raise TkError("marks has an empty entry, which any folder would match; name a file")
        for key, value in vars(self).items():
            if "\\x00" in repr(value):
                raise TkError(f"{key} holds a NUL character; take it out")
        for key in ("categories", "trees", "stale", "generated", "folder", "build_dir", "kernel_dir", "own_cache"):
            value = getattr(self, key)
            for path in [value] if isinstance(value, str) else value:
                if (path or not isinstance(value, str)) and {"", ".", ".."} & set(path.split("/")):
                    raise TkError(f"{key} has {path!r}; write a path below the build tree, such as 'a/b'")

        for path in (*self.stale, *self.host_generated):
            if not path.startswith(f"{self.build_dir}/") or ".." in path.split("/"):
                raise TkError(f"stale and host_generated may name only paths in {self.build_dir}/, not {path!r}")

    def is_at(self, files: WorkspaceFiles, folder: str) -> bool:
        return any(all(_is_found(mark, files, folder) for mark in marks) for marks in self.marks)


def _is_found(mark: str, files: WorkspaceFiles, folder: str) -> bool:
    """A mark is a path, a glob, or a CMake file's `FILE:VARIABLE[=VALUE]`. A `!` in front turns it round."""
    if mark.startswith("!"):
        return not _is_found(mark[1:], files, folder)
    name, _, setting = mark.partition(":")
    path = f"{folder}/{name}" if folder else name
    if "*" in name:
        with suppress(TkError):  # Any folder is asked, even a home folder with others' folders in it.
            return bool(files.glob([name], folder))
        return False
    if not (setting and files.exists(path)):
        return files.exists(path)
    from toolkit.sources import cmake

    variable, _, wanted = setting.partition("=")
    text = files.read_text(path, errors="replace")
    values = cmake.values_of(variable, cmake.read_commands.parse(text)) if variable in text else []
    return bool(values) and wanted.lower() in ("", values[0].lower())
