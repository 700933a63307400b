"""Make the record of a run: choose a question for each of its inputs, and note the disk's answer."""

from __future__ import annotations

import os
import re
import stat
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from toolkit.engine.observe.disk import Disk, counted_names, suffix_of
from toolkit.engine.observe.events import ABSENT, LIBRARIES, LISTED, PROBED, READ, RESOLVED, SOUGHT, Event
from toolkit.engine.observe.implied import with_implied
from toolkit.engine.observe.inputs import InputEvents
from toolkit.engine.observe.record import CHECKOUT, CONTENT, DESTINATION, MATCHES, NAMES, TYPE, Facts, Record, question
from toolkit.engine.observe.roots import HOME, LIBRARY_PATH, LOADER, PATH, PRIVATE, PYTHON, SYSTEM, Roots, parent_of
from toolkit.engine.observe.scope import Scope
from toolkit.engine.observe.spelling import Speller
from toolkit.engine.trees import lineage

_CMAKE_FILES = ("/CMakeLists.txt", ".cmake")
_USUAL_IN_HOME = ("", "/.cache", "/.config", "/.cmake", "/.local", "/.local/share")
_FOR_ALL_PACKAGES = re.compile(r"(/(usr|local|opt|etc|s?bin|lib\w*|include|share|cmake|pkgconfig|\w+-linux-gnu))*")
_CMAKE_SEARCHES = re.compile(r"/((include|lib(x?32|64)?|share|cmake|CMake|s?bin)/.*)?")
_TAKE_ALL = frozenset(("bash", "dash", "sh", "zsh", "ls", "cp", "tar"))
"""These list a folder only to use what is in it."""
_LIBRARY = re.compile(r"/lib[^/]*\.so(\.[^/]*)?$")

_Name = tuple[str, str, str]
"""The kind, the root and the rest of a question."""


