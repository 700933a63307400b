"""tk's JSON form of a graph; docs/graphs.md describes it."""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from toolkit.errors import TkError, did_you_mean
from toolkit.ir.dtypes import get_dtype
from toolkit.ir.expr import Expr
from toolkit.ir.graph import AXIS_TYPES, Axis, Graph, Node, Schedule, op_name
from toolkit.text import read_text

VERSION = 1

_NAME_LISTS = ("inputs", "axis", "vectorized_axis")
_EXPRESSION_LISTS = ("repeats", "strides", "vectorized_strides")
_NODE_KEYS = ("name", "op", "dtype", *_NAME_LISTS, *_EXPRESSION_LISTS, "concat_small_tail", "attrs", "schedule")


def read_graph(path: str | os.PathLike[str], *, shown: str = "") -> Graph:
    """Read a JSON file; `-` is stdin. Errors call it `shown`, if given."""
    shown = shown or ("stdin" if path == "-" else os.fspath(path))
    return parse_graph(read_text(path, shown=shown), shown)


def parse_graph(text: str, shown: str) -> Graph:
    """The graph in JSON text, which errors call `shown`."""
    try:
        with _at(shown):
            data = json.loads(text, object_pairs_hook=_without_repeats)
        json.dumps(data, ensure_ascii=False).encode()
    except UnicodeEncodeError as error:
        raise TkError(f"{shown}: {error.object[error.start]!a} is half a character; mend the escape") from None
    except json.JSONDecodeError as error:
        raise TkError(f"{shown}:{error.lineno}: not valid JSON: {error.msg}") from None
    except (ValueError, RecursionError):
        raise TkError(f"{shown}: the JSON nests too deeply, or holds a huge number") from None
    with _at(shown):
        return graph_from_json(data)


def graph_from_json(data: object) -> Graph:
    version = data.get("version", 1) if isinstance(data, dict) else 1
    if type(version) is not int or version < 1:
        raise TkError(f"version must be a whole number such as {VERSION}, not {version!r:.40}")
    if version > VERSION:
        raise TkError(f"the graph has version {version!r:.40}, but this tk reads up to {VERSION}; upgrade tk")
    fields = _object(data, ("version", "name", "sizes", "axes", "nodes"), required=("name", "nodes"))
    return Graph(
        name=_typed(fields, "name", str),
        sizes=_names(fields, "sizes"),
        axes=tuple(_axis(item, index) for index, item in enumerate(_typed(fields, "axes", list))),
        nodes=tuple(_node(item, index) for index, item in enumerate(_typed(fields, "nodes", list))),
    )


def graph_to_json(graph: Graph) -> dict[str, Any]:
    axes = [
        {"name": axis.name, "type": axis.type, "size": str(axis.size)}
        | ({"from": list(axis.sources)} if axis.sources else {})
        for axis in graph.axes
    ]
    nodes = [_node_to_json(node) for node in graph.nodes]
    return {"version": VERSION, "name": graph.name, "sizes": list(graph.sizes), "axes": axes, "nodes": nodes}


def _node_to_json(node: Node) -> dict[str, Any]:
    optional: dict[str, Any] = {key: list(map(str, getattr(node, key))) for key in _NAME_LISTS + _EXPRESSION_LISTS}
    optional |= {"concat_small_tail": node.concat_small_tail, "attrs": dict(node.attrs)}
    loops = node.schedule
    optional["schedule"] = _present(
        axis=list(loops.axis), loop_axis=loops.loop_axis, exec_condition=loops.exec_condition
    )
    return {"name": node.name, "op": node.op, "dtype": node.dtype.name} | _present(**optional)


def _present(**fields: object) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    fields: dict[str, object] = {}
    for key, value in pairs:
        if key in fields:
            owner = f" in {fields['name']!r:.80}" if "name" in fields else ""
            raise TkError(f"the key {key!r:.80} is given twice{owner}; remove one")
        fields[key] = value
    return fields


def _axis(data: object, index: int) -> Axis:
    with _at(_label("axis", data, index)):
        fields = _object(data, ("name", "type", "size", "from"), required=("name", "size"))
        kind = _typed(fields, "type", str).strip().upper() or AXIS_TYPES[0]
        if kind not in AXIS_TYPES:
            raise TkError(f"unknown type {kind!r:.80}; {did_you_mean(kind, AXIS_TYPES)}")
        return Axis(_typed(fields, "name", str), _expression(fields["size"]), kind, _names(fields, "from"))


def _node(data: object, index: int) -> Node:
    with _at(_label("node", data, index)):
        fields = _object(data, _NODE_KEYS, required=("name", "op", "dtype"))
        lists: dict[str, Any] = {key: _names(fields, key) for key in _NAME_LISTS}
        lists |= {key: tuple(map(_expression, _typed(fields, key, list))) for key in _EXPRESSION_LISTS}
        return Node(
            name=_typed(fields, "name", str),
            op=op_name(_typed(fields, "op", str).strip()),
            dtype=get_dtype(_typed(fields, "dtype", str)),
            concat_small_tail=_typed(fields, "concat_small_tail", bool),
            attrs=_typed(fields, "attrs", dict),
            schedule=_schedule(_typed(fields, "schedule", dict)),
            **lists,
        )


def _schedule(data: object) -> Schedule:
    fields = _object(data, ("axis", "loop_axis", "exec_condition"), required=())
    return Schedule(_names(fields, "axis"), _typed(fields, "loop_axis", str), _typed(fields, "exec_condition", str))


def _label(noun: str, data: object, index: int) -> str:
    return f"{noun} {data['name']!r:.80}" if isinstance(data, dict) and "name" in data else f"{noun} {index}"


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except TkError as error:
        raise TkError(f"{place}: {error}") from None


def _object(data: object, keys: Collection[str], required: Collection[str]) -> dict[str, Any]:
    if not isinstance(data, dict):
        raise TkError(f"expected an object with {', '.join(required)}, not {data!r:.80}")
    for key in data:
        if key not in keys:
            raise TkError(f"unknown key {key!r:.80}; {did_you_mean(key, keys)}")
    for key in required:
        if data.get(key) in (None, ""):
            raise TkError(f"the key {key!r} is required")
    return data


def _typed(fields: dict[str, Any], key: str, kind: type) -> Any:
    value = fields.get(key)
    if value is not None and not isinstance(value, kind):
        noun = {str: "a string", list: "a list", dict: "an object", bool: "true or false"}[kind]
        raise TkError(f"{key} must be {noun}, not {value!r:.80}")
    return kind() if value is None else value


def _names(fields: dict[str, Any], key: str) -> tuple[str, ...]:
    names = _typed(fields, key, list)
    if not all(isinstance(name, str) for name in names):
        raise TkError(f"{key} must be a list of names, not {names!r:.80}")
    return tuple(names)


def _expression(value: object) -> Expr:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, (str, int)):
        raise TkError(f'a size must be a string such as "2 * s1", or a whole number, not {value!r:.80}')
    return Expr.parse(str(value))
