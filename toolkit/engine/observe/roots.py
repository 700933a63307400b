"""Name each path from a known folder, so that a record means the same in another checkout or on another machine."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from toolkit.engine.observe.record import CHECKOUT
from toolkit.engine.observe.scope import Scope
from toolkit.engine.scratch import NAME_DIGITS, SHORT_FOLDER, temporary_folder
from toolkit.engine.trees import lineage
from toolkit.locations import CANN_VARIABLES, THIRD_PARTY_VARIABLE

SYSTEM = ""
"""The root of what is installed for all to see. Such paths are named in full."""
PRIVATE = "private"
"""The root of what lies outside all others. Such paths are named in full too."""
IGNORED = "ignored"
LOADER, LOADER_CACHE = "loader", "/etc/ld.so.cache"
"""The root of the libraries that the loader finds with no search path, and the file that lists them."""
HOME, PATH, LIBRARY_PATH, PYTHON = "HOME", "PATH", "LD_LIBRARY_PATH", "python"

_GIVEN = "+"
"""Starts the name of each of a scope's own `roots`."""
_ROOT_VARIABLES = (
    *CANN_VARIABLES,
    *("ASCEND_OPP_PATH", "ASCEND_CUSTOM_OPP_PATH", THIRD_PARTY_VARIABLE, "BASH_ENV"),
    *(PATH, LIBRARY_PATH, "PYTHONPATH", "LIBRARY_PATH", "CMAKE_PREFIX_PATH", "PKG_CONFIG_PATH"),
    *("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"),
)
"""Each is a root, which stands for all the folders that it lists."""
VARIABLES = (*_ROOT_VARIABLES, "PYTHONUSERBASE", "CCACHE_DIR", "CCACHE_TEMPDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME")

_SYSTEM_FOLDERS = ("/usr", "/opt", "/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix", "/snap")
_USERS_FOLDERS = ("/dev/shm", "/run/media")
# These change all the time, or libc reads them in every program.
_IGNORED_FOLDERS = (
    *("/proc", "/sys", "/dev", "/run", "/var/run", "/var/lock", "/etc/mtab", "/etc/selinux", "/etc/ccache.conf"),
    *("/usr/lib/locale", "/usr/share/locale", "/etc/passwd", "/etc/group", "/etc/hosts"),
)
_LOADER_FOLDERS = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", f"/usr/lib/{os.uname().machine}-linux-gnu")
_DISTRIBUTION = re.compile(r"/(usr/(local/)?)?(s?bin|lib[^/]*|include|share|etc)(/|$)|/usr(/local)?$|/opt$")
"""Where the package manager and `make install` put things. These are named in full, even on a search path."""
_SCRATCH = re.compile(rf"tk-([0-9a-f]{{{NAME_DIGITS}}}|kept-|user-)")
_PYTHON_MARKS = ("pyvenv.cfg", "conda-meta", "lib/pkgconfig/python3.pc")
_TK = os.path.abspath(f"{__file__}/../../../..")


def parent_of(path: str) -> str:
    """The top folder is the empty string."""
    return path.rpartition("/")[0]


