"""Which ops a change reaches, and why. Packages and every layer of tests ask this one function."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from toolkit.repo.changes import Changes
from toolkit.repo.discovery import OpFolder, build_name, op_folder_of
from toolkit.repo.include_graph import IncludeGraph, Program
from toolkit.repo.search import Staging

if TYPE_CHECKING:
    from toolkit.repo.repository import Repository

Chain = list[str]
"""From a changed file to something that it affects."""


class Product(NamedTuple):
    """Something that is built for each op, such as its part of a package or its kernel UT."""

    programs: Mapping[OpFolder, Program]
    is_own: Callable[[OpFolder, str], bool]
    """Whether a file in an op's folder counts for that op, whether or not anything includes it."""
    is_shared: Callable[[str], bool]
    """Whether any other file could affect every op."""
    needs: Callable[[OpFolder], Iterable[list[OpFolder]]] | None = None
    """For each op that is built with an op, the chain from that one to it."""
    common: Sequence[Program] = ()
    """What is compiled for every op of a tree."""
    must_be_included: Callable[[str], bool] = lambda path: False
    """Whether a file could affect every op if no program includes it, since then the build uses it in another way."""
    former_needs: Callable[[Changes], Iterable[tuple[str, Chain]]] = lambda changes: ()
    """The ops that may have needed something which the change has removed."""
    staging: Staging = Staging()


@dataclass
class Reach:
    chains: dict[str, Chain] = field(default_factory=dict)
    """By the id of each op that the change reaches, whether or not it has a program."""
    shared: list[Chain] = field(default_factory=list)
    """Those that could affect every op."""


def reached(repository: Repository, changed: Sequence[str], product: Product) -> Reach:
    graph = IncludeGraph(repository, product.staging, changed)
    paths = graph.paths
    reach = Reach()
    if not paths:
        return reach
    # A change to an op's tests does not spread to the ops that need it.
    for path in sorted(paths, key=lambda path: "/tests/" in path):
        if (op := repository.owner(path)) and product.is_own(op, path):
            reach.chains.setdefault(op.id, [path])
        elif product.is_shared(path):
            reach.shared.append([path])
    _follow_includes(graph, product, reach)
    for chain in list(reach.shared):
        if tree := repository.tree_of(chain[-1]):  # The main tree is built without the others.
            reach.shared.remove(chain)
            reach.chains = {op.id: chain for op in product.programs if op.tree == tree} | reach.chains
    if product.needs:
        former = dict((*_former_needs(repository, paths), *product.former_needs(Changes.of(changed))))
        _follow_needs(product.programs, product.needs, former, reach)
    return reach


def _follow_includes(graph: IncludeGraph, product: Product, reach: Reach) -> None:
    unused = dict.fromkeys(filter(product.must_be_included, graph.paths))
    for op, program in (*product.programs.items(), *((None, program) for program in product.common)):
        found = bool(op and op.id in reach.chains)
        for chain in graph.chains(program) if unused or not found else ():
            if op:
                reach.chains.setdefault(op.id, chain)
            elif not found and chain not in reach.shared:
                reach.shared.append(chain)
            found = True
            unused.pop(chain[0], None)
            if not unused:
                break
    reach.shared += [[path] for path in unused]


def _former_needs(repository: Repository, paths: Sequence[str]) -> Iterator[tuple[str, Chain]]:
    """The ops that declare a folder which the change has removed."""
    for path in paths:
        if (folder := op_folder_of(path)) and not repository.owner(path):
            users = (op for op in repository.ops if build_name(folder) in repository.declarations[op.directory])
            yield from ((op.id, [path, f"declared by {op.id}"]) for op in users)


def _follow_needs(
    ops: Iterable[OpFolder],
    needs: Callable[[OpFolder], Iterable[list[OpFolder]]],
    former: Mapping[str, Chain],
    reach: Reach,
) -> None:
    spreading = {**former, **{name: chain for name, chain in reach.chains.items() if "/tests/" not in chain[-1]}}
    for op in ops if spreading else ():
        if op.id not in reach.chains:
            for first, *rest in ([op], *needs(op)):
                if first.id in spreading:
                    reach.chains[op.id] = [*spreading[first.id], *(f"declared by {other.id}" for other in rest)]
                    break
