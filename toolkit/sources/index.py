"""The checkout as one run sees it: through stored facts, each checked once."""

from __future__ import annotations

import copy
import marshal
import os
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from fnmatch import filter as matching
from hashlib import sha256
from typing import TYPE_CHECKING, Any, TypeVar

from toolkit.engine.facts import FileFacts, FileReader, code_digest, pack
from toolkit.engine.signatures import UNSETTLED
from toolkit.errors import TkError
from toolkit.sources.cmake import Command, read_commands
from toolkit.sources.includes import read_includes
from toolkit.state import load_state, save_state

if TYPE_CHECKING:
    from pathlib import Path

    from toolkit import WorkspaceFiles

T = TypeVar("T")

FILE, FOLDER, LINK = "file", "folder", "link"

_LONGEST_PATH, _DEEPEST_PATH = 4096, 200
_NEVER_READ = (".md", ".swp", "~")
_VERSION = "version"


class Index:
    """`workspace.index`. Paths are from the root of `files`, and whatever is missing is empty."""

    def __init__(self, files: WorkspaceFiles, state_file: Path | None = None) -> None:
        self._files = files
        self._facts = FileFacts(state_file)
        self._journal = self._facts.journal
        if self._journal.entries.get(_VERSION) != code_digest(__file__):
            self._journal.restart({_VERSION: code_digest(__file__)})
        self._shared_file: Path | None = None
        self._computed: set[str] = set()
        self._packed: dict[str, bytes] = {}
        self._values: dict[str, Any] = {}
        self._real: dict[str, tuple[str, str | None]] = {}
        self._used: set[str] = set()

    def share(self, file: Path) -> None:
        """Keep a copy in `file`, and start from that if this checkout has no index yet."""
        self._shared_file = file
        if len(self._journal.entries) == 1 and (saved := load_state(file) or {}).get(_VERSION) == code_digest(__file__):
            self._journal.restart(saved)

    def save(self) -> None:
        """The core calls it when a command ends."""
        self._facts.save()
        if self._shared_file and self._computed:
            save_state(self._shared_file, self._journal.entries)
            self._computed.clear()

    def read(self, reader: FileReader[T], path: str) -> T:
        value: T = self._fact(f"{reader.name} {path}")
        return value

    def includes(self, path: str) -> list[tuple[str, str]]:
        return self.read(read_includes, path)

    def commands(self, folder: str) -> list[Command]:
        """Those of the folder's CMakeLists.txt."""
        return self.read(read_commands, f"{folder}/CMakeLists.txt") if "CMakeLists.txt" in self.listing(folder) else []

    def derived(self, name: str, key: str, compute: Callable[[Index], T]) -> T:
        """What `compute` gave before, if the facts that it used are the same. So most edits cost one read.

        It may depend only on `key` and on the index that it is given, and must return plain values.
        """
        key += code_digest(compute.__code__.co_filename)
        digest = sha256(key.encode(errors="replace")).digest()
        known = self._journal.entries.get(f"derived {name}")
        with suppress(TkError, KeyError):  # A file that cannot be read, or whose reader is gone, may not be needed now.
            if known and known[0] == digest and known[2] == self._state_of(known[1]):
                value: T = marshal.loads(known[3])
                return value
        view = copy.copy(self)
        view._real, view._used = {}, set()
        value = compute(view)
        used = "\0".join(sorted(view._used))  # Linux checks the files of one folder faster if they come together.
        self._journal.set(f"derived {name}", (digest, used, self._state_of(used), pack(value)))
        self._computed.add(name)
        return value

    def listing(self, folder: str) -> dict[str, str]:
        """The kind of each entry, in order of name."""
        real, kind = self.locate(folder)
        found: dict[str, str] = self._fact(f"listing {real}") if kind == FOLDER else {}
        return found

    def kind(self, path: str) -> str:
        """As in a listing; empty if there is nothing."""
        return str(self._fact(f"kind {path}") or "")

    def is_file(self, path: str) -> bool:
        return self.locate(path)[1] == FILE

    def is_folder(self, path: str) -> bool:
        return self.locate(path)[1] == FOLDER

    def folders(self, folder: str) -> list[str]:
        return [name for name in self.listing(folder) if name[0] != "." and self.is_folder(f"{folder}/{name}")]

    def files_below(self, folder: str, skipping: Collection[str] = ()) -> Iterator[str]:
        """`skipping` names folders that are not entered."""
        pending, seen = [folder], set()
        while pending:
            folder = pending.pop()
            if (real := self.locate(folder)[0]) in seen:
                continue
            seen.add(real)
            for name, kind in self.listing(folder).items():
                path = f"{folder}/{name}"
                kind = (self.locate(path)[1] or "") if kind == LINK else kind
                if kind == FOLDER and name not in skipping:
                    pending.append(path)
                elif kind == FILE:
                    yield path

    def glob(self, pattern: str) -> list[str]:
        """The paths that match, where `*` stays within a name. The first name is taken as it is."""
        first, *names = pattern.split("/")
        paths = [first]
        for wanted in names:
            paths = [f"{path}/{name}" for path in paths for name in _matching(self.listing(path), wanted)]
        return paths

    def locate(self, path: str) -> tuple[str, str | None]:
        """Where a normalised path leads once links are followed, and whether a file, a folder or nothing is there."""
        if path not in self._real:
            if len(path) > _LONGEST_PATH or path.count("/") > _DEEPEST_PATH or "\0" in path:
                return path, None
            parent, _, name = path.rpartition("/")
            if name in ("", ".", ".."):
                return "" if path == "." else path, FOLDER
            real, kind = self.locate(parent)
            inside = f"{real}/{name}" if real else name
            if kind != FOLDER:
                kind = None
            elif real and not real.endswith(".."):
                kind = self._fact(f"listing {real}").get(name)
            else:  # Lists and logs come and go in the root and above it, so those listings are no facts.
                kind = self._fact(f"kind {inside}")
            self._real[path] = self._fact(f"link {inside}") if kind == LINK else (inside, kind)
        return self._real[path]

    def _fact(self, key: str) -> Any:
        self._used.add(key)
        if key not in self._values:
            self._values[key] = marshal.loads(self._checked(key))
        return self._values[key]

    def _state_of(self, keys: str) -> bytes:
        """Most of a warm run is spent here, so a fact whose file is unchanged takes a short path."""
        packed, entries, used = self._packed, self._journal.entries, keys.split("\0") if keys else []
        can_be_trusted = tuple(f"{reader} " for reader in ("listing", *FileReader.known))
        new = [key for key in used if key not in packed and key.startswith(can_be_trusted)]
        signatures = self._files.signatures([key.partition(" ")[2] for key in new])
        for key, known, signature in zip(new, map(entries.get, new), signatures, strict=True):
            if known and known[0] == signature:
                packed[key] = known[2]
        return sha256(b"".join([packed.get(key) or self._checked(key) for key in used])).digest()

    def _checked(self, key: str) -> bytes:
        if key not in self._packed:
            reader, _, path = key.partition(" ")
            root, signature = self._files.root, self._files.signature(path)
            if signature is None or reader == "link":  # A signature follows links, so it says nothing of one.
                signature = UNSETTLED
            if look := _LOOKS.get(reader):
                self._packed[key] = self._facts.packed(key, signature, lambda: look(root, path))
            else:
                self._packed[key] = self._facts.of_text(
                    key, signature, FileReader.known[reader], f"{root}/{path}", path
                )
        return self._packed[key]


