"""The workspace: what hooks and commands are given. Each part loads when it is first used."""

from __future__ import annotations

import os
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from toolkit.errors import TkError
from toolkit.locations import CONFIG_FILE, STATE_DIR, default_cache_dir, find_root
from toolkit.workspace.plugins import Plugins
from toolkit.workspace.settings import Settings, load_settings, pants_list, read_config

if TYPE_CHECKING:
    from toolkit.engine.digests import DigestCache
    from toolkit.workspace.chips import ChipTable
    from toolkit.workspace.config import Configured
    from toolkit.workspace.files import Files
    from toolkit.workspace.graph import TargetGraph
    from toolkit.workspace.ops import Op
    from toolkit.workspace.specs import Selection
    from toolkit.workspace.targets import Target
    from toolkit.workspace.toolchain import Toolchain

T = TypeVar("T")

_ALWAYS_PASSED = ("PATH", "LD_LIBRARY_PATH", "LANG=C.UTF-8")


class Workspace:
    """The repository around `start`. Outside any, it still has chips and plugins, but no targets."""

    def __init__(
        self,
        start: str | os.PathLike[str] = ".",
        *,
        disabled_plugins: Collection[str] = (),
        nested: bool = False,
    ) -> None:
        """With `nested`, a `pants.toml` in a folder above `start` does not count."""
        self.cwd = Path(start).resolve()
        configured_root = find_root(str(self.cwd))
        if nested and configured_root != str(self.cwd):
            configured_root = None
        self._configured_root = configured_root
        self._nested = nested
        self.document: Mapping[str, Any] = read_config(configured_root) if configured_root else {}
        self.host_settings = load_settings(Settings, self.document.get("tk", {}), "tk")
        self.disabled_plugins = (*self.host_settings.disabled_plugins, *disabled_plugins)
        self.plugins = Plugins(configured_root or "", self.host_settings.local_plugins, self.disabled_plugins)
        self.variables_read: dict[str, str | None] = {}

    @cached_property
    def _found_root(self) -> Path | None:
        if self._configured_root:
            return Path(self._configured_root)
        folders = [self.cwd] if self._nested else [self.cwd, *self.cwd.parents]
        return next((f for f in folders if any(self.plugins.call("tk_is_workspace", folder=f))), None)

    @property
    def exists(self) -> bool:
        """Whether there is a `pants.toml`, or a repository that a plugin knows."""
        return self._found_root is not None

    @cached_property
    def root(self) -> Path:
        return self._found_root or self.cwd

    def require(self) -> None:
        if not self.exists:
            raise TkError(
                f"{self.cwd} is in no workspace: there is no {CONFIG_FILE} here or above; "
                "run `tk init` at the root of your repository, or pass -C DIR"
            )

    @cached_property
    def dist_dir(self) -> Path:
        """Where outputs go."""
        return Path(os.path.abspath(self.root / self.host_settings.dist_dir))

    @cached_property
    def cache_dir(self) -> Path:
        """The cache that all workspaces of this user share."""
        chosen = self.host_settings.cache_dir
        base = self.cwd if os.environ.get("TK_CACHE_DIR") else self.root
        return Path(os.path.abspath(base / os.path.expanduser(chosen)) if chosen else default_cache_dir())

    @cached_property
    def state_dir(self) -> Path:
        """`.tk/`, made on first use: logs, and whatever a plugin keeps for this checkout. Git ignores it."""
        folder = self.root / STATE_DIR
        if not (folder / ".gitignore").exists():
            try:
                folder.mkdir(exist_ok=True)
                (folder / ".gitignore").write_text("*\n")
            except OSError as error:
                raise TkError(f"cannot write {folder}: {error.strerror}; tk keeps its logs there") from None
        return folder

    def getenv(self, name: str) -> str | None:
        """An environment variable, noted as something that the plan depends on."""
        return self.variables_read.setdefault(name, os.environ.get(name))

    def settings(self, kind: type[T]) -> T:
        """The settings that a plugin declared with `config.add_settings(kind)`."""
        return self.configured.settings_of(kind)

    def select(self, specs: Sequence[str]) -> Selection:
        from toolkit.workspace.specs import select

        self.require()
        return select(self, specs)

    @cached_property
    def configured(self) -> Configured:
        from toolkit.workspace.config import Configured

        return Configured(self.host_settings, self.plugins)

    @cached_property
    def chips(self) -> ChipTable:
        return self.configured.chips()

    @cached_property
    def files(self) -> Files:
        from toolkit.workspace.files import Files
        from toolkit.workspace.globs import escape

        own = [self.root / self.host_settings.dist_dir, self.dist_dir, self.cache_dir]
        inside = [path.relative_to(self.root) for path in own if self.root in path.parents]
        ignore = pants_list(self.document, "pants_ignore", (".*/", "__pycache__"))
        ignore += [
            *self.host_settings.ignore,
            f"/{STATE_DIR}",
            "/.git",
            *(f"/{escape(str(p))}" for p in inside),
        ]
        return Files(str(self.root), ignore)

    @cached_property
    def target_types(self) -> Mapping[str, type[Target]]:
        return self.plugins.unique("tk_target_types", "target type", lambda kind: kind.alias)

    @cached_property
    def targets(self) -> TargetGraph:
        from toolkit.workspace.buildfiles import load_targets
        from toolkit.workspace.graph import TargetGraph

        # A repository that a plugin merely recognises may hold BUILD files of another tool.
        return TargetGraph(self, load_targets(self) if self._configured_root else {})

    @cached_property
    def ops(self) -> Mapping[str, Op]:
        """The op registry, by id: `name`, or `tree/name`."""
        ops: dict[str, Op] = {}
        for op in self.plugins.collect("tk_ops", workspace=self):
            other = ops.setdefault(op.id, op)
            if other is not op and _standing(other) == _standing(op):
                raise self.plugins.clash(f"the op {op.id!r}", self.plugins.owner(other), self.plugins.owner(op))
            ops[op.id] = max(other, op, key=_standing)
        return ops

    @cached_property
    def toolchain(self) -> Toolchain:
        from toolkit.workspace.toolchain import Toolchain

        return Toolchain(self)

    @cached_property
    def digests(self) -> DigestCache:
        from toolkit.engine.digests import DigestCache

        return DigestCache(str(self.root), str(self.state_dir))

    @cached_property
    def action_env(self) -> tuple[dict[str, str], dict[str, str]]:
        """The variables that every action gets: those in its key, and those kept out of it."""
        unkeyed = self.variables(self.host_settings.unkeyed_env)
        keyed = self.variables((*_ALWAYS_PASSED, *self.host_settings.env))
        return {name: value for name, value in keyed.items() if name not in unkeyed}, unkeyed

    def variables(self, entries: Sequence[str]) -> dict[str, str]:
        """Values for entries of the form `NAME`, which is passed on if set, or `NAME=value`."""
        pairs = (entry.partition("=") for entry in entries)
        values = {name: value if equals else self.getenv(name) for name, equals, value in pairs}
        return {name: value for name, value in values.items() if value is not None}

    def plugin_files(self) -> Iterator[str]:
        """The files that tk and its enabled plugins consist of."""
        for module in self.plugins.modules.values():
            name = getattr(module, "__module__", None) or getattr(module, "__name__", "")
            package = sys.modules[name.partition(".")[0]]
            if not hasattr(package, "__path__"):
                yield from filter(None, [package.__file__])
            for top in getattr(package, "__path__", ()):
                for folder, folders, names in os.walk(top):
                    folders[:] = sorted(set(folders) - {"__pycache__"})
                    yield from (os.path.join(folder, name) for name in sorted(names))


def _standing(op: Op) -> tuple[bool, bool]:
    """A declared op outranks a discovered one, and that outranks one whose sources are elsewhere."""
    return op.address is not None, op.directory is not None
