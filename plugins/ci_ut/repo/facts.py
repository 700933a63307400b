"""Remember what was read from the checkout, and what was worked out from it, for as long as it holds.

A *fact* is what one reader makes of one path, such as a file's includes. It holds while the file has the same
signature or, failing that, the same content; so the facts of one checkout serve a fresh one. A *derived* value
holds while the facts that it used do: an edit that leaves the includes alone costs one read.
"""

from __future__ import annotations

import marshal
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from ci_ut.repo import cmake
from toolkit import TkError, cmake_calls, cpp_includes, cpp_strings, decode_text, format_size, load_state, save_state

if TYPE_CHECKING:
    from toolkit import Workspace

T = TypeVar("T")

FILE, FOLDER, LINK = "file", "folder", "link"

_NAME = "ci_ut-index"
_LARGEST_FILE = 64 << 20
_NEVER_READ = (".md", ".swp", "~")
_SOC_LIKE = re.compile(r"[A-Za-z]\w+\d\w*").fullmatch
_CALLED = re.compile(r"\b(\w+)\s*\(")
_OP_TYPE = re.compile(r"^[ \t]*OP_ADD\s*\(\s*(\w+)", re.MULTILINE)

_PARSERS: dict[str, Callable[[str], object]] = {
    "includes": lambda text: [
        ('"' if form == "quoted" else "<") + name for name, form in cpp_includes(text) if form != "macro"
    ],
    "commands": cmake.parse_commands,
    "called": lambda text: sorted({name.lower() for name in _CALLED.findall(text)}),
    "definition": lambda text: (_OP_TYPE.findall(text), list(filter(_SOC_LIKE, cpp_strings(text)))),
}


class _Fact(NamedTuple):
    signature: int | None
    digest: bytes
    """Of a file's content."""
    packed: bytes
    """The value, marshalled: most are only checked, and never unpacked."""


