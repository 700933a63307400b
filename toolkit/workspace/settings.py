"""Read `pants.toml`, and lay `TK_*` variables over it."""

from __future__ import annotations

import dataclasses
import os
import re
import typing
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from toolkit.errors import TkError, located
from toolkit.locations import CONFIG_FILE
from toolkit.text import read_text
from toolkit.workspace.records import field_types, make_record, without_none

T = TypeVar("T")

_DEEPEST_INTERPOLATION = 10
_TRUTH = {
    "1": True,
    "true": True,
    "on": True,
    "yes": True,
    "0": False,
    "false": False,
    "off": False,
    "no": False,
}


@dataclass(frozen=True)
class Settings:
    """The `[tk]` table; docs/configuration.md explains each key."""

    dist_dir: str = "dist"
    cache_dir: str = ""
    cache_max_size: str = "10GiB"
    work_max_size: str = "20GiB"
    allow_empty_tests: bool = False
    jobs: int | None = None
    timeout: float | None = None
    env: tuple[str, ...] = ()
    unkeyed_env: tuple[str, ...] = ()
    tools: tuple[str, ...] = ("bash", "cc", "c++", "gcc", "g++", "clang", "clang++", "cmake")
    ignore: tuple[str, ...] = ()
    foreign_targets: tuple[str, ...] = ()
    local_plugins: tuple[str, ...] = ()
    disabled_plugins: tuple[str, ...] = ()
    chips: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    plugins: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    repository: Mapping[str, Any] = field(default_factory=dict)
    remote: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, value in (("jobs", self.jobs), ("timeout", self.timeout)):
            if value is not None and not 0 < value < 1e9:
                raise TkError(f"{name} must be above 0, not {value}")
        parse_size(self.cache_max_size)
        parse_size(self.work_max_size)


def parse_size(text: str) -> int:
    """Bytes in a size such as `500M` or `10GiB`. Units are powers of 1024."""
    match = re.fullmatch(r"\s*(\d{1,18}(?:\.\d+)?)\s*(?:([kmgt])i?)?b?\s*", text.lower())
    if not match:
        raise TkError(f"{text!r} is not a size; write one like 500MiB or 10GiB")
    return int(float(match[1]) * 1024 ** " kmgt".index(match[2] or " "))


def read_config(root: str) -> dict[str, Any]:
    import tomli

    try:
        document = tomli.loads(read_text(os.path.join(root, CONFIG_FILE), limit=1 << 20, shown=CONFIG_FILE))
    except (ValueError, RecursionError) as error:
        raise TkError(f"{CONFIG_FILE}: not valid TOML: {error}") from None
    for name in ("tk", "GLOBAL"):
        if not isinstance(document.get(name, {}), dict):
            raise TkError(f"{CONFIG_FILE}: {name} must be a table, written [{name}]")
    if "TK" in document or "Tk" in document:
        raise TkError(f"{CONFIG_FILE}: table names are case-sensitive; write [tk]")
    return document


def pants_list(
    document: Mapping[str, Any], key: str, default: tuple[str, ...] = (), *, section: str = "GLOBAL"
) -> list[str]:
    """One of Pants' own list options, in any of its spellings: `key = [...]`, `key.add`, `key = "+[...],-[...]"`."""
    with located(f"{CONFIG_FILE}: [{section}] {key}"):
        tables = [document.get(name, {}) for name in ("DEFAULT", section)]
        if not all(isinstance(table, dict) for table in tables):
            raise TkError(f"{section} and DEFAULT must be tables, written as [{section}]")
        names = {**tables[0], **tables[1]}
        items = list(default)
        for value in (table[key] for table in tables if key in table):
            for operator, operand in _list_edits(value, names):
                if not isinstance(operand, (list, tuple)) or not all(isinstance(item, str) for item in operand):
                    raise TkError(f"it must be a list of strings, not {value!r}")
                given = [_interpolated(item, names) for item in operand]
                kept = [item for item in items if operator == "+" or (operator == "-" and item not in given)]
                items = kept if operator == "-" else kept + given
        return items


def _list_edits(value: object, names: Mapping[str, object]) -> list[tuple[str, object]]:
    """Lists, each with `+` to add it, `-` to remove it, or nothing to replace what there was."""
    if isinstance(value, dict):
        return [("+", value.get("add", [])), ("-", value.get("remove", []))]
    if not isinstance(value, str):
        return [("", value)]
    import ast

    text = _interpolated(value, names).strip()
    if not re.match(r"[+-]?[\[(]|@", text):
        return [("+", [text])]
    try:
        parts = re.split(r"(?<=[\])])\s*,\s*(?=[+-][\[(])", text)
        return [(part[0] if part[0] in "+-" else "", ast.literal_eval(part.lstrip("+-"))) for part in parts]
    except (SyntaxError, ValueError, TypeError, RecursionError):
        return [("", value)]


def _interpolated(text: str, names: Mapping[str, object], depth: int = 0) -> str:
    """`%(name)s` is a key of the same table or of `[DEFAULT]`. Pants' own, such as `buildroot`, stay as written."""
    if depth > _DEEPEST_INTERPOLATION:
        raise TkError(f"{text!r} refers to itself; write the value out")

    def value_of(match: re.Match[str]) -> str:
        if match[1].startswith("env."):
            return os.environ.get(match[1].removeprefix("env."), "")
        if match[1] in names:
            return _interpolated(str(names[match[1]]), names, depth + 1)
        if match[1] not in ("buildroot", "homedir", "user", "pants_workdir", "pants_distdir"):
            raise TkError(f"{match[0]} is not defined; set {match[1]} in [DEFAULT]")
        return match[0]

    return re.sub(r"%\(([\w.]+)\)s", value_of, text)


def load_settings(kind: type[T], table: Mapping[str, Any], section: str) -> T:
    """Build `kind` from the table `[section]`. The key `k` of `[tk.plugins.p]` yields to `TK_P_K`."""
    prefix = re.sub(r"\W", "_", section.replace(".plugins.", ".")).upper()
    try:
        settings: Any = make_record(kind, table)
    except TkError as error:
        raise TkError(f"{CONFIG_FILE}: [{section}] {error}") from None
    for name, hint in field_types(kind).items():
        variable = f"{prefix}_{name.upper()}"
        if text := os.environ.get(variable):
            try:
                override = make_record(kind, {**table, name: _parse_variable(text, without_none(hint))})
                settings = dataclasses.replace(settings, **{name: getattr(override, name)})
            except TkError as error:
                raise TkError(f"{variable}={text}: {error}") from None
    return typing.cast(T, settings)


def _parse_variable(text: str, hint: Any) -> object:
    """The value that `text` spells; if it spells none, the text, for the type check to refuse."""
    if hint is bool:
        return _TRUTH.get(text.strip().lower(), text)
    if typing.get_origin(hint) is tuple:
        return [_parse_variable(item.strip(), typing.get_args(hint)[0]) for item in text.split(",") if item]
    try:
        return hint(text) if hint in (int, float) else text
    except ValueError:
        return text
