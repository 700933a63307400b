"""A job as the protocol spells it. The cache and the workers are asked with the same Action."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping

from toolkit.engine.action import Action
from toolkit.engine.digests import EMPTY_FOLDER
from toolkit.engine.executor import Job
from toolkit.engine.key import ROOT_MARK
from toolkit.engine.remote import reapi_pb2 as pb
from toolkit.engine.remote.blobs import Blobs, Digest, add_blob
from toolkit.engine.remote.errors import Unusable
from toolkit.engine.remote.merkle import encode_directories

_FORMAT = "tk-1"
"""Raise it when a stored result changes its meaning; older ones are then misses."""

# Some workers make the input root `/`, where a workspace's own `lib` or `tmp` would meet theirs.
_WORK, _HOME = "tk-work", "tk-home"
_NO_CHECKOUT = "/nonexistent"


class Request:
    def __init__(self, job: Job, platform: Mapping[str, str]) -> None:
        self.job = job
        self.directories: Blobs = {}
        """Of the input tree, which only a worker needs."""
        try:
            self._platform = pb.Platform(properties=_pairs(platform)) if platform else None
            self._command = _command(job, self._platform).SerializeToString()
            self._root, *_ = [add_blob(self.directories, folder) for folder in _input_folders(job)]
        except UnicodeError:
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


def _command(job: Job, platform: pb.Platform | None) -> pb.Command:
    """It is built from the key, which holds neither what is unkeyed nor the checkout's path."""
    action, key = job.action, job.key
    words = [word.replace(ROOT_MARK, _NO_CHECKOUT) for word in key.command]
    env = {name: value.replace(ROOT_MARK, _NO_CHECKOUT) for name, value in key.env.items()}
    return pb.Command(
        arguments=[*_launcher(action), *words],
        environment_variables=_pairs(env),
        platform=platform,
        working_directory=_working_folder(action),
        output_paths=sorted({*action.outputs, *action.reports}),
    )


def _launcher(action: Action) -> tuple[str, ...]:
    """Give the command what a local sandbox does: a private HOME and TMPDIR, and one log for both streams."""
    home = posixpath.relpath(f"/{_HOME}", f"/{_working_folder(action)}")
    private = "".join(f' {name}="$tk_home"' for name in ("HOME", "TMPDIR") if name not in action.env)
    return ("/bin/sh", "-c", f'exec 2>&1; tk_home=$(cd -P {home} && pwd) && export PATH{private} && exec "$@"', "tk")


def _working_folder(action: Action) -> str:
    return f"{_WORK}/{action.cwd}" if action.cwd else _WORK


def _input_folders(job: Job) -> list[bytes]:
    inputs = {f"{_WORK}/{path}": entry for path, entry in job.key.inputs.items()}
    return encode_directories({_HOME: EMPTY_FOLDER, _working_folder(job.action): EMPTY_FOLDER, **inputs})


def _pairs(values: Mapping[str, str]) -> list[pb.Pair]:
    return [pb.Pair(name=name, value=value) for name, value in sorted(values.items())]
