"""The attributes of ops, read once for their emitters and their references. Autofuse's dumps give them as text."""

from __future__ import annotations

from toolkit import TkError
from toolkit.ir import Node

_ROUND_MODE_OF = {
    **dict.fromkeys(("Round", "RoundToInt"), "rint"),
    **dict.fromkeys(("Floor", "FloorToInt"), "floor"),
    **dict.fromkeys(("Ceil", "Ceil2Int"), "ceil"),
    **dict.fromkeys(("Trunc", "TruncToInt"), "trunc"),
}


def flag(node: Node, key: str) -> bool:
    word = str(value := node.attrs.get(key, False)).strip().lower()
    if word not in ("true", "1", "false", "0"):
        raise TkError(f"{key} must be true or false, not {value!r:.40}")
    return word in ("true", "1")


def number(node: Node, *keys: str) -> object:
    """The value of a required attribute, which may have several names."""
    given = [node.attrs[key] for key in keys if node.attrs.get(key) is not None]
    if not given:
        raise TkError(f'it has no {keys[0]}; add one, as in "attrs": {{"{keys[0]}": 0.5}}')
    if given[0] != given[-1]:
        raise TkError(f"it has both {' and '.join(keys)}; remove one")
    return given[0]


def slope(node: Node) -> object:
    return number(node, "negative_slope", "slope")


def round_mode(node: Node) -> str | None:
    """In lower case, whether it is written `rint` or `CAST_RINT`, or is in the name of the op."""
    mode = node.attrs.get("round_mode", _ROUND_MODE_OF.get(node.op))
    return None if mode is None else str(mode).strip().lower().removeprefix("cast_")


def is_tanh_form(node: Node) -> bool:
    """Of a Gelu. The attribute is PyTorch's; the default is Autofuse's."""
    form = str(value := node.attrs.get("approximate", "tanh")).strip().lower()
    if form not in ("tanh", "none"):
        raise TkError(f'approximate must be "tanh" or "none", not {value!r:.40}')
    return form == "tanh"
