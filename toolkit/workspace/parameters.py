"""Pants' `parametrize`: one declaration that stands for several targets."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from toolkit.errors import TkError

Fields = dict[str, Any]


@dataclass(frozen=True)
class Group:
    """Fields that go together: `**parametrize("name", a=1, b=2)`."""

    name: str
    fields: Fields


@dataclass(frozen=True)
class Parametrize:
    """As a field's value, the values to choose among. Unpacked with `**`, it is a Group."""

    values: tuple[object, ...]
    named: Fields

    @property
    def choices(self) -> Fields:
        return {**{str(value): value for value in self.values}, **self.named}

    def keys(self) -> list[str]:
        if len(self.values) != 1:
            raise TkError('a group starts with its one name, as in **parametrize("debug", env=["DEBUG=1"])')
        return [f"parametrize {self.values[0]}"]  # So a target's group replaces a default one of its name.

    def __getitem__(self, key: str) -> Group:
        return Group(str(self.values[0]), self.named)


def expand_parameters(fields: Fields) -> Iterator[tuple[str, Fields]]:
    """Each combination of values, with the suffix that Pants gives its address."""
    if not any(isinstance(value, (Parametrize, Group)) for value in fields.values()):
        yield "", fields
        return
    for labels, values in _combinations(fields):
        yield "@" + ",".join(f"{name}={label}" for name, label in sorted(labels.items())), values


def _combinations(fields: Mapping[str, Any]) -> Iterator[tuple[dict[str, str], Fields]]:
    plain = {name: value for name, value in fields.items() if not isinstance(value, Group)}
    for group in (value for value in fields.values() if isinstance(value, Group)):
        for labels, values in _combinations({**plain, **group.fields}):
            yield {**labels, "parametrize": "-".join(filter(None, (group.name, labels.get("parametrize"))))}, values
    if len(plain) == len(fields):
        varying = sorted(name for name, value in plain.items() if isinstance(value, Parametrize))
        for picks in itertools.product(*(plain[name].choices.items() for name in varying)):
            chosen = dict(zip(varying, picks, strict=True))
            labels = {name: label for name, (label, _) in chosen.items()}
            yield labels, {**plain, **{name: value for name, (_, value) in chosen.items()}}
