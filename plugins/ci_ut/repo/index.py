"""Remember what was read from the checkout, and what was worked out from it, for as long as it holds.

A *fact* is what one reader makes of one path, such as a file's includes. Opening the index compares each
fact's file with its signature and reads again those that differ. If a fact has then changed, all that was
*derived* is dropped; an edit that leaves the includes alone costs one read.
"""

from __future__ import annotations

import marshal
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from ci_ut.repo import cmake
from toolkit import TkError, cpp_includes, cpp_strings, log, read_text

if TYPE_CHECKING:
    from toolkit import Workspace

T = TypeVar("T")

# Raise the number when a reader or a derived value changes. marshal and signatures vary between Pythons.
_FILE = f"ci_ut-index.v2-py{sys.version_info[0]}{sys.version_info[1]}"
_LONGEST_PATH, _DEEPEST_PATH = 4096, 200
_NEVER_READ = (".md", ".swp", "~")
_NAME_LIKE = re.compile(r"\w*\d\w*").fullmatch

FILE, FOLDER, LINK = "file", "folder", "link"


class Index:
    """Paths are from the workspace root. Whatever is missing is empty."""

    def __init__(self, workspace: Workspace, key: str) -> None:
        """`key` holds all that derived values rest on besides facts."""
        self._workspace = workspace
        self._root = str(workspace.root)
        self._key = key
        self._facts: dict[tuple[str, str], tuple[int | None, bytes]] = {}
        self._derived: dict[str, Any] = {}
        self._unpacked: dict[tuple[str, str], Any] = {}
        self._real: dict[str, tuple[str, str | None]] = {"": ("", FOLDER)}
        self._dirty = False
        self._load()

    def includes(self, path: str) -> list[str]:
        found: list[str] = self._fact("includes", path)
        return found

    def commands(self, folder: str) -> list[cmake.Command]:
        """Those of the folder's CMakeLists.txt."""
        return self._fact("commands", f"{folder}/CMakeLists.txt") if "CMakeLists.txt" in self.listing(folder) else []

    def names(self, path: str) -> list[str]:
        """The string literals of a C++ file that could name a SoC."""
        found: list[str] = self._fact("names", path)
        return found

    def listing(self, folder: str) -> dict[str, str]:
        """The kind of each entry, in order of name."""
        found: dict[str, str] = self._fact("listing", folder)
        return found

    def folders(self, folder: str) -> list[str]:
        prefix = f"{folder}/" if folder else ""
        return [name for name in self.listing(folder) if name[0] != "." and self.locate(prefix + name)[1] == FOLDER]

    def files_below(self, folder: str) -> Iterator[str]:
        pending = [folder] if self.locate(folder)[1] == FOLDER else []
        seen = set()
        while pending:
            folder = pending.pop()
            if (real := self.locate(folder)[0]) in seen:
                continue
            seen.add(real)
            for name, kind in self.listing(real).items():
                path = f"{folder}/{name}"
                kind = (self.locate(path)[1] or "") if kind == LINK else kind
                if kind == FOLDER:
                    pending.append(path)
                elif kind == FILE:
                    yield path

    def locate(self, path: str) -> tuple[str, str | None]:
        """Where a normalised path leads once links are followed, and whether a file, a folder or nothing is there."""
        if path not in self._real:
            if len(path) > _LONGEST_PATH or path.count("/") > _DEEPEST_PATH or "\0" in path:
                return path, None
            parent, _, name = path.rpartition("/")
            real, kind = self.locate(parent)
            kind = self._entry(real, name) if kind == FOLDER else None
            real = f"{real}/{name}" if real else name
            if kind == LINK:
                real, kind = self._fact("link", real)
            self._real[path] = real, kind
        return self._real[path]

    def derived(self, name: str, compute: Callable[[], T]) -> T:
        """`compute` must read only through this index, and return plain values that marshal can write."""
        if name not in self._derived:
            self._derived[name] = compute()
            self._dirty = True
        value: T = self._derived[name]
        return value

    def save(self) -> None:
        """Each writer replaces the whole file, so several may run at once. A read-only checkout does without."""
        if not self._dirty:
            return
        data = marshal.dumps((self._key, self._facts, self._derived))
        draft = None
        try:
            final = self._workspace.state_dir / _FILE
            draft = final.with_name(f"{_FILE}.{os.urandom(6).hex()}")
            draft.write_bytes(zlib.crc32(data).to_bytes(4, "big") + data)
            os.replace(draft, final)
        except (OSError, TkError) as error:
            log.debug("the index was not saved", error=str(error))
        finally:
            if draft:
                draft.unlink(missing_ok=True)
        self._dirty = False

    def _entry(self, folder: str, name: str) -> str | None:
        # Lists and logs come and go in the root, so its whole listing is no fact.
        return self.listing(folder).get(name) if folder else self._fact("kind", name)

    def _load(self) -> None:
        with suppress(OSError, TkError):
            data = memoryview((self._workspace.state_dir / _FILE).read_bytes())
            if data[4:] and zlib.crc32(data[4:]).to_bytes(4, "big") == data[:4]:
                key, self._facts, derived = marshal.loads(data[4:])
                self._derived = derived if key == self._key else {}
        signature = self._workspace.files.signature
        stale = [fact for fact, (old, _) in self._facts.items() if old is None or old != signature(fact[1])]
        for reader, path in stale:
            before = marshal.loads(self._facts.pop((reader, path))[1])
            # With nothing derived left to save, a fact can wait until it is asked for.
            if self._derived and not self._still_reads(reader, path, before):
                self._derived = {}
            self._dirty = True

    def _still_reads(self, reader: str, path: str, value: object) -> bool:
        try:
            return bool(self._fact(reader, path) == value)
        except TkError:  # It will be raised again if the fact is still needed.
            return False

    def _fact(self, reader: str, path: str) -> Any:
        key = (reader, path)
        if key not in self._unpacked:
            if key in self._facts:
                self._unpacked[key] = marshal.loads(self._facts[key][1])
            else:
                # A signature follows links, so it cannot vouch for one.
                signature = None if reader == "link" else self._workspace.files.signature(path)
                self._unpacked[key] = value = self._read(reader, path)
                self._facts[key] = signature, marshal.dumps(value)
                self._dirty = True
        return self._unpacked[key]

    def _read(self, reader: str, path: str) -> Any:
        absolute = f"{self._root}/{path}"
        if reader == "listing":
            return _listing(absolute, path)
        if reader == "kind":
            return LINK if os.path.islink(absolute) else _kind(absolute)
        if reader == "link":
            real = os.path.relpath(os.path.realpath(absolute), self._root)
            return "" if real == "." else real, _kind(absolute)
        text = read_text(absolute, errors="replace", shown=path) if os.path.isfile(absolute) else ""
        if reader == "includes":
            return [('"' if form == "quoted" else "<") + name for name, form in cpp_includes(text) if form != "macro"]
        if reader == "commands":
            return cmake.parse_commands(text)
        return [literal for literal in cpp_strings(text) if _NAME_LIKE(literal)]


def _kind(absolute: str) -> str | None:
    return FOLDER if os.path.isdir(absolute) else FILE if os.path.isfile(absolute) else None


def _listing(absolute: str, shown: str) -> dict[str, str]:
    try:
        with os.scandir(absolute) as entries:
            kinds = {e.name: LINK if e.is_symlink() else FOLDER if e.is_dir() else FILE for e in entries}
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise TkError(f"cannot list {shown}: {error.strerror}; tests cannot be chosen without it") from None
    return {name: kinds[name] for name in sorted(kinds) if kinds[name] != FILE or not name.endswith(_NEVER_READ)}
