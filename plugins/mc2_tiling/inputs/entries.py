"""A list of calls. An error in one does not stop the others."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Generic, NamedTuple, TypeVar

from mc2_tiling.inputs import values
from mc2_tiling.inputs.parse import CALL_KEYS, parse_any_call
from mc2_tiling.ops.call import MatmulCall
from mc2_tiling.ops.moe import MoeCall
from toolkit import TkError, plural

T = TypeVar("T")


class Entry(NamedTuple):
    """A call not yet parsed. `value` is a TkError if its file could not be read that far."""

    where: str
    value: object


class Answer(Generic[T]):
    """The result of one entry, or the error in its input."""

    def __init__(
        self, entry: Entry, action: Callable[[MatmulCall | MoeCall], T], overrides: Mapping[str, object] | None = None
    ) -> None:
        self.where = printable(entry.where)
        self.name = ""
        self.result: T | None = None
        self.error = ""
        try:
            if isinstance(entry.value, TkError):
                raise entry.value
            fields = values.table(entry.value, "the call", CALL_KEYS)
            self.name = _name(fields.get("name"))
            self.result = action(parse_any_call({**fields, **(overrides or {})}))
        except TkError as error:
            self.error = printable(str(error))

    @property
    def title(self) -> str:
        return f"{self.where} ({self.name})" if self.name else self.where


def describe_malformed(answers: Iterable[Answer[T]]) -> str:
    """The first malformed call and how many follow; empty if there is none."""
    errors = [f"{answer.title}: {answer.error}" for answer in answers if answer.error]
    if len(errors) > 1:
        return f"{errors[0]} (and {plural(len(errors) - 1, 'more malformed call')})"
    return "".join(errors)


def printable(text: str) -> str:
    """On one line, and without what would drive a terminal or break XML."""
    return "".join(letter if letter.isprintable() else "?" for letter in " ".join(text.split()))


def _name(value: object) -> str:
    if value is None:
        return ""
    return printable(values.shown(value) if isinstance(value, (int, float)) else values.text(value, "name"))