class Recorder:
    def __init__(self, events: Sequence[Event], scope: Scope, roots: Roots, started_ns: int) -> None:
        self._scope = scope
        self._roots = roots
        self._started_ns = started_ns
        self._speller = Speller()
        self.inputs = InputEvents(list(with_implied(events, roots)), roots, self._speller)
        self._programs: dict[str, defaultdict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        """For each letter and path, the programs."""
        self._readers: dict[str, set[str]] = {}
        """Of each file, even one that the key holds."""
        self._private: set[_Name] = set()

    def record(self, disk: Disk, notes: dict[str, str]) -> Record:
        """`notes` join the outside part."""
        for letter, program, path in self.inputs:
            if self._scope.cmake or not self._is_cmakes(program, path):
                self._programs[letter][path].add(program)
        self._readers = dict(self._programs[READ])
        inside, outside, private = dict[str, str](), notes, dict[str, str]()
        for name in dict.fromkeys(self._names()):
            is_private = name[1] == PRIVATE or name in self._private
            part = private if is_private else inside if name[1] == CHECKOUT else outside
            part[question(*name)] = disk.answer(question(*name), self._roots)
        # After the answers, so that none of them is newer than this check.
        unstable = next((f"{self._shown(path)} changed during the run" for path in self._changed()), "")
        return Record(Facts(inside), Facts(outside), Facts(private), unstable)

    def _shown(self, path: str) -> str:
        root, rest = self._roots.locate(path)
        return rest[1:] if root == CHECKOUT else path

    def _is_cmakes(self, program: str, path: str) -> bool:
        return (program == "cmake" or path.endswith(_CMAKE_FILES)) and self._roots.locate(path)[0] == CHECKOUT

    def _names(self) -> Iterator[_Name]:
        for letter, name_for in (
            (READ, self._read),
            (RESOLVED, self._resolved),
            (PROBED, self._probed),
            (ABSENT, self._absent),
            (LISTED, self._listed),
            (LIBRARIES, self._libraries),
            (SOUGHT, lambda path, *_: [(TYPE, LOADER, path)]),
        ):
            touched = self._programs[letter]
            for path, programs in list(touched.items()):
                root, rest = self._roots.locate(path)
                if root == PRIVATE and programs == {"cmake"} and letter in (PROBED, ABSENT, LISTED):
                    root, rest = self._beside_path(path)
                names = [] if self._is_declared(path, root, rest) else list(name_for(path, root, rest))
                if not names and letter != LISTED:
                    del touched[path]
                yield from names

    def _beside_path(self, path: str) -> tuple[str, str]:
        """CMake looks for packages above each folder on PATH. Name those paths from PATH, so they are not private."""
        rests = (path[len(top) :] for top in map(parent_of, self._roots.folders[PATH]) if path.startswith(top))
        rest = next((rest for rest in rests if _CMAKE_SEARCHES.fullmatch(f"{rest}/")), None)
        return (PRIVATE, path) if rest is None else (PATH, f"/..{rest}")

    def _is_declared(self, path: str, root: str, rest: str) -> bool:
        declared = self._scope.declared
        return bool(declared) and (path in declared or (root == CHECKOUT and rest[1:] in declared))

    def _read(self, path: str, root: str, rest: str) -> Iterator[_Name]:
        mode = _mode(path)
        if stat.S_ISDIR(mode):
            self._programs[RESOLVED][path] |= self._programs[READ][path]
        if mode and not stat.S_ISREG(mode):
            return
        readers = stat.S_IROTH if path.startswith("/etc/") else stat.S_IROTH | stat.S_IRGRP
        if (root == CHECKOUT and "/." in rest) or (root == SYSTEM and not mode & readers):
            self._private.add((CONTENT, root, rest))
        yield CONTENT, root, rest
        if library := _LIBRARY.search(path):  # The loader has looked for it in each of these folders.
            yield TYPE, LIBRARY_PATH, library[0]
            if root == SYSTEM:
                yield TYPE, LOADER, library[0]

    def _resolved(self, path: str, root: str, rest: str) -> Iterator[_Name]:
        if path in self._roots.above:
            return
        top = path[: len(path) - len(rest)]
        if self._speller.real(path) == self._speller.real(top) + rest or self._is_scanned(RESOLVED, path, root):
            self._programs[PROBED][path] |= self._programs[RESOLVED][path]
        else:
            yield DESTINATION, root, rest

    def _probed(self, path: str, root: str, rest: str) -> Iterator[_Name]:
        if path in self._programs[READ] or path in self._roots.above or self._is_scanned(PROBED, path, root):
            return
        if root != PRIVATE or path not in self._on_the_way:
            yield TYPE, root, rest

    @cached_property
    def _on_the_way(self) -> set[str]:
        """Folders that programs look at only to reach something else. They must not keep a result local."""
        reached = map(parent_of, (*self._programs[READ], *self.inputs.written))
        return {self._scope.env.get("OLDPWD", ""), *(folder for path in set(reached) for folder in lineage(path))}

    def _is_scanned(self, letter: str, path: str, root: str) -> bool:
        """CMake and `find` look at every file of a checkout, and that must not make an input of each."""
        return root == CHECKOUT and self._programs[letter][path] <= self._scanners_above(path)

    def _scanners_above(self, path: str) -> set[str]:
        return self._programs[LISTED].get(parent_of(path), set()) - _TAKE_ALL

    def _absent(self, path: str, root: str, rest: str) -> Iterator[_Name]:
        # The first missing part stands for all the paths below it.
        while rest.count("/") > 1 and not _mode(parent_of(path)):
            path, rest = parent_of(path), parent_of(rest)
        if root == PRIVATE:
            yield from self._absent_outside(path)
        else:
            yield TYPE, root, rest

    def _absent_outside(self, path: str) -> Iterator[_Name]:
        """The name of a missing file is no secret, unless it shows a private folder on the way."""
        roots, parent = self._roots, parent_of(path)
        if f"{roots.checkout}/".startswith(f"{parent}/") and roots.checkout:
            yield TYPE, CHECKOUT, f"/{os.path.relpath(path, roots.checkout)}"
        if parent in (roots.home + folder for folder in _USUAL_IN_HOME):
            yield TYPE, HOME, path.removeprefix(roots.home)
        else:
            public = parent in roots.above or parent.count("/") <= 1 or parent in self._above_system_files
            yield TYPE, SYSTEM if public else PRIVATE, path

    @cached_property
    def _above_system_files(self) -> set[str]:
        """Such as the folder in which pyenv keeps its Pythons."""
        folders = {parent_of(path) for path in self._programs[READ] if self._roots.locate(path)[0] == SYSTEM}
        return {above for folder in folders for above in lineage(folder)}

    def _listed(self, path: str, root: str, rest: str) -> Iterator[_Name]:
        if root == CHECKOUT and not self._takes_any_name(path):
            yield from self._globbed(path, rest)
        elif self._is_listing_kept(path, root, rest):
            yield NAMES, root, rest

    def _takes_any_name(self, folder: str) -> bool:
        """Whether the run might use any new file here. It would not if it only listed the folder in a tree's scan."""
        listers, paths = self._programs[LISTED][folder], []
        if "/.git/" in folder:  # Such as the tags, for `git describe`.
            return any(program.startswith("git ") for program in listers)
        if not self._scope.every_listing or folder in (self._scope.checkout, self._scope.original):
            return False
        with suppress(OSError):
            paths = [f"{folder}/{name}" for name in counted_names(folder)]
        if any(self._roots.locate(path)[0] != CHECKOUT or self.inputs.is_own(path) for path in paths):
            return False  # Its names change with each run.
        readers = [self._readers.get(path, set()) for path in paths if not os.path.isdir(path)]
        return bool(listers - self._scanners_above(folder) or (readers and listers.intersection(*readers)))

    def _is_listing_kept(self, path: str, root: str, rest: str) -> bool:
        if path in self._roots.temporary:
            return False
        return self._scope.every_listing or not _holds_all_installs(path, root, rest)

    def _globbed(self, folder: str, rest: str) -> Iterator[_Name]:
        """A run that read every `*.x` in a folder that it listed will read a new one too."""
        read, names = self._programs[READ], defaultdict(list)
        with suppress(OSError):
            for name in counted_names(folder):
                names[suffix_of(name)].append(name)
        for suffix, alike in names.items():
            paths = [f"{folder}/{name}" for name in alike if not self.inputs.is_own(f"{folder}/{name}")]
            if len(paths) == len(alike) and any(path in read for path in paths):
                others = (path for path in paths if path not in read and not os.path.isdir(path))
                if all(self._is_declared(path, *self._roots.locate(path)) for path in others):
                    yield MATCHES, CHECKOUT, f"{rest}/*{suffix}"

    def _libraries(self, path: str, root: str, rest: str) -> Iterator[_Name]:
        if path in self._roots.folders[LIBRARY_PATH] or path in self._roots.temporary:
            return
        if self._scope.growing in lineage(path) or _holds_all_installs(path, root, rest):
            # Many libraries come and go here. Only one that would hide a loaded library counts.
            loaded = filter(None, map(_LIBRARY.search, self._programs[READ]))
            yield from ((TYPE, root, rest + library[0]) for library in loaded)
        else:
            yield from [(MATCHES, root, f"{rest}/*.so")] if _mode(path) else self._absent(path, root, rest)

    def _changed(self) -> Iterator[str]:
        """The inputs that are no longer as the run saw them."""
        for path in self._programs[READ]:
            try:
                if os.stat(path).st_ctime_ns > self._started_ns:
                    yield path
            except PermissionError:
                pass
            except OSError:
                yield path
        yield from filter(_mode, self._programs[ABSENT])
        for folder in self._programs[LISTED]:
            root, rest = self._roots.locate(folder)
            if root != CHECKOUT and self._is_new(folder) and self._is_listing_kept(folder, root, rest):
                with suppress(OSError):
                    paths = (f"{folder}/{name}" for name in counted_names(folder))
                    yield from (p for p in paths if os.path.isfile(p) and self._is_new(p) and not self.inputs.is_own(p))

    def _is_new(self, path: str) -> bool:
        return bool(_mode(path)) and os.stat(path).st_ctime_ns > self._started_ns


def _holds_all_installs(path: str, root: str, rest: str) -> bool:
    """Whether any `apt install` or `pip install` may change the names in this folder."""
    shared = _FOR_ALL_PACKAGES.fullmatch(rest if root == PYTHON else path)
    return bool(shared) or path.endswith("-packages") or (root, rest) == (PATH, "")


def _mode(path: str) -> int:
    """0 if it is missing."""
    try:
        return os.stat(path or "/").st_mode
    except OSError:
        return 0
