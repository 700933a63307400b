"""The server that a run uses: the remote flags, laid over `[tk.remote]`."""

from __future__ import annotations

import os
import shlex
import sys
from dataclasses import replace
from importlib.util import find_spec

from toolkit.engine.remote.settings import RemoteSettings, parse_url
from toolkit.errors import TkError, located
from toolkit.locations import CONFIG_FILE
from toolkit.workspace.settings import load_settings
from toolkit.workspace.workspace import Workspace


def remote_settings(
    workspace: Workspace, url: str | None, execute: bool | None, read_only: bool | None
) -> RemoteSettings | None:
    """The server to use, if any, with chips by their own names and files by absolute paths."""
    settings = load_settings(RemoteSettings, workspace.host_settings.remote, "tk.remote")
    chips = _by_chip_name(workspace, settings)
    if url == "" and not execute:
        return None
    settings = replace(
        settings,
        url=(settings.url if url is None else url).strip(),
        execution_url=settings.execution_url.strip(),
        execute=settings.execute if execute is None else execute,
        read_only=settings.read_only if read_only is None else read_only,
        chips=chips,
        ca_file=_absolute(workspace, settings.ca_file),
        cert_file=_absolute(workspace, settings.cert_file),
        key_file=_absolute(workspace, settings.key_file),
    )
    if not settings.url:
        if settings.execute:
            raise TkError(f"remote execution needs a server; pass --remote URL, or set {_origin('url')}")
        return None
    with located("--remote" if url else _origin("url")):
        parse_url(settings.url)
    if settings.execution_url:
        with located(_origin("execution_url")):
            parse_url(settings.execution_url)
    if not (find_spec("grpc") and find_spec("google") and find_spec("google.protobuf")):
        install = shlex.join([sys.executable, "-m", "pip", "install", "grpcio", "protobuf"])
        raise TkError(f"using {settings.url} needs two more packages; run `{install}`, or pass --no-remote")
    return settings


def _origin(key: str) -> str:
    variable = f"TK_REMOTE_{key.upper()}"
    return variable if os.environ.get(variable) else f"{CONFIG_FILE}: [tk.remote] {key}"


def _by_chip_name(workspace: Workspace, settings: RemoteSettings) -> dict[str, dict[str, str]]:
    chips: dict[str, dict[str, str]] = {}
    for alias, platform in settings.chips.items():
        with located(f"{CONFIG_FILE}: [tk.remote.chips.{alias}]"):
            name = workspace.chips.get(alias).name
            if name in chips:
                raise TkError(f"another table is for {name} too; merge the two")
        chips[name] = dict(platform)
    return chips


def _absolute(workspace: Workspace, path: str) -> str:
    return path and str(workspace.root / os.path.expanduser(path))
