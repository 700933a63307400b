"""Why a pass gives up on a graph."""

from __future__ import annotations

from ascir_opt.passes.layout import flaw
from toolkit import TkError
from toolkit.ir import Node


class Refusal(TkError):
    """`reason` is the rule's name in reports, and `node` the node that broke it, if one did."""

    def __init__(self, reason: str, node: str | None, why: str) -> None:
        super().__init__(why)
        self.reason = reason
        self.node = node


def require_consistent(node: Node, *fields: str) -> None:
    if problem := flaw(node, *fields):
        raise Refusal("malformed", node.name, f"{node.name} is malformed: {problem}")
