"""Check untyped values against a dataclass. Settings, chips and BUILD targets all come in this way."""

from __future__ import annotations

import dataclasses
import types
import typing
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, TypeVar

from toolkit.errors import TkError, did_you_mean

T = TypeVar("T")
Converter = Callable[[Any], Any]

_NOUNS = {str: "a string", int: "a whole number", float: "a number", bool: "true or false"}


class _Mismatch(Exception):
    """A value of the wrong type; its argument says what was wanted."""


def make_record(kind: type[T], values: Mapping[str, object], noun: str = "key", **given: object) -> T:
    """Build `kind` from a user's `values`, and from the caller's own fields in `given`."""
    converters, required = _schema(typing.cast(type, kind))
    fields = dict(given)
    for name, value in values.items():
        if name not in converters:
            raise TkError(f"unknown {noun} {name!r}; {did_you_mean(name, converters)}")
        try:
            fields[name] = converters[name](value)
        except _Mismatch as wanted:
            raise TkError(f"{name} must be {wanted}, not {value!r:.200}") from None
        except TkError as error:
            raise TkError(f"{name}: {error}") from None
    for name in required:
        if name not in fields:
            raise TkError(f"the {noun} {name!r} is required")
    return kind(**fields)


def overlay(base: Mapping[str, Any], top: Mapping[str, Any]) -> dict[str, Any]:
    """Tables merge key by key; any other value is replaced."""
    merged = dict(base)
    for key, value in top.items():
        both_tables = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = overlay(base[key], value) if both_tables else value
    return merged


def field_types(kind: type) -> dict[str, Any]:
    """The fields that users may set, with their types. `metadata={"internal": True}` hides one."""
    return _field_types(kind)


def default_of(field: dataclasses.Field[Any]) -> Any:
    """None if it has none."""
    if field.default_factory is not dataclasses.MISSING:
        return field.default_factory()
    return None if field.default is dataclasses.MISSING else field.default


@cache
def _field_types(kind: type) -> dict[str, Any]:
    hints = typing.get_type_hints(kind)
    return {f.name: hints[f.name] for f in dataclasses.fields(kind) if f.init and not f.metadata.get("internal")}


@cache
def _schema(kind: type) -> tuple[dict[str, Converter], list[str]]:
    converters = {name: _converter(hint) for name, hint in field_types(kind).items()}
    required = [
        field.name
        for field in dataclasses.fields(kind)
        if field.name in converters and field.default is field.default_factory is dataclasses.MISSING
    ]
    return converters, required


def without_none(hint: Any) -> Any:
    if typing.get_origin(hint) in (typing.Union, types.UnionType):
        return next(option for option in typing.get_args(hint) if option is not type(None))
    return hint


def _converter(hint: Any) -> Converter:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        present = _converter(without_none(hint))
        return lambda value: None if value is None else present(value)
    if origin is typing.Literal:
        return _checked(lambda value: value in arguments, f"one of {', '.join(map(repr, arguments))}")
    if origin is tuple:
        return _sequence(_converter(arguments[0]))
    if origin in (dict, Mapping):
        return _table(_converter(arguments[1]))
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        table = _table(lambda value: value)
        return lambda value: make_record(hint, table(value))
    if hint is float:
        return _checked(lambda value: type(value) in (int, float), _NOUNS[float])
    if hint in _NOUNS:
        return _checked(lambda value: type(value) is hint, _NOUNS[hint])
    return lambda value: value


def _checked(accepts: Callable[[object], bool], wanted: str) -> Converter:
    def convert(value: object) -> object:
        if not accepts(value):
            raise _Mismatch(wanted)
        return value

    return convert


def _sequence(item: Converter) -> Converter:
    def convert(value: object) -> object:
        if not isinstance(value, (list, tuple, set, frozenset)):
            raise _Mismatch("a list")
        try:
            return tuple(map(item, value if isinstance(value, (list, tuple)) else sorted(value, key=str)))
        except _Mismatch as wanted:
            raise _Mismatch(f"a list in which each item is {wanted}") from None

    return convert


def _table(item: Converter) -> Converter:
    def convert(value: object) -> object:
        if not isinstance(value, dict) or not all(isinstance(key, str) for key in value):
            raise _Mismatch("a table")
        converted = {}
        for key, entry in value.items():
            try:
                converted[key] = item(entry)
            except _Mismatch as wanted:
                raise TkError(f"{key} must be {wanted}, not {entry!r:.200}") from None
            except TkError as error:
                raise TkError(f"{key}: {error}") from None
        return converted

    return convert