def _matching(names: Collection[str], wanted: str) -> list[str]:
    return [wanted] if wanted in names else matching(names, wanted) if "*" in wanted else []


def _kind(root: str, path: str) -> str | None:
    return LINK if os.path.islink(f"{root}/{path}") else _kind_of_target(f"{root}/{path}")


def _link(root: str, path: str) -> tuple[str, str | None]:
    real = os.path.relpath(os.path.realpath(f"{root}/{path}"), root)
    return "" if real == "." else real, _kind_of_target(f"{root}/{path}")


def _kind_of_target(absolute: str) -> str | None:
    return FOLDER if os.path.isdir(absolute) else FILE if os.path.isfile(absolute) else None


def _listing(root: str, path: str) -> dict[str, str]:
    try:
        with os.scandir(f"{root}/{path}") as entries:
            kinds = {e.name: LINK if e.is_symlink() else FOLDER if e.is_dir() else FILE for e in entries}
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise TkError(f"cannot list {path}: {error.strerror}; tk cannot tell what depends on it") from None
    return {name: kinds[name] for name in sorted(kinds) if kinds[name] != FILE or not name.endswith(_NEVER_READ)}


_LOOKS: dict[str, Callable[[str, str], object]] = {"kind": _kind, "link": _link, "listing": _listing}