class Roots:
    def __init__(self, scope: Scope, ignored: Sequence[str]) -> None:
        """`ignored` are tk's own folders."""
        self.checkout = scope.checkout
        self.home = os.path.normpath(os.path.expanduser("~"))
        self.temporary = {SHORT_FOLDER, temporary_folder(), "/var/tmp"}
        self.folders: dict[str, list[str]] = {SYSTEM: [""], PRIVATE: [""], HOME: [self.home]}
        """Of each root."""
        self._known: dict[str, tuple[str, int]] = {"": (PRIVATE, 0)}
        """For a folder: its root, and how much of the path that root stands for."""
        self._wide = set(_lineages([self.home, scope.checkout, *self.temporary]))
        """These folders hold too much, so they stay private even if a variable names one."""
        self.above = self._wide | set(_lineages(ignored))
        """The roots, tk's own folders, and those that lead to any of them."""

        self._known |= dict.fromkeys(_SYSTEM_FOLDERS, (SYSTEM, 0)) | dict.fromkeys(_USERS_FOLDERS, (PRIVATE, 0))
        self._known |= dict.fromkeys(_IGNORED_FOLDERS, (IGNORED, 0))
        self._mark(PRIVATE, [self.home, *self.temporary])
        checkouts = list(filter(None, (scope.checkout, scope.original)))
        self._mark(CHECKOUT, checkouts)
        self.folders[CHECKOUT] = checkouts[:1]
        own = [os.path.join(top, folder) for top in checkouts or ["/"] for folder in (*scope.own, *scope.held)]
        self._known |= {os.path.normpath(folder): (IGNORED, 0) for folder in own}
        self._mark(IGNORED, (folder for folder in (*ignored, *self._ccache(scope)) if folder not in self._wide))

        wanted = [(name, self._usable(name, folders)) for name, folders in self._named(scope)]
        for name, folders in wanted:
            self.folders[name] = folders
        for name, folders in reversed(wanted):  # If a folder has two names, the first wins.
            self._mark(name, folders)
            self.above.update(_lineages(folders))
        self._found: dict[str, tuple[str, int]] = {}

    def locate(self, path: str) -> tuple[str, str]:
        """The root of a normal, absolute path, and the rest of it."""
        folder = path.rpartition("/")[0]
        folder = path if folder in self.temporary else folder
        root, length = self._known.get(path) or self._found.get(folder) or self._of_folder(folder)
        return root, path[length:]

    def paths(self, root: str, rest: str) -> list[str]:
        """What a name stands for here: one path for each folder of the root."""
        if root == LOADER:
            return self._installed.get(rest) or [folder + rest for folder in _LOADER_FOLDERS]
        paths = [folder + rest or "/" for folder in self.folders.get(root, ())]
        return list(map(os.path.normpath, paths)) if rest.startswith("/..") else paths

    @cached_property
    def _installed(self) -> dict[str, list[str]]:
        """The libraries in the loader's cache, by `/NAME`."""
        found: dict[str, list[str]] = {}
        with suppress(OSError), open(LOADER_CACHE, "rb") as stream:
            for path in sorted(set(re.findall(r"\0(/[^\0]+)", os.fsdecode(stream.read())))):
                found.setdefault(path[path.rindex("/") :], []).append(path)
        return found

    def _of_folder(self, folder: str) -> tuple[str, int]:
        missing = []
        while not (found := self._known.get(folder) or self._found.get(folder)):
            missing.append(folder)
            folder = parent_of(folder)
        self._found[folder] = found
        for folder in reversed(missing):
            found = self._found[folder] = self._below(found, folder)
        return found

    def _below(self, above: tuple[str, int], folder: str) -> tuple[str, int]:
        parent, _, name = folder.rpartition("/")
        if parent in self.temporary and _SCRATCH.match(name):
            return IGNORED, 0
        if above[0] == PRIVATE and folder not in self._wide and _is_python(folder):
            return SYSTEM, 0
        return above

    def _mark(self, root: str, folders: Iterable[str]) -> None:
        for folder in folders:
            for spelling in {os.path.realpath(folder), os.path.normpath(folder)} - {"/"}:
                self._known[spelling] = (root, 0 if root in (PRIVATE, IGNORED) else len(spelling))

    def _usable(self, name: str, folders: Iterable[str]) -> list[str]:
        """Without repeats, and without those that have a better name already."""
        self._found = {}
        usable: dict[str, str] = {}
        for folder in map(_normal, filter(os.path.isabs, folders)):
            root = self.locate(f"{folder}/x")[0]
            unfit = root == IGNORED or folder in self._wide or (name != PATH and _DISTRIBUTION.match(folder))
            if folder != "/" and (root != CHECKOUT or name == PYTHON) and (name[0] == _GIVEN or not unfit):
                usable.setdefault(os.path.realpath(folder), folder)
        if name == PATH:  # /bin is often a link to /usr/bin, and both spellings must be known.
            self._mark(PATH, (f for f in folders if os.path.isabs(f) and os.path.realpath(f) in usable))
        return list(usable.values())

    def _named(self, scope: Scope) -> Iterator[tuple[str, list[str]]]:
        env = scope.env
        yield from ((_GIVEN + name.replace(":", "_"), [folder]) for name, folder in scope.roots.items())
        yield from ((name, env.get(name, "").split(":")) for name in _ROOT_VARIABLES)
        # CANN's `latest` is a folder of links into the release beside it.
        homes = (os.path.normpath(env.get(name, "")) for name in CANN_VARIABLES)
        yield "CANN releases", [parent_of(home) for home in homes if home.endswith("/latest")]
        pythons = (folder for folder in env.get(PATH, "").split(":") if os.path.isfile(f"{folder}/python3"))
        yield PYTHON, list(filter(_is_python, [os.path.dirname(os.path.normpath(next(pythons, "/")))]))
        yield "user site", [f"{env.get('PYTHONUSERBASE') or f'{self.home}/.local'}/lib"]
        yield "tk", [] if _TK.endswith("-packages") else [_TK]

    def _ccache(self, scope: Scope) -> list[str]:
        env, home = scope.env, self.home
        parents = (env.get("XDG_CACHE_HOME") or f"{home}/.cache", env.get("XDG_CONFIG_HOME") or f"{home}/.config")
        chosen = filter(None, map(env.get, ("CCACHE_DIR", "CCACHE_TEMPDIR")))
        return [f"{home}/.ccache", *(f"{parent}/ccache" for parent in parents), *chosen]


def _normal(folder: str) -> str:
    return os.path.realpath(folder) if ".." in folder else os.path.normpath(folder)


def _is_python(folder: str) -> bool:
    return any(os.path.exists(f"{folder}/{mark}") for mark in _PYTHON_MARKS)


def _lineages(folders: Iterable[str]) -> Iterator[str]:
    for folder in filter(None, folders):
        yield from (*lineage(folder), *lineage(os.path.realpath(folder)))
