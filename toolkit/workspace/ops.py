"""The op registry. An op has one entry, however many BUILD files and plugins know of it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

from toolkit.errors import TkError

T = TypeVar("T")


class _Deferred(Generic[T]):
    """A field that holds a tuple. It may be given as a function, which is called when the field is first read."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, op: object, value: tuple[T, ...] | Callable[[], Iterable[T]]) -> None:
        vars(op)[self._name] = value

    def __get__(self, op: object, owner: Any = None) -> tuple[T, ...]:
        value = () if op is None else vars(op)[self._name]
        if callable(value):
            value = vars(op)[self._name] = tuple(value())
        return value


@dataclass(frozen=True)
class OpTest:
    """One layer of an op's unit tests. With no chips it is dormant: it exists, but runs nowhere."""

    layer: str
    directory: str
    chips: tuple[str, ...] = ()


@dataclass(frozen=True)
class Op:
    """An entry of the registry. Chips are names from the chip table; dependencies are ids of other ops."""

    name: str
    tree: str = ""
    """Empty for the main tree; otherwise one such as `experimental`."""
    directory: str | None = None
    """From the workspace root; None for an op whose sources are not in this repository."""
    chips: tuple[str, ...] = ()
    tests: _Deferred[OpTest] = _Deferred()
    dependencies: _Deferred[str] = _Deferred()
    address: str | None = None
    """The target that declares it, if one does."""
    aliases: tuple[str, ...] = ()
    """Its other names, such as its type's: `MatmulAllReduce` for `matmul_all_reduce`."""
    is_library: bool = False
    """Whether it only serves other ops, and so has no build of its own."""

    @property
    def id(self) -> str:
        return f"{self.tree}/{self.name}" if self.tree else self.name


class OpRegistry(Mapping[str, Op]):
    """`workspace.ops`. It iterates over ids; looking an op up takes an alias too."""

    def __init__(self, entries: Iterable[Op], clash: Callable[[Op, Op], TkError]) -> None:
        """Entries that share a name are joined, unless they are two different folders or targets."""
        self._ops: dict[str, Op] = {}
        self._ids: dict[str, str] = {}
        sources: dict[str, Op] = {}
        for entry in entries:
            op, source = entry, entry
            for other_id in dict.fromkeys(self._ids[name] for name in _names(entry) if name in self._ids):
                other = self._ops[other_id]
                if _priority(other) == _priority(op) and (other.directory, other.address) != (op.directory, op.address):
                    if other.id == op.id:
                        raise clash(sources[other_id], source)
                    continue  # Two folders may define one op type; the first keeps that alias.
                source = max(sources[other_id], source, key=_priority)
                op = _joined(*sorted((other, op), key=_priority, reverse=True))
                if op.id != other_id:
                    del self._ops[other_id]
                    self._ids.update(dict.fromkeys(_names(other), op.id))
            self._ops[op.id], sources[op.id] = op, source
            self._ids.update({name: op.id for name in _names(op) if name == op.id or name not in self._ids})

    def __getitem__(self, name: str) -> Op:
        return self._ops[self._ids[name]]

    def __iter__(self) -> Iterator[str]:
        return iter(self._ops)

    def __len__(self) -> int:
        return len(self._ops)

    def find(self, name: str) -> Op | None:
        """The op with this id or alias; failing that, the only one so named but for case and underscores."""
        if name in self._ids:
            return self[name]
        close = {op_id for known, op_id in self._ids.items() if _folded(known) == _folded(name)}
        return self._ops[close.pop()] if len(close) == 1 else None

    def at(self, path: str) -> Op | None:
        """The op whose folder holds `path`, which is from the workspace root and need not exist."""
        while path and path not in self._by_directory:
            path = path.rpartition("/")[0]
        return self._by_directory.get(path)

    @cached_property
    def _by_directory(self) -> dict[str, Op]:
        return {op.directory: op for op in self._ops.values() if op.directory is not None}


def _names(op: Op) -> list[str]:
    return [f"{op.tree}/{name}" if op.tree else name for name in (op.name, *op.aliases)]


def _folded(name: str) -> str:
    return name.replace("_", "").lower()


def _priority(op: Op) -> tuple[bool, bool]:
    """A declared op comes before a discovered one, and that before one whose sources are elsewhere."""
    return op.address is not None, op.directory is not None


def _joined(first: Op, second: Op) -> Op:
    return replace(
        first,
        aliases=tuple(n for n in dict.fromkeys((*first.aliases, second.name, *second.aliases)) if n != first.name),
        chips=first.chips or second.chips,
        tests=lambda: first.tests or second.tests,
        dependencies=lambda: dict.fromkeys((*first.dependencies, *second.dependencies)),
    )
