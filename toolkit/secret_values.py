"""Keep the secrets of the environment out of all that tk starts, writes or sends.

A no-op build imports this, so it imports nothing heavy.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from hashlib import blake2b
else:
    from _blake2 import blake2b  # hashlib also loads OpenSSL, which is a tenth of a no-op build's time.

HEADER_VARIABLE = "TK_REMOTE_HEADER"

_SECRET_NAME = r"(?i)TOKEN|SECRET|PASSW|CREDENTIAL|(API|ACCESS|PRIVATE)_?KEY"
_LOGIN = r"(?:(?<=://)|(?<![^\s=,'])[^/\s=:@']+:)[^/\s]+(?=@)"
"""A token may stand in the place of the user's name, and a proxy is often written with no `http://`."""
_SHORTEST = 6
"""A shorter text, such as `1` or `git`, is no secret, and would be masked all over a log."""

_header = ""


def remote_header() -> str:
    """The auth header. The first call takes it out of the environment, so that no child inherits it."""
    global _header
    _header = os.environ.pop(HEADER_VARIABLE, _header)
    return _header


def fingerprint(value: object) -> str:
    """It shows whether a plain value has changed, and not what the value is."""
    return blake2b(ascii(value).encode(), digest_size=16).hexdigest()


def secrets_in(*envs: Mapping[str, str]) -> list[bytes]:
    """The logins in their URLs, and the values of their tokens. The longest come first, as one may hold another."""
    import re

    variables = [item for env in envs for item in env.items()]
    found = {value for name, value in variables if re.search(_SECRET_NAME, name) and not os.path.exists(value)}
    logins = [login for _, value in variables if "@" in value for login in re.findall(_LOGIN, value)]
    found.update(logins, (login.partition(":")[2] for login in logins))
    return sorted((os.fsencode(secret) for secret in found if len(secret) >= _SHORTEST), key=len, reverse=True)


def masked(data: bytes, secrets: list[bytes]) -> bytes:
    for secret in secrets:
        data = data.replace(secret, b"*" * len(secret))
    return data


def mask_file(path: str, secrets: list[bytes]) -> None:
    """In place, and keeping its size, since a reader may be following it."""
    if not (secrets and os.path.getsize(path)):
        return
    import mmap

    with open(path, "r+b") as stream, mmap.mmap(stream.fileno(), 0) as data:
        for secret in secrets:
            start = 0
            while (start := data.find(secret, start)) >= 0:
                data[start : start + len(secret)] = b"*" * len(secret)
                start += len(secret)
