"""Turn a manifest into Directory messages, and a Tree message back into a manifest."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from google.protobuf.message import DecodeError

from toolkit.engine.action import is_inside
from toolkit.engine.digests import EMPTY_FOLDER, EXECUTABLE, FILE, FOLDER, LINK, Entry, Manifest
from toolkit.engine.remote import reapi_pb2 as pb
from toolkit.engine.remote.blobs import Blobs, Digest, add_blob
from toolkit.engine.remote.errors import Unusable

MOST_ENTRIES = 250_000
MOST_PATH_BYTES = 2048
_MOST_NAME_BYTES = 255


def encode_directories(manifest: Manifest) -> list[bytes]:
    """Each distinct folder of `manifest`, encoded, the root first."""
    folders: dict[str, Manifest] = defaultdict(dict, {"": {}})
    for path, entry in manifest.items():
        if entry[0] == FOLDER:
            folders.setdefault(path, {})
        while path:
            path, _, name = path.rpartition("/")
            if folders[path].setdefault(name, entry) != entry:
                raise Unusable(f"{path}/{name} is both a folder and a file".lstrip("/"))
            entry = EMPTY_FOLDER

    encoded: dict[str, bytes] = {}
    for path in sorted(folders, key=len, reverse=True):  # A folder's path is longer than its parent's.
        directory = pb.Directory()
        for name, (kind, content, size) in sorted(folders[path].items()):  # Code points sort as UTF-8 does.
            if kind == FOLDER:
                below = encoded[f"{path}/{name}" if path else name]
                directory.directories.add(name=name, digest=Digest.of(below).message())
            elif kind == LINK:
                directory.symlinks.add(name=name, target=content)
            else:
                directory.files.add(name=name, digest=Digest(content, size).message(), is_executable=kind == EXECUTABLE)
        encoded[path] = directory.SerializeToString()
    return list(dict.fromkeys(reversed(encoded.values())))


def add_tree(blobs: Blobs, manifest: Manifest) -> Digest:
    root, *children = encode_directories(manifest)
    for directory in (root, *children):  # buildbox-casd hides a result unless it has each as a blob too.
        add_blob(blobs, directory)
    return add_blob(blobs, pb.Tree(root=root, children=children).SerializeToString())


def decode_tree(data: bytes, top: str) -> Manifest:
    """The entries of a tree from the server, by paths that start with the folder `top`."""
    try:
        return dict(_walk(pb.Tree.FromString(data), top))
    except DecodeError:
        raise Unusable(f"the listing of {top} is malformed") from None


def file_entry(node: pb.FileNode | pb.OutputFile) -> Entry:
    return (EXECUTABLE if node.is_executable else FILE, *Digest.read(node.digest))


def link_entry(node: pb.SymlinkNode | pb.OutputSymlink) -> Entry:
    if "\0" in node.target or not 0 < len(node.target.encode()) <= MOST_PATH_BYTES:
        raise Unusable(f"a link cannot lead to {node.target!r:.200}")
    return (LINK, node.target, 0)


def _walk(tree: pb.Tree, top: str) -> Iterator[tuple[str, Entry]]:
    children = {Digest.of(child): child for child in (b"", *tree.children)}
    listings: dict[bytes, dict[str, Entry | bytes]] = {}
    pending, count = [(top, tree.root)], 0
    while pending:
        folder, encoded = pending.pop()
        if encoded not in listings:
            listings[encoded] = _listing(folder, pb.Directory.FromString(encoded), children)
        count += len(listings[encoded])
        if count > MOST_ENTRIES:  # A few folders that share their children can stand for billions of paths.
            raise Unusable(f"{top} holds more than {MOST_ENTRIES} entries")
        if not listings[encoded]:
            yield folder, EMPTY_FOLDER
        for name, content in listings[encoded].items():
            path = f"{folder}/{name}"
            if len(path.encode()) > MOST_PATH_BYTES:
                raise Unusable(f"a path in {folder:.200} is longer than {MOST_PATH_BYTES} bytes")
            if isinstance(content, bytes):
                pending.append((path, content))
            else:
                yield path, content


def _listing(folder: str, directory: pb.Directory, children: dict[Digest, bytes]) -> dict[str, Entry | bytes]:
    """What each name stands for: an entry, or an encoded folder."""
    named: list[tuple[str, Entry | bytes]] = [(node.name, file_entry(node)) for node in directory.files]
    named += [(node.name, link_entry(node)) for node in directory.symlinks]
    for node in directory.directories:
        if (child := children.get(Digest.read(node.digest))) is None:
            raise Unusable(f"the listing of {folder}/{node.name} is missing")
        named.append((node.name, child))
    listing = dict(named)
    if len(listing) < len(named):
        raise Unusable(f"{folder} holds two entries of one name")
    for name in listing:
        if "/" in name or not is_inside(name) or len(name.encode()) > _MOST_NAME_BYTES:
            raise Unusable(f"{folder} holds {name!r:.200}, which is no plain file name")
    return listing
