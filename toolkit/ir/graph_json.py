"""tk's JSON form of a graph; docs/graphs.md describes it."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator
from typing import Any, TypeVar

from toolkit.errors import TkError, did_you_mean, located
from toolkit.ir.dtypes import get_dtype
from toolkit.ir.expr import Expr
from toolkit.ir.graph import AXIS_TYPES, Axis, Graph, Node, Schedule
from toolkit.ir.ops import find_op
from toolkit.text import input_name, parse_json, read_text

VERSION = 1

_NAME_LISTS = ("inputs", "axis", "vectorized_axis")
_EXPRESSION_LISTS = ("repeats", "strides", "vectorized_strides")
_T = TypeVar("_T")


def read_graph(path: str | os.PathLike[str], *, shown: str = "") -> Graph:
    """Read a JSON file; `-` is stdin. Errors call it `shown`, if given."""
    shown = shown or input_name(path)
    return parse_graph(read_text(path, shown=shown), shown)


def parse_graph(text: str, shown: str) -> Graph:
    """The graph in JSON text, which errors call `shown`."""
    data = parse_json(text, shown)
    with located(shown):
        return graph_from_json(data)


def graph_from_json(data: object) -> Graph:
    version = data.get("version", 1) if isinstance(data, dict) else 1
    if str(version).removesuffix(".0") not in map(str, range(1, VERSION + 1)):
        raise TkError(f"the graph has version {version!r:.40}, but this tk reads up to {VERSION}; upgrade tk")
    fields = _object(data, ("version", "name", "sizes", "axes", "nodes"), required=("name", "nodes"))
    return Graph(
        name=_typed(fields, "name", str),
        sizes=_names(fields, "sizes"),
        axes=tuple(_each("axis", _typed(fields, "axes", list), _axis)),
        nodes=tuple(_each("node", _typed(fields, "nodes", list), _node)),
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


def _each(noun: str, items: list[object], read: Callable[[object], _T]) -> Iterator[_T]:
    for index, item in enumerate(items):
        try:
            yield read(item)
        except TkError as error:
            name = item.get("name", index) if isinstance(item, dict) else index
            raise TkError(f"{noun} {name!r:.80}: {error}") from None


def _axis(data: object) -> Axis:
    fields = _object(data, ("name", "type", "size", "from"), required=("name", "size"))
    kind = _typed(fields, "type", str).strip().upper() or AXIS_TYPES[0]
    if kind not in AXIS_TYPES:
        raise TkError(f"unknown type {kind!r:.80}; {did_you_mean(kind, AXIS_TYPES)}")
    return Axis(_typed(fields, "name", str), _expression(fields["size"]), kind, _names(fields, "from"))


def _node(data: object) -> Node:
    fields = _object(data, _NODE_READERS, required=("name", "op", "dtype"))
    return Node(**{key: _NODE_READERS[key](fields, key) for key in fields})


def _op(name: str) -> str:
    return find_op(name) or name.strip()


def _schedule(data: object) -> Schedule:
    fields = _object(data, ("axis", "loop_axis", "exec_condition"), required=())
    return Schedule(_names(fields, "axis"), _typed(fields, "loop_axis", str), _typed(fields, "exec_condition", str))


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
    if not set(map(type, names)) <= {str}:
        raise TkError(f"{key} must be a list of names, not {names!r:.80}")
    return tuple(names)


def _expression(value: object) -> Expr:
    if isinstance(value, str):
        return Expr.parse(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is not int:
        raise TkError(f'a size must be a string such as "2 * s1", or a whole number, not {value!r:.80}')
    return Expr(value)


_NODE_READERS: dict[str, Callable[[dict[str, Any], str], Any]] = {
    "name": lambda fields, key: _typed(fields, key, str),
    "op": lambda fields, key: _op(_typed(fields, key, str)),
    "dtype": lambda fields, key: get_dtype(_typed(fields, key, str)),
    **dict.fromkeys(_NAME_LISTS, _names),
    **dict.fromkeys(_EXPRESSION_LISTS, lambda fields, key: tuple(map(_expression, _typed(fields, key, list)))),
    "concat_small_tail": lambda fields, key: _typed(fields, key, bool),
    "attrs": lambda fields, key: _typed(fields, key, dict),
    "schedule": lambda fields, key: _schedule(_typed(fields, key, dict)),
}
