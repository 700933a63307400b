"""Describe an action's source files."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Collection

from toolkit.engine.digests import FOLDER, LINK, DigestCache, Manifest
from toolkit.errors import TkError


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
