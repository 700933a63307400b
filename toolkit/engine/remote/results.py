"""Turn outputs into an ActionResult, and one from the server, which is not trusted, back into outputs."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from toolkit.engine.action import Action
from toolkit.engine.digests import EMPTY_FOLDER, EXECUTABLE, FILE, FOLDER, LINK, Entry, Manifest
from toolkit.engine.remote import reapi_pb2 as pb
from toolkit.engine.remote.blobs import Blobs, Digest
from toolkit.engine.remote.errors import Unusable
from toolkit.engine.remote.launcher import working_folder
from toolkit.engine.remote.merkle import add_tree, decode_tree, file_entry, link_entry

MOST_TREE_BYTES = 64 << 20


def file_digests(manifest: Manifest) -> dict[str, Digest]:
    return {path: Digest(*entry[1:]) for path, entry in manifest.items() if entry[0] in (FILE, EXECUTABLE)}


def encode_result(action: Action, outputs: Manifest) -> tuple[pb.ActionResult, Blobs]:
    """What a worker would have answered, and its folder listings. The log stays here: it may show secrets."""
    start = f"{action.strip_prefix}/" if action.strip_prefix else ""
    written = {start + path: entry for path, entry in outputs.items()}
    # With no field set, a passed test would encode as no bytes, which buildbox-casd takes for no result.
    result = pb.ActionResult(execution_metadata=pb.ExecutedActionMetadata(worker="tk"))
    trees: Blobs = {}
    try:
        for output in sorted({*action.outputs, *action.reports}):
            if not any(f"{path}/".startswith(f"{output}/") for path in written):
                continue
            kind, content, size = written.get(output, EMPTY_FOLDER)
            path_on_worker = f"{working_folder(action)}/{output}"
            if kind == FOLDER:
                inside = f"{output}/"
                below = {path.removeprefix(inside): e for path, e in written.items() if path.startswith(inside)}
                result.output_directories.add(path=path_on_worker, tree_digest=add_tree(trees, below).message())
            elif kind == LINK:
                result.output_symlinks.add(path=path_on_worker, target=content)
            else:
                digest = Digest(content, size).message()
                result.output_files.add(path=path_on_worker, digest=digest, is_executable=kind == EXECUTABLE)
    except ValueError:  # On protobuf 3.20 it is not a UnicodeError.
        raise Unusable("an output's name is not UTF-8") from None
    return result, trees


def decode_result(action: Action, result: pb.ActionResult, read: Callable[[Digest], bytes]) -> Manifest:
    """What was written, as `outputs.accept` takes it. Each path is a declared output, or in real folders of one."""
    found: Manifest = {}
    for path, entry in _entries(action, result, read):
        if found.setdefault(path, entry) != entry:
            raise Unusable(f"it holds {path} twice")
    for path in found:
        parent = path
        while parent := parent.rpartition("/")[0]:
            if parent in found:
                raise Unusable(f"it puts {path} inside the {found[parent][0]} {parent}")
    return found


def _entries(action: Action, result: pb.ActionResult, read: Callable[[Digest], bytes]) -> Iterator[tuple[str, Entry]]:
    outputs = {f"{working_folder(action)}/{path}": path for path in (*action.outputs, *action.reports)}

    def declared(path: str) -> str:
        if path not in outputs:
            raise Unusable(f"it holds {path!r:.200}, which is no declared output")
        return outputs[path]

    for file in result.output_files:
        yield declared(file.path), file_entry(file)
    for link in (*result.output_symlinks, *result.output_file_symlinks, *result.output_directory_symlinks):
        yield declared(link.path), link_entry(link)
    for folder in result.output_directories:
        path, tree = declared(folder.path), Digest.read(folder.tree_digest)
        if tree.size > MOST_TREE_BYTES:
            raise Unusable(f"the listing of {path} is larger than {MOST_TREE_BYTES >> 20} MiB")
        yield from decode_tree(read(tree), path).items()
