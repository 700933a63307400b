"""Parts of other servers, modelled on what their source says they do, for a relay to put in front of a real one."""

import itertools
import os
import subprocess

from grpc import StatusCode

from toolkit.engine.digests import EMPTY_FOLDER, LINK, kind_of
from toolkit.engine.remote import reapi_pb2 as pb
from toolkit.engine.remote.blobs import add_blob
from toolkit.engine.remote.merkle import add_tree

CAS = "/build.bazel.remote.execution.v2.ContentAddressableStorage"
EXECUTE = "/build.bazel.remote.execution.v2.Execution/Execute"


def read(relay, digest, context):
    request = pb.BatchReadBlobsRequest(digests=[digest]).SerializeToString()
    (answer,) = relay.ask_server(f"{CAS}/BatchReadBlobs", [request], context)
    return pb.BatchReadBlobsResponse.FromString(answer).responses[0].data


def action_of(relay, requests, context):
    return pb.Action.FromString(read(relay, pb.ExecuteRequest.FromString(requests[0]).action_digest, context))


def finished(**response):
    return pb.Operation(name="model", done=True, response={"value": response}).SerializeToString()


class LinkingWorker:
    """Buildfarm's default: an input folder that is not above an output is a link into a write-protected store."""

    def __init__(self, relay, folder, as_user):
        self._relay, self._folder, self._as_user = relay, folder, as_user
        self._numbers = itertools.count()
        relay.instead["Execute"] = self._execute

    def _execute(self, requests, context):
        def lay_out(digest, path, in_store):
            directory = pb.Directory.FromString(read(self._relay, digest, context))
            path.mkdir(parents=True)
            for file in directory.files:
                (path / file.name).write_bytes(read(self._relay, file.digest, context))
                (path / file.name).chmod(0o555 if file.is_executable else 0o444)
            for link in directory.symlinks:
                (path / link.name).symlink_to(link.target)
            for child in directory.directories:
                if in_store or any(path / child.name in output.parents for output in outputs.values()):
                    lay_out(child.digest, path / child.name, in_store)
                else:
                    (path / child.name).symlink_to(stored := self._folder / f"store/{next(self._numbers)}")
                    lay_out(child.digest, stored, True)
            path.chmod(0o555 if in_store else 0o755)

        action = action_of(self._relay, requests, context)
        command = pb.Command.FromString(read(self._relay, action.command_digest, context))
        root = self._folder / f"operations/{next(self._numbers)}"
        outputs = {path: root / command.working_directory / path for path in command.output_paths}
        lay_out(action.input_root_digest, root, False)
        for output in outputs.values():
            output.parent.mkdir(parents=True, exist_ok=True)
        done = subprocess.run(
            [*self._as_user, *command.arguments],
            cwd=root / command.working_directory,
            env={pair.name: pair.value for pair in command.environment_variables},
            capture_output=True,
            timeout=60,
        )
        result = pb.ActionResult(exit_code=done.returncode, stdout_raw=done.stdout, stderr_raw=done.stderr)
        self._collect(outputs, result, context)
        yield finished(result=result)

    def _collect(self, outputs, result, context):
        def entry(path):
            if path.is_symlink():
                return (LINK, os.readlink(path), 0)
            return (
                EMPTY_FOLDER if path.is_dir() else (kind_of(path.stat().st_mode), *add_blob(blobs, path.read_bytes()))
            )

        blobs = {}
        for name, path in outputs.items():
            if path.is_dir():
                tree = {str(below.relative_to(path)): entry(below) for below in path.rglob("*")}
                result.output_directories.add(path=name, tree_digest=add_tree(blobs, tree).message())
            elif path.exists():
                digest = add_blob(blobs, path.read_bytes()).message()
                result.output_files.add(path=name, digest=digest, is_executable=bool(path.stat().st_mode & 0o100))
        request = pb.BatchUpdateBlobsRequest(requests=[{"digest": d.message(), "data": b} for d, b in blobs.items()])
        list(self._relay.ask_server(f"{CAS}/BatchUpdateBlobs", [request.SerializeToString()], context))


class CutStreams:
    """A link that cuts every stream after `most` bytes, before a server that keeps what it got."""

    def __init__(self, relay, most):
        self._relay, self._most = relay, most
        self._kept = {}
        self.moved = 0
        relay.instead.update(Read=self._read, Write=self._write, QueryWriteStatus=self._query)

    def _read(self, requests, context):
        answers = self._relay.ask_server("/google.bytestream.ByteStream/Read", requests, context)
        data = b"".join(pb.ReadResponse.FromString(answer).data for answer in answers)
        self.moved += len(data[: self._most])
        yield pb.ReadResponse(data=data[: self._most]).SerializeToString()
        if data[self._most :]:
            context.abort(StatusCode.UNAVAILABLE, "cut")

    def _write(self, requests, context):
        first, *_ = requests = [pb.WriteRequest.FromString(request) for request in requests]
        name, data = first.resource_name, b"".join(request.data for request in requests)
        if first.write_offset != len(self._kept.setdefault(name, b"")):
            context.abort(StatusCode.INVALID_ARGUMENT, "wrong offset")
        self._kept[name] += data[: self._most]
        self.moved += len(data[: self._most])
        if data[self._most :]:
            context.abort(StatusCode.UNAVAILABLE, "cut")
        whole = pb.WriteRequest(resource_name=name, data=self._kept[name], finish_write=True)
        return self._relay.ask_server("/google.bytestream.ByteStream/Write", [whole.SerializeToString()], context)

    def _query(self, requests, _):
        kept = self._kept[pb.QueryWriteStatusRequest.FromString(requests[0]).resource_name]
        yield pb.QueryWriteStatusResponse(committed_size=len(kept)).SerializeToString()
