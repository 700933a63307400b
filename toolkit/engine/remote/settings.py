"""The `[tk.remote]` table, and what follows from it for an action."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from toolkit.engine.key import without_root
from toolkit.errors import TkError
from toolkit.secret_values import HEADER_VARIABLE

if TYPE_CHECKING:
    from toolkit.engine.action import Action

_URL = r"grpc(s?)://([\w.-]+|\[[0-9a-f:.]+\])(?::([0-9]{1,5}))?/?"
_SOCKET_URL = r"unix:(?://)?(/[^/\0][^\0]*)"
_LOOPBACK = r"(localhost\.?|127(\.[0-9]+){3}|\[::1\]):[0-9]+"
_MOST_SOCKET_BYTES = 107
_SEARCH_PATHS = ("PATH", "LD_LIBRARY_PATH")
WORKERS = "workers"
"""The entry of a toolchain that stands for the workers' tools."""


class RunLocally(Exception):
    """The workers will not run this job, so this machine should."""


@dataclass(frozen=True)
class RemoteSettings:
    """docs/remote.md explains each key."""

    url: str = ""
    execution_url: str = ""
    instance: str = ""
    read_only: bool = False
    execute: bool = False
    fallback: bool = False
    jobs: int = 16
    timeout: float = 10
    queue_timeout: float = 1800
    ca_file: str = ""
    cert_file: str = ""
    key_file: str = ""
    platform: Mapping[str, str] = field(default_factory=dict)
    chips: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    same_tools: bool = False

    def __post_init__(self) -> None:
        for name, most in (("jobs", 1000), ("timeout", 86400), ("queue_timeout", 86400)):
            if not 0 < getattr(self, name) <= most:
                raise TkError(f"{name} must be above 0 and at most {most}, not {getattr(self, name)}")

    def platform_of(self, action: Action) -> dict[str, str]:
        return {**self.platform, **self.chips.get(action.platform, {})}

    def sends(self, action: Action, root: str) -> bool:
        """Whether a worker is to run `action`."""
        return self.execute and not why_local(action, root)

    def trusts_workers(self, action: Action, root: str) -> bool:
        """Whether a worker's result will do for `action`."""
        return (self.execute or self.same_tools) and not why_local(action, root)

    def workers_of(self, action: Action, root: str) -> str:
        """What sets the workers of `action` apart from this machine; empty if their results are as good as ours."""
        if self.same_tools or not self.sends(action, root):
            return ""
        return " ".join(f"{name}={value!r}" for name, value in sorted(self.platform_of(action).items())) or "any"


def why_local(action: Action, root: str) -> str:
    """Why no worker can run `action`; empty if one can."""
    if not action.sandboxed:
        return "it runs in the checkout"
    if action.function:
        return "it runs inside tk"
    if action.local:
        return "it needs this machine"
    words = (*action.argv, *(value for name, value in action.env.items() if name not in _SEARCH_PATHS))
    if any(without_root(word, root) != word for word in words):
        return "its command or a variable names the checkout's own path"
    return ""


class Endpoint(NamedTuple):
    target: str
    """`HOST:PORT`, or the path of a socket."""
    tls: bool

    @property
    def is_local(self) -> bool:
        return self.target.startswith("/") or bool(re.fullmatch(_LOOPBACK, self.target, re.IGNORECASE))

    @property
    def grpc_target(self) -> str:
        from urllib.parse import quote

        return f"unix:{quote(os.fsencode(self.target))}" if self.target.startswith("/") else f"dns:///{self.target}"


def parse_url(url: str) -> Endpoint:
    if match := re.fullmatch(_SOCKET_URL, url.strip(), re.IGNORECASE):
        if len(os.fsencode(match[1])) > _MOST_SOCKET_BYTES:
            raise TkError(f"the path in {url!r} is longer than the {_MOST_SOCKET_BYTES} bytes of a socket; link to it")
        return Endpoint(match[1], tls=False)
    if "@" in url:  # Do not repeat a password.
        raise TkError(f"the URL holds a user name or a password; pass those as a header, in {HEADER_VARIABLE}")
    match = re.fullmatch(_URL, url.strip(), re.IGNORECASE | re.ASCII)
    port = int(match[3] or (443 if match[1] else 80)) if match else 0
    if not match or not 0 < port < 65536:
        raise TkError(
            f"{url!r} is not a server's URL; write grpc://HOST:PORT, grpcs://HOST:PORT for TLS, or unix:///PATH"
        )
    return Endpoint(f"{match[2]}:{port}", bool(match[1]))
