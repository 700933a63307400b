"""Describe an action's source files."""

from __future__ import annotations

import marshal
import os
import posixpath
import stat
from collections.abc import Callable, Collection
from functools import cached_property

from toolkit.engine.digests import EMPTY_FOLDER, FOLDER, LINK, Entry, Manifest, kind_of, stream_file
from toolkit.engine.facts import FileFacts
from toolkit.engine.signatures import MISSING, UNSETTLED, is_settled, signature_of
from toolkit.errors import TkError


class DigestCache:
    """Entries of source files, hashed again only when their signature changes."""

    def __init__(self, root: str, state_dir: Callable[[], str]) -> None:
        """`state_dir` is called only once a file is looked at, since it makes the folder."""
        self.root = root
        self._state_dir = state_dir
        self._seen: dict[str, Entry | None] = {}
        self.signatures: dict[str, int] = {}
        """Of each path looked at in this run, as it was before it was read."""

    def entry(self, path: str) -> Entry | None:
        """What `path`, absolute or from the root, was when this run first looked; None if it is missing."""
        if path not in self._seen:
            self._seen[path] = self._look(path)
        return self._seen[path]

    def save(self) -> None:
        if self._seen:
            self._facts.save()

    @cached_property
    def _facts(self) -> FileFacts:
        return FileFacts(f"{self._state_dir()}/file-facts")

    def _look(self, path: str) -> Entry | None:
        absolute = path if path[0] == "/" else f"{self.root}/{path}"
        try:
            status = os.lstat(absolute)
            signature = self.signatures[path] = signature_of(status) if is_settled(status) else UNSETTLED
            packed = self._facts.packed(path, signature, lambda: self._read(path, absolute, status.st_mode))
        except (FileNotFoundError, NotADirectoryError):
            self.signatures[path] = MISSING
            self._facts.journal.set(path, None)
            return None
        except OSError as error:
            raise TkError(f"cannot read {path}: {error.strerror}; fix it, or leave it out of `sources`") from None
        entry: Entry = marshal.loads(packed)
        return entry

    @staticmethod
    def _read(path: str, absolute: str, mode: int) -> Entry:
        if stat.S_ISLNK(mode):
            return (LINK, os.readlink(absolute), 0)
        if stat.S_ISDIR(mode):
            return EMPTY_FOLDER
        if not stat.S_ISREG(mode):
            raise TkError(f"{path} is a pipe, socket or device; remove it, or leave it out of `sources`")
        return (kind_of(mode), *stream_file(absolute))


def snapshot(digests: DigestCache, paths: Collection[str]) -> tuple[Manifest, dict[str, str]]:
    """The entry of each path that exists, and where each path that was followed really is.

    A link to another input stays a link. Any other would dangle or lead out of the sandbox, so it is
    replaced by what it points to.
    """
    manifest: Manifest = {}
    followed: dict[str, str] = {}
    for path in paths:
        entry = digests.entry(path)
        if entry is None:
            continue
        if entry[0] == FOLDER:
            raise TkError(f"the input {path} is a folder; list its files")
        if entry[0] == LINK and not _stays_inside(digests.root, path, entry[1], paths):
            manifest[path] = entry
            _follow(digests, path, manifest, followed, ())
        else:
            manifest[path] = entry
    return manifest, followed


def _stays_inside(root: str, link: str, target: str, paths: Collection[str]) -> bool:
    resolved = posixpath.normpath(posixpath.join(posixpath.dirname(link), target))
    # Below a linked folder, `..` leads somewhere other than its spelling says.
    if os.path.realpath(f"{root}/{resolved}") != os.path.realpath(f"{root}/{link}"):
        return False
    return resolved in paths or any(path.startswith(f"{resolved}/") for path in paths)


def _follow(
    digests: DigestCache, path: str, manifest: Manifest, followed: dict[str, str], above: tuple[str, ...]
) -> None:
    real = os.path.realpath(f"{digests.root}/{path}")
    followed[path] = real
    entry = digests.entry(real)
    if entry is None or entry[0] == LINK:
        return  # Dangling, or a loop: it is copied as the link that it is.
    if entry[0] != FOLDER:
        manifest[path] = entry
        return
    if real in above or f"{os.path.realpath(os.path.dirname(f'{digests.root}/{path}'))}/".startswith(f"{real}/"):
        raise TkError(f"the input {path} links to a folder above itself; leave it out of `sources`")
    manifest.pop(path, None)
    for name in sorted(os.listdir(real)):
        _follow(digests, f"{path}/{name}", manifest, followed, (*above, real))
