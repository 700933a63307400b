"""Walks over a graph of files."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Sequence

Edges = Callable[[str], frozenset[str]]


def closure(starts: Iterable[str], edges: Edges) -> set[str]:
    found: set[str] = set()
    pending = set(starts)
    while pending:
        found |= pending
        pending = set[str]().union(*map(edges, pending)) - found
    return found


def chains(starts: Iterable[str], edges: Edges, cause: Callable[[str], Sequence[str]]) -> Callable[[str], list[str]]:
    """For each of `starts`, the chain from the nearest node that has a `cause`, or nothing. It takes one walk back."""
    nodes = sorted(closure(starts, edges))
    causes = {node: chain for node in nodes if (chain := cause(node))}
    users: dict[str, list[str]] = {}
    for node in nodes if causes else ():
        for other in edges(node):
            users.setdefault(other, []).append(node)
    towards_cause: dict[str, str] = {}
    pending = deque(causes)
    while pending:
        node = pending.popleft()
        for user in users.get(node, ()):
            if user not in causes and user not in towards_cause:
                towards_cause[user] = node
                pending.append(user)

    def chain_of(node: str) -> list[str]:
        steps = []
        while node in towards_cause:
            steps.append(node)
            node = towards_cause[node]
        return [*causes[node], *reversed(steps)] if node in causes else []

    return chain_of
