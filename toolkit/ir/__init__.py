"""The graphs that optimise passes and code generators exchange. Public, like `toolkit` itself."""

from toolkit.ir.dtypes import DTYPES, DType, find_dtype, get_dtype
from toolkit.ir.expr import Expr
from toolkit.ir.graph import AXIS_TYPES, Axis, Graph, Node, Schedule
from toolkit.ir.graph_json import graph_from_json, graph_to_json, parse_graph, read_graph
from toolkit.ir.ops import OPS, Kind, find_op
from toolkit.ir.sizes import parse_sizes

__all__ = [
    "AXIS_TYPES",
    "DTYPES",
    "OPS",
    "Axis",
    "DType",
    "Expr",
    "Graph",
    "Kind",
    "Node",
    "Schedule",
    "find_dtype",
    "find_op",
    "get_dtype",
    "graph_from_json",
    "graph_to_json",
    "parse_graph",
    "parse_sizes",
    "read_graph",
]
