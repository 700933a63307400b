"""An op's attributes, between JSON values and protobuf's `AttrDef` (`i: 1`, `s: "x"`, `list { i: 1 }`)."""

from __future__ import annotations

import json

from ascir_opt.formats.textproto import Fields, Message, Word

_KEYS = {bool: "b", int: "i", float: "f", str: "s"}


def decode_attr(value: Message) -> object:
    """A value of any other kind stays an object of its fields, as in `{"expression": "s0"}`."""
    if value.has("list"):
        items = value.child("list")
        return [item for key in _KEYS.values() for item in _typed(items, key)]
    for key in _KEYS.values():
        if value.has(key):
            return _typed(value, key)[-1]
    return {key: items[-1] for key, items in value.fields.items() if isinstance(items[-1], str)}


def encode_attr(value: object) -> Fields:
    if isinstance(value, (bool, int, float, str)):
        return {_KEYS.get(type(value), "s"): value}
    if isinstance(value, list) and len(kinds := set(map(type, value))) <= 1 and kinds <= _KEYS.keys():
        return {"list": {_KEYS[kind]: value for kind in kinds}}
    if isinstance(value, dict) and all(key.isidentifier() and isinstance(item, str) for key, item in value.items()):
        return value
    return {"s": json.dumps(value)}


def _typed(message: Message, key: str) -> list[object]:
    if key == "i":
        return [*message.integers(key)]
    words = message.texts(key)
    if key == "b":
        return [word.lower() in ("true", "t", "1") for word in words]
    try:
        return [_float(word) if key == "f" and isinstance(word, Word) else str(word) for word in words]
    except ValueError:
        raise message.error(f"f must be a number, not {words!r:.80}") from None


def _float(word: str) -> float:
    return float(word if word.lower().endswith("inf") else word.lower().removesuffix("f"))  # As in C: 1.5f.
