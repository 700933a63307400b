"""Our messages, against digests made with the protocol's full definitions; and results that must be refused."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from hypothesis import given, settings
from hypothesis import strategies as st

from toolkit import Action
from toolkit.engine.action import is_inside
from toolkit.engine.digests import EMPTY_FOLDER, EXECUTABLE, FILE, LINK
from toolkit.engine.remote import reapi_pb2 as pb
from toolkit.engine.remote.blobs import Digest, add_blob, chunks_of
from toolkit.engine.remote.errors import Unusable
from toolkit.engine.remote.merkle import decode_tree, encode_directories
from toolkit.engine.remote.results import decode_result, encode_result

HELLO = Digest.of(b"hello\n")
ACTION = Action(name="a", argv=(), outputs=("out", "out/a"))
seeded = settings(derandomize=True, deadline=None, max_examples=50)


def test_vectors():
    assert HELLO == ("5891b5b522d5df086d0ff0b110fbd9d21bb4fc7163af34d08286a2e846f6be03", 6)
    (root,) = map(Digest.of, encode_directories({"in": (FILE, *HELLO)}))
    assert root == ("f526683f614cf414d6e4aaaff223cea0189a425a3ac8084ca6e4ff3e303a5885", 76)
    command = Digest.of(pb.Command(arguments=["/bin/cp", "in", "out"], output_paths=["out"]).SerializeToString())
    assert command == ("05d82f7c375cd72aaa7d01afc4b0a816c23af8a6a0709a7e574e80d5e2399ca8", 23)
    action = pb.Action(command_digest=command.message(), input_root_digest=root.message()).SerializeToString()
    assert Digest.of(action) == ("c09bacefcaaa6467c6c440697dc362d3b819b61b8ce5d5ea48b276f476cd6d50", 140)


def test_generated_code_is_that_of_the_proto(tmp_path):
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I.", f"-o{tmp_path}/set", pb.DESCRIPTOR.name]
    subprocess.run(protoc, cwd=Path(__file__).parents[3], check=True)
    (fresh,) = FileDescriptorSet.FromString((tmp_path / "set").read_bytes()).file
    messages = list(fresh.message_type)
    for message in messages:
        messages += message.nested_type
        for field in message.field:
            field.ClearField("json_name")
    assert fresh == FileDescriptorProto.FromString(pb.DESCRIPTOR.serialized_pb), "run scripts/generate-reapi"


names = st.sampled_from(["a", "a-b", "a.b", "B", "é", "算子", "\uffff", "😀", " ", "..."])
leaves = st.sampled_from([(FILE, *HELLO), (EXECUTABLE, *HELLO), (LINK, "../x", 0), EMPTY_FOLDER])


def folders_of(entries):
    return st.dictionaries(names, entries, min_size=1, max_size=3)


folders = folders_of(leaves | folders_of(leaves | folders_of(leaves)))


def flatten(tree, start):
    if not isinstance(tree, dict):
        return {start: tree}
    return {path: entry for name, below in tree.items() for path, entry in flatten(below, f"{start}/{name}").items()}


@seeded
@given(folders)
def test_outputs_survive_the_wire(tree):
    outputs = flatten(tree, "out")
    action = Action(name="a", argv=(), outputs=("out", f"out/{next(iter(tree))}"), strip_prefix="out")
    result, blobs = encode_result(action, {path.removeprefix("out/"): entry for path, entry in outputs.items()})
    assert decode_result(action, result, blobs.__getitem__) == outputs


@seeded
@given(folders)
def test_directories_are_canonical(tree):
    manifest = flatten(tree, "out")
    encoded = encode_directories(manifest)
    assert encoded[0] == encode_directories(dict(reversed(manifest.items())))[0]
    for directory in map(pb.Directory.FromString, encoded):
        for nodes in (directory.files, directory.directories, directory.symlinks):
            raw = [node.name.encode() for node in nodes]
            assert raw == sorted(set(raw))


def file(name, digest=HELLO):
    return pb.FileNode(name=name, digest=digest.message())


def tree_of(root, *children):
    return pb.Tree(root=root.SerializeToString(), children=children).SerializeToString()


def nested(depth, names):
    levels = [pb.Directory(files=[file("f")]).SerializeToString()]
    for _ in range(depth):
        nodes = [pb.DirectoryNode(name=name, digest=Digest.of(levels[-1]).message()) for name in names]
        levels.append(pb.Directory(directories=nodes).SerializeToString())
    return pb.Tree(root=levels[-1], children=levels[:-1]).SerializeToString()


BAD_TREES = {
    "parent": (tree_of(pb.Directory(files=[file("..")])), "no plain file name"),
    "slash": (tree_of(pb.Directory(files=[file("a/b")])), "no plain file name"),
    "no name": (tree_of(pb.Directory(files=[file("")])), "no plain file name"),
    "NUL": (tree_of(pb.Directory(files=[file("a\0")])), "no plain file name"),
    "long name": (tree_of(pb.Directory(files=[file("算" * 100)])), "no plain file name"),
    "hash as a path": (tree_of(pb.Directory(files=[file("a", Digest("../lock", 1))])), "no SHA-256"),
    "twice": (tree_of(pb.Directory(files=[file("a")], symlinks=[{"name": "a", "target": "b"}])), "two entries"),
    "empty link": (tree_of(pb.Directory(symlinks=[{"name": "a"}])), "a link cannot lead"),
    "no child": (tree_of(pb.Directory(directories=[{"name": "a", "digest": HELLO.message()}])), "is missing"),
    "deep": (nested(1100, "a"), "longer than 2048"),
    "2**60 paths": (nested(60, "ab"), "more than 250000"),
    "noise": (b"\xff", "malformed"),
}


@pytest.mark.parametrize("name", BAD_TREES)
def test_bad_tree_is_refused(name):
    data, message = BAD_TREES[name]
    with pytest.raises(Unusable, match=message):
        decode_tree(data, "out")


def test_file_behind_a_link_is_refused():
    result = pb.ActionResult(
        output_symlinks=[{"path": "tk-work/out", "target": "."}],
        output_files=[{"path": "tk-work/out/a", "digest": HELLO.message()}],
    )
    with pytest.raises(Unusable, match="inside the link out"):
        decode_result(ACTION, result, bytes)


@seeded
@given(st.lists(st.tuples(st.integers(0, 999), st.sampled_from(b"\0./a\x12\xff")), min_size=1, max_size=3))
def test_damaged_listing_never_leaves_the_output(edits):
    _, blobs = encode_result(ACTION, {"out/a/b": (FILE, *HELLO), "out/cc": (LINK, "a", 0), "out/dd": (FILE, *HELLO)})
    data = bytearray(list(blobs.values())[-1])
    for place, byte in edits:
        data[place % len(data)] = byte
    result = pb.ActionResult(
        output_directories=[{"path": "tk-work/out", "tree_digest": add_blob(blobs, bytes(data)).message()}]
    )
    with suppress(Unusable):
        for path in decode_result(ACTION, result, blobs.__getitem__):
            assert is_inside(path) and path.split("/")[0] == "out"


@pytest.mark.parametrize("now", [b"hellO\n", b"hell"])
def test_file_edited_since_it_was_hashed_is_not_sent(tmp_path, now):
    (tmp_path / "in").write_bytes(now)
    with pytest.raises(Unusable, match="changed during the build"):
        list(chunks_of(HELLO, str(tmp_path / "in")))
