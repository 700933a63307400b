"""TLS files and the auth header."""

from __future__ import annotations

import re

import grpc

from toolkit.engine.remote.settings import RemoteSettings
from toolkit.errors import TkError, located
from toolkit.secret_values import HEADER_VARIABLE, remote_header
from toolkit.text import read_text


def auth_header() -> list[tuple[str, str]]:
    """The header from the environment, if there is one. No message repeats any part of it."""
    text = remote_header().strip()
    if not text:
        return []
    match = re.fullmatch(r"([\w.-]+) *[:=] *([!-~][ -~]*)", text, re.ASCII)
    if not match or match[1].lower().endswith("-bin"):
        raise TkError(f"{HEADER_VARIABLE} must be one line of ASCII text, such as 'Authorization: Bearer TOKEN'")
    return [(match[1].lower(), match[2])]


def tls_credentials(settings: RemoteSettings) -> grpc.ChannelCredentials:
    if bool(settings.cert_file) != bool(settings.key_file):
        raise TkError("[tk.remote] cert_file and key_file go together; set both, or neither")
    return grpc.ssl_channel_credentials(
        root_certificates=_read_pem("ca_file", settings.ca_file or _system_roots(), "CERTIFICATE"),
        private_key=_read_pem("key_file", settings.key_file, "PRIVATE KEY"),
        certificate_chain=_read_pem("cert_file", settings.cert_file, "CERTIFICATE"),
    )


def _system_roots() -> str:
    """A company's own authority is installed there; grpc would trust only the list that it ships."""
    import ssl

    return ssl.get_default_verify_paths().cafile or ""


def _read_pem(key: str, path: str, label: str) -> bytes | None:
    if not path:
        return None
    with located(f"[tk.remote] {key}"):
        text = read_text(path, limit=4 << 20)
        if f"{label}-----" not in text or "ENCRYPTED" in text:
            raise TkError(f"{path} holds no plain {label.lower()} in PEM form; convert it with openssl")
    return text.encode()
