"""A job in the protocol's messages. The cache and the workers are asked with the same Action."""

from __future__ import annotations

from collections.abc import Mapping

from toolkit.engine.digests import EMPTY_FOLDER, FILE, LINK, Manifest
from toolkit.engine.executor import Job
from toolkit.engine.key import ROOT_MARK
from toolkit.engine.remote import reapi_pb2 as pb
from toolkit.engine.remote.blobs import Blobs, Digest, add_blob
from toolkit.engine.remote.errors import Unusable
from toolkit.engine.remote.launcher import INPUTS, SCRIPT, launch_script, working_folder
from toolkit.engine.remote.merkle import encode_directories

_FORMAT = "tk-3"
"""Raise it when a stored result changes its meaning; older ones are then misses."""

_NO_CHECKOUT = "/nonexistent"


class EncodedJob:
    def __init__(self, job: Job, platform: Mapping[str, str] | None) -> None:
        """`platform` is None if no worker is to run it."""
        self.job = job
        self.for_workers: Blobs = {}
        """The launch script, and the folders of the input tree."""
        try:
            self._platform = pb.Platform(properties=_pairs(platform)) if platform else None
            self._command = _command(job, self._platform, runs=platform is not None).SerializeToString()
            script = add_blob(self.for_workers, launch_script(job.action, job.key.inputs).encode())
            folders = encode_directories(_input_root(job, script))
            self._root, *_ = [add_blob(self.for_workers, folder) for folder in folders]
        except ValueError:  # On protobuf 3.20 it is not a UnicodeError.
            raise Unusable("a file's name, the command or a variable is not UTF-8") from None

    def action(self, *, timeout: float | None = None, cacheable: bool = True) -> tuple[Digest, Blobs]:
        """The Action's digest, and the blobs of it and of its Command."""
        blobs: Blobs = {}
        action = pb.Action(
            command_digest=add_blob(blobs, self._command).message(),
            input_root_digest=self._root.message(),
            timeout=pb.Duration(seconds=int(timeout), nanos=int(timeout % 1 * 1e9)) if timeout else None,
            do_not_cache=not cacheable,
            salt=f"{_FORMAT} {self.job.digest}".encode(),  # The toolchain, which the protocol has no field for.
            platform=self._platform,
        )
        return add_blob(blobs, action.SerializeToString()), blobs


def _command(job: Job, platform: pb.Platform | None, *, runs: bool) -> pb.Command:
    """It is built from the key, which holds neither what is unkeyed nor the checkout's path.

    Only a worker needs the command and its variables. For the cache, the digest in the salt stands for them.
    """
    action, key = job.action, job.key if runs else job.key._replace(command=(), env={})
    words = [word.replace(ROOT_MARK, _NO_CHECKOUT) for word in key.command]
    env = {name: value.replace(ROOT_MARK, _NO_CHECKOUT) for name, value in key.env.items()}
    return pb.Command(
        arguments=["/bin/sh", SCRIPT, *words],
        environment_variables=_pairs(env),
        platform=platform,
        output_paths=[f"{working_folder(action)}/{path}" for path in sorted({*action.outputs, *action.reports})],
    )


def _input_root(job: Job, script: Digest) -> Manifest:
    place = job.action.place
    inputs = {f"{INPUTS}/{place(path)}": entry for path, entry in job.key.inputs.items() if entry[0] != LINK}
    return {SCRIPT: (FILE, *script), INPUTS: EMPTY_FOLDER, **inputs}


def _pairs(values: Mapping[str, str]) -> list[pb.Pair]:
    return [pb.Pair(name=name, value=value) for name, value in sorted(values.items())]