class Facts:
    """Paths are from the workspace root. Whatever is missing is empty."""

    def __init__(self, workspace: Workspace, repository: str) -> None:
        """Checkouts with the same `repository` share their facts through the cache folder."""
        self._workspace = workspace
        self._root = str(workspace.root)
        self._facts: dict[tuple[str, str], tuple[int | None, bytes, bytes]] = {}
        self._users: dict[tuple[str, str], int] = {}
        """For each fact, a bit for each derived value that used it."""
        self._bits: dict[str, int] = {}
        self._derived: dict[str, tuple[str, bytes]] = {}
        self._code = _digest_of_readers()
        self._state_files = [workspace.cache_dir / f"ci_ut/{_NAME}.{sha256(repository.encode()).hexdigest()[:12]}"]
        """The checkout's own, and last the shared one."""
        with suppress(TkError):  # A read-only checkout has no state folder.
            self._state_files.insert(0, workspace.state_dir / _NAME)
        for saved in map(load_state, self._state_files):
            if saved and saved[0] == self._code:
                _, self._facts, self._users, self._bits, self._derived = saved
                break
        self._checked: set[tuple[str, str]] = set()
        self._values: dict[tuple[str, str], Any] = {}
        self._dirty = self._worth_sharing = False

    def get(self, reader: str, path: str, user: int = 0) -> Any:
        """`user` is the number that `derived` gave to the computation that asks."""
        key = (reader, path)
        if key not in self._values:
            self._check(key)
            self._values[key] = marshal.loads(self._facts[key][2])
        if user:
            self._users[key] = self._users.get(key, 0) | user
        return self._values[key]

    def derived(self, name: str, key: str, compute: Callable[[int], T]) -> T:
        """`compute` must rest on `key` and facts alone, and return plain values that marshal can write."""
        bit = self._bits.setdefault(name, 1 << len(self._bits))
        key = sha256(key.encode(errors="replace")).hexdigest()
        if name in self._derived and self._derived[name][0] == key:
            with suppress(TkError):  # It will be raised again if the fact is still needed.
                for fact in [fact for fact, users in self._users.items() if users & bit]:
                    self._check(fact)
                if name in self._derived:
                    known: T = marshal.loads(self._derived[name][1])
                    return known
        self._derived.pop(name, None)
        self._users = {fact: users & ~bit for fact, users in self._users.items() if users != bit}
        value: Any = compute(bit)
        self._derived[name] = key, marshal.dumps(value)
        self._dirty = self._worth_sharing = True
        computed: T = value
        return computed

    def save(self) -> None:
        """Each writer replaces the whole file, so several may run at once."""
        if not self._dirty:
            return
        facts = self._facts
        if len(facts) > 2 * len(self._users):  # Drop what nothing seems to ask for any more.
            facts = {key: fact for key, fact in facts.items() if key in self._users or key in self._checked}
        for file in self._state_files if self._worth_sharing else self._state_files[:-1]:
            save_state(file, (self._code, facts, self._users, self._bits, self._derived))
        self._dirty = self._worth_sharing = False

    def _check(self, key: tuple[str, str]) -> None:
        """Bring a fact up to date. If its value changes, what was derived from it goes."""
        if key in self._checked:
            return
        reader, path = key
        signature, old = self._workspace.files.signature(path), self._facts.get(key)
        # A signature follows links, so it cannot vouch for one.
        if old is None or signature is None or signature != old[0] or reader == "link":
            before = _Fact._make(old) if old else None
            digest, packed = self._read(reader, path, before)
            if before and packed != before.packed and marshal.loads(packed) != marshal.loads(before.packed):
                users = self._users.get(key, 0)
                self._derived = {name: kept for name, kept in self._derived.items() if not self._bits[name] & users}
            self._facts[key] = signature, digest, packed
            self._dirty |= self._facts[key] != old
        self._checked.add(key)

    def _read(self, reader: str, path: str, before: _Fact | None) -> tuple[bytes, bytes]:
        absolute = f"{self._root}/{path}"
        value: Any
        digest = b""
        if reader == "listing":
            value = _listing(absolute, path)
        elif reader == "kind":
            value = LINK if os.path.islink(absolute) else _kind(absolute)
        elif reader == "link":
            real = os.path.relpath(os.path.realpath(absolute), self._root)
            value = "" if real == "." else real, _kind(absolute)
        else:
            data = _content(absolute, path)
            digest = sha256(data).digest()[:16]
            if before and before.digest == digest:
                return digest, before.packed
            value = _PARSERS[reader](decode_text(data, path, errors="replace"))
        return digest, marshal.dumps(value)


def _digest_of_readers() -> bytes:
    """An index that other code has made is a miss."""
    host = {sys.modules[reader.__module__].__file__ for reader in (cmake_calls, cpp_includes, cpp_strings, decode_text)}
    files = (*sorted(Path(__file__).parent.glob("*.py")), *sorted(Path(file) for file in host if file))
    return sha256(b"".join(file.read_bytes() for file in files)).digest()


def _kind(absolute: str) -> str | None:
    return FOLDER if os.path.isdir(absolute) else FILE if os.path.isfile(absolute) else None


def _content(absolute: str, shown: str) -> bytes:
    try:
        descriptor = os.open(absolute, os.O_RDONLY | os.O_NONBLOCK)  # Opening a pipe must not wait.
        try:
            if (size := os.fstat(descriptor).st_size) > _LARGEST_FILE:
                raise TkError(f"{shown} is larger than the limit of {format_size(_LARGEST_FILE)}; split it")
            return os.read(descriptor, size)
        finally:
            os.close(descriptor)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return b""
    except OSError as error:
        raise TkError(f"cannot read {shown}: {error.strerror}; tests cannot be chosen without it") from None


def _listing(absolute: str, shown: str) -> dict[str, str]:
    try:
        with os.scandir(absolute) as entries:
            kinds = {e.name: LINK if e.is_symlink() else FOLDER if e.is_dir() else FILE for e in entries}
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise TkError(f"cannot list {shown}: {error.strerror}; tests cannot be chosen without it") from None
    return {name: kinds[name] for name in sorted(kinds) if kinds[name] != FILE or not name.endswith(_NEVER_READ)}
