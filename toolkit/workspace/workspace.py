"""The workspace: what hooks and commands are given. Each part loads when it is first used."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from toolkit.errors import TkError
from toolkit.locations import CONFIG_FILE, STATE_DIR, default_cache_dir, find_root, state_dir_of
from toolkit.secret_values import remote_header
from toolkit.workspace.plugins.manager import Plugins
from toolkit.workspace.reads import Reads
from toolkit.workspace.settings import Settings, load_settings, pants_list, read_config

if TYPE_CHECKING:
    from toolkit.engine.inputs import DigestCache
    from toolkit.engine.output_folder import OutputFolder
    from toolkit.repo.kind import RepositoryKind
    from toolkit.repo.repository import Repository
    from toolkit.sources.index import Index
    from toolkit.workspace.buildfiles import BuildFiles, Package
    from toolkit.workspace.chips import ChipTable
    from toolkit.workspace.config import Configured
    from toolkit.workspace.files import WorkspaceFiles
    from toolkit.workspace.graph import TargetGraph
    from toolkit.workspace.kinds import Kinds
    from toolkit.workspace.ops import OpRegistry
    from toolkit.workspace.specs import Selection
    from toolkit.workspace.targets import Target
    from toolkit.workspace.toolchain import Toolchain

T = TypeVar("T")

_ALWAYS_PASSED = ("PATH", "LD_LIBRARY_PATH", "LANG=C.UTF-8")
_MARKS_OF_PYTEST = ("pytest.ini", "conftest.py", "test*/**/test_*.py", "test*/**/*_test.py")
_SEARCH_PATHS = ("PATH", "LD_LIBRARY_PATH", "PYTHONPATH", "CPATH", "CMAKE_PREFIX_PATH")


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
        remote_header()  # A program that uses tk as a library must not pass it on either.
        self.cwd = Path(start).resolve()
        configured_root = find_root(str(self.cwd))
        if nested and configured_root != str(self.cwd):
            configured_root = None
        self._configured_root = configured_root
        self._nested = nested
        self.has_only_tests = False
        """Whether the root, once it is found, is a git checkout in which tk knows nothing but pytest files."""
        self.document: Mapping[str, Any] = read_config(configured_root) if configured_root else {}
        self.host_settings = load_settings(Settings, self.document.get("tk", {}), "tk")
        self.disabled_plugins = (*self.host_settings.disabled_plugins, *disabled_plugins)
        self.plugins = Plugins(configured_root or "", self.host_settings.local_plugins, self.disabled_plugins)
        self.variables_read: dict[str, str | None] = {}
        self.reads = Reads()
        self._shared: dict[object, Any] = {}

    @cached_property
    def _found_root(self) -> Path | None:
        if self._configured_root:
            return Path(self._configured_root)
        folders = [self.cwd] if self._nested else [self.cwd, *self.cwd.parents]
        if known := next(filter(self._is_workspace, folders), None):
            return known
        # Any other checkout is one for its pytest files, unless it has the workspace below it, as RecSDK has.
        top = None if self._nested else next((folder for folder in folders if (folder / ".git").exists()), None)
        if top and any(next(top.glob(pattern), None) for pattern in _MARKS_OF_PYTEST) and not self._below(top):
            self.has_only_tests = True
            return top
        return None

    def _is_workspace(self, folder: Path) -> bool:
        return any(self.plugins.call("tk_is_workspace", folder=folder)) or self.kinds.is_workspace(folder)

    @property
    def exists(self) -> bool:
        """Whether there is a `pants.toml`, or a repository that a plugin knows."""
        return self._found_root is not None

    @cached_property
    def root(self) -> Path:
        return self._found_root or self.cwd

    def require(self) -> None:
        if not self.exists:
            below = self.workspaces_below()
            fix = f"pass -C {below[0]}" if below else "run `tk init` at the root of your repository, or pass -C DIR"
            raise TkError(f"{self.cwd} is in no workspace: there is no {CONFIG_FILE} here or above; {fix}")

    def workspaces_below(self) -> list[str]:
        """The folders here that plugins recognise, such as RecSDK's `cust_op`. Another repository is none of ours."""
        return self._below(self.cwd)

    def _below(self, top: Path) -> list[str]:
        folders = (folder for folder in sorted(top.glob("[!.]*")) if folder.is_dir() and not folder.is_symlink())
        ours = (folder for folder in folders if os.access(folder, os.R_OK | os.X_OK) and not (folder / ".git").exists())
        return [folder.name for folder in ours if self._is_workspace(folder)]

    @cached_property
    def dist_dir(self) -> Path:
        """Where outputs go."""
        return Path(os.path.abspath(self.root / self.host_settings.dist_dir))

    @cached_property
    def outputs(self) -> OutputFolder:
        """`dist_dir`, for whatever a hook writes or removes there itself."""
        from toolkit.engine.output_folder import OutputFolder

        return OutputFolder(self.dist_dir, private=state_dir_of(str(self.root)), is_dist=True)

    @cached_property
    def cache_dir(self) -> Path:
        """The cache that all workspaces of this user share."""
        chosen = self.host_settings.cache_dir
        base = self.cwd if os.environ.get("TK_CACHE_DIR") else self.root
        return Path(os.path.abspath(base / os.path.expanduser(chosen)) if chosen else default_cache_dir())

    @cached_property
    def state_dir(self) -> Path:
        """`.tk/`, made on first use: logs, and whatever a plugin keeps for this checkout. Git ignores it."""
        folder = Path(state_dir_of(str(self.root)))
        mark = folder / ".gitignore"
        # tk deletes freely in this folder, so a link must not make someone else's its own.
        is_linked = folder.is_symlink() and any(folder.glob("*"))
        if is_linked and not (mark.is_file() and mark.read_bytes() == b"*\n"):
            raise TkError(f"{folder} links to {folder.resolve()}, which holds other files; link it to an empty folder")
        if not mark.exists():
            try:
                folder.mkdir(parents=True, exist_ok=True)
                mark.write_text("*\n")
            except OSError as error:
                raise TkError(
                    f"cannot write {folder}: {error.strerror}; tk keeps its logs there, or in $TK_STATE_DIR"
                ) from None
        if not (cleared := folder / "no-secrets").exists():  # Up to 0.2.0, these could hold the auth header.
            from toolkit.engine.trees import remove_tree

            with suppress(OSError):
                remove_tree(f"{folder}/stamps")
                remove_tree(f"{folder}/logs")
                cleared.touch()
        return folder

    def getenv(self, name: str) -> str | None:
        """An environment variable, noted as something that the plan depends on."""
        value = self.variables_read.setdefault(name, os.environ.get(name))
        if value is None or name not in _SEARCH_PATHS:
            return value
        # Sourcing CANN's set_env.sh twice, or a staged vendor's set_env.bash, must not change a key.
        entries = list(dict.fromkeys(value.split(":")))
        if name not in ("LD_LIBRARY_PATH", "PYTHONPATH"):
            return ":".join(entries)
        staged = tuple(f"{dist}/custom_opp/" for dist in (self.dist_dir, self.root / self.host_settings.dist_dir))
        return ":".join(entry for entry in entries if entry and not entry.startswith(staged)) or None

    def reading_for(self, target: Target) -> AbstractContextManager[None]:
        """What `files` reads in this block matters to `target` alone, so a change to it plans no other again."""
        return self.reads.by(target.address)

    def shared(self, make: Callable[[Workspace], T]) -> T:
        """`make(workspace)`, called once however many hooks ask: `workspace.shared(Project)`."""
        if make not in self._shared:
            self._shared[make] = make(self)
        value: T = self._shared[make]
        return value

    def settings(self, kind: type[T], defaults: Mapping[str, object] | None = None) -> T:
        """The settings that a plugin declared with `config.add_settings(kind)`.

        `defaults`, such as values that depend on the checkout, stand for the keys that the user has not set.
        """
        return self.configured.settings_of(kind, defaults)

    def select(self, specs: Sequence[str]) -> Selection:
        """What specs such as `::`, `dir:name` or an op's name stand for."""
        from toolkit.workspace.specs import Specs

        self.require()
        return Specs(self.root, self.cwd, self.targets, self.ops).select(specs)

    @cached_property
    def configured(self) -> Configured:
        from toolkit.workspace.config import Configured

        return Configured(self.host_settings, self.plugins)

    @cached_property
    def chips(self) -> ChipTable:
        return self.configured.chips()

    @cached_property
    def files(self) -> WorkspaceFiles:
        from toolkit.globs import escape
        from toolkit.workspace.files import WorkspaceFiles

        own = [self.root / self.host_settings.dist_dir, self.dist_dir, self.cache_dir]
        own.append(Path(state_dir_of(str(self.root))))
        inside = [path.relative_to(self.root) for path in own if self.root in path.parents]
        ignore = pants_list(self.document, "pants_ignore", (".*/", "__pycache__"))
        ignore += [
            *self.host_settings.ignore,
            f"/{STATE_DIR}",
            "/.git",
            *(f"/{escape(str(p))}" for p in inside),
        ]
        return WorkspaceFiles(str(self.root), ignore, self.reads)

    @cached_property
    def index(self) -> Index:
        """What files say, read again only when they change."""
        from toolkit.sources.index import Index

        with suppress(TkError):  # A read-only checkout has no state folder.
            return Index(self.files, self.state_dir / "index")
        return Index(self.files)

    def save_index(self) -> None:
        if "index" in vars(self):
            self.index.save()

    @cached_property
    def kinds(self) -> Kinds:
        """The kinds of repository that tk knows. Those of plugins are tried before the core's."""
        from toolkit.workspace.kinds import Kinds

        return Kinds(Path(file) for answer in reversed(self.plugins.call("tk_repository_kinds")) for file in answer)

    @cached_property
    def repository(self) -> Repository | None:
        """The build tree of a kind that tk knows, if the workspace has one."""
        if not self.exists:
            return None
        for file in self.kinds.files.values():
            self.files.observe(str(file))
        found = self.kinds.find(self.files, self.configured.repository, lambda: {p.folder for p in self.packages})
        if not found:
            return None
        from toolkit.repo.repository import Repository

        return Repository(self, *found)

    def kind_of(self, folder: str) -> RepositoryKind | None:
        """The kind of the build tree in any absolute `folder`. For this workspace's, `[tk.repository]` applies."""
        own = self.repository if self.configured.repository else None
        return own.kind if own and os.path.realpath(self.root / own.folder) == folder else self.kinds.of(folder)

    @cached_property
    def target_types(self) -> Mapping[str, type[Target]]:
        return self.plugins.unique("tk_target_types", "target type", lambda kind: kind.alias)

    @cached_property
    def build_files(self) -> BuildFiles:
        from toolkit.workspace.buildfiles import BuildFiles, TargetMaker

        maker = TargetMaker(self.target_types, self.host_settings.foreign_targets, self.chips, self.plugins)
        return BuildFiles(self.files, self.reads, self.document, self._getenv_for_targets, maker)

    def _getenv_for_targets(self, name: str) -> str | None:
        self.reads.variables_in_targets |= name in os.environ
        return self.getenv(name)

    @cached_property
    def packages(self) -> list[Package]:
        # A repository that a plugin merely recognises may hold BUILD files of another tool.
        return self.build_files.load() if self._configured_root else []

    @property
    def folders(self) -> list[str]:
        """Those that are searched for BUILD files. Unlike a walk, this makes no plan depend on the files in them."""
        return [folder for folder, _ in self.build_files.found] if self._configured_root else []

    @cached_property
    def targets(self) -> TargetGraph:
        from toolkit.workspace.graph import TargetGraph

        return TargetGraph(
            (target for package in self.packages for target in package.targets),
            self.files,
            self.reads,
            self.plugins,
            lambda target: self.plugins.call("tk_inputs", workspace=self, target=target),
        )

    @cached_property
    def ops(self) -> OpRegistry:
        from toolkit.workspace.ops import OpRegistry

        plugins = self.plugins
        return OpRegistry(
            plugins.collect("tk_ops", workspace=self),
            lambda first, second: plugins.clash(f"the op {first.id!r}", plugins.owner(first), plugins.owner(second)),
        )

    @cached_property
    def toolchain(self) -> Toolchain:
        from toolkit.workspace.toolchain import Toolchain

        keyed, unkeyed = self.action_env
        return Toolchain(
            self.files,
            self.digests,
            getenv=self.getenv,
            path={**keyed, **unkeyed}.get("PATH", ""),
            tools=self.host_settings.tools,
            code=lambda: (self.plugins.files(), self.configured.settings),
        )

    @cached_property
    def digests(self) -> DigestCache:
        from toolkit.engine.inputs import DigestCache

        return DigestCache(str(self.root), lambda: str(self.state_dir))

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
