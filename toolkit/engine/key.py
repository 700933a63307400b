"""All that decides an action's result. The cache key and `tk why` both come from it, so they agree."""

from __future__ import annotations

import json
import marshal
import re
import zlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from toolkit.engine.action import Action
from toolkit.engine.digests import Manifest, digest_bytes

ROOT_MARK = "\0root"
_encode = json.JSONEncoder(separators=(",", ":"), sort_keys=True, check_circular=False).encode


class ActionKey(NamedTuple):
    command: tuple[str, ...]
    layout: tuple[str, tuple[str, ...], str, bool]
    env: dict[str, str]
    toolchain: dict[str, str]
    inputs: Manifest

    @staticmethod
    def of(action: Action, inputs: Manifest, root: str) -> ActionKey:
        return ActionKey(
            tuple(without_root(word, root) for word in action.argv if word not in action.unkeyed_args),
            (action.place(action.cwd), (*action.outputs, *action.reports), action.strip_prefix, action.sandboxed),
            {name: without_root(value, root) for name, value in action.env.items()},
            dict(action.toolchain),
            inputs,
        )

    def pack(self) -> bytes:
        """Enough to tell later what has changed. It is small, and holds no value from the environment."""
        return marshal.dumps(self._checksums())

    def digest(self) -> str:
        return digest_bytes(_encode(self).encode())

    def names_root(self) -> bool:
        """Whether the checkout's path was taken out of it, and so may turn up in an output."""
        return any(ROOT_MARK in text for text in (*self.command, *self.env.values()))

    def differences(self, packed: bytes) -> tuple[str, ...]:
        """What changed since the key that was packed, in words."""
        old, new = marshal.loads(packed), self._checksums()
        return (
            *_changes("", old["inputs"], new["inputs"]),
            *(["the command changed"] if old["command"] != new["command"] else []),
            *(["the outputs or the working folder changed"] if old["layout"] != new["layout"] else []),
            *_changes("the variable ", old["env"], new["env"]),
            *_changes("the toolchain's ", old["toolchain"], new["toolchain"]),
        )

    def _checksums(self) -> dict[str, Any]:
        def checksum(value: object) -> int:
            return zlib.crc32(ascii(value).encode())

        return {
            field: {name: checksum(item) for name, item in part.items()} if isinstance(part, dict) else checksum(part)
            for field, part in zip(self._fields, self, strict=True)
        }


def without_root(text: str, root: str) -> str:
    """Keep the checkout's own path out of the key, so that a second clone gets hits."""
    if root not in text:
        return text
    return re.sub(rf"(?<![\w/.]){re.escape(root)}(?![^/:\s'\"])", ROOT_MARK, text)


def _changes(prefix: str, old: Mapping[str, object], new: Mapping[str, object]) -> Iterator[str]:
    for name in sorted(old.keys() | new.keys()):
        if name not in old:
            yield f"{prefix}{name} is new"
        elif name not in new:
            yield f"{prefix}{name} is gone"
        elif old[name] != new[name]:
            yield f"{prefix}{name} changed"
