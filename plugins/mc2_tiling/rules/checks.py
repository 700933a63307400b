"""The checks that rules are made of. A check returns a message if it fails, else None; an absent tensor passes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mc2_tiling.ops.call import Shape, TensorArg
from mc2_tiling.ops.words import either

Message = str | None
Checks = Iterator[tuple[str, Message]]
"""Rule ids, each with what its check said. A rule of several parts may appear several times."""


class Violation(NamedTuple):
    rule: str
    message: str


def first_violation(checks: Iterable[tuple[str, Message]]) -> Violation | None:
    for rule, message in checks:
        if message:
            return Violation(rule, message)
    return None


def all_violations(checks: Checks) -> tuple[Violation, ...]:
    """Every broken rule, each once."""
    first: dict[str, Violation] = {}
    for rule, message in checks:
        if message:
            first.setdefault(rule, Violation(rule, message))
    return tuple(first.values())


def absent(*tensors: TensorArg | None, why: str) -> Message:
    for tensor in tensors:
        if tensor:
            return f"{tensor.label} is given, but {why}; leave it out"
    return None


def has_rank(*tensors: TensorArg | None, among: tuple[int, ...]) -> Message:
    for tensor in tensors:
        if tensor and len(tensor.shape) not in among:
            return f"{tensor.label} has shape {list(tensor.shape)}; it needs rank {either(among)}"
    return None


def has_shape(*tensors: TensorArg | None, among: tuple[Shape, ...], why: str) -> Message:
    for tensor in tensors:
        if tensor and tensor.shape not in among:
            return f"{tensor.label} has shape {list(tensor.shape)}; it needs {either(map(list, among))} ({why})"
    return None


def has_elements(*tensors: TensorArg | None, among: tuple[int, ...], why: str) -> Message:
    for tensor in tensors:
        if tensor and tensor.elements not in among:
            return f"{tensor.label} has shape {list(tensor.shape)}; it needs {either(among)} elements ({why})"
    return None


def has_dtype(*tensors: TensorArg | None, among: tuple[str, ...], why: str = "") -> Message:
    for tensor in tensors:
        if tensor and tensor.dtype not in among:
            return f"{tensor.label} is {tensor.dtype}; it needs to be {either(among)}" + (f" ({why})" if why else "")
    return None


def has_format(*tensors: TensorArg | None, among: tuple[str, ...]) -> Message:
    for tensor in tensors:
        if tensor and tensor.format not in among:
            return f"{tensor.label} has format {tensor.format}; it needs {either(among)}"
    return None


def same_dtype(*tensors: TensorArg | None, like: TensorArg) -> Message:
    for tensor in tensors:
        if tensor and tensor.dtype != like.dtype:
            return has_dtype(tensor, among=(like.dtype,), why=f"as {like.label} is")
    return None


def same_shape(*tensors: TensorArg | None, like: TensorArg) -> Message:
    for tensor in tensors:
        if tensor and tensor.shape != like.shape:
            return has_shape(tensor, among=(like.shape,), why=f"the shape of {like.label}")
    return None


def not_empty(*tensors: TensorArg | None) -> Message:
    for tensor in tensors:
        if tensor and 0 in tensor.shape:
            return f"{tensor.label} has shape {list(tensor.shape)}; it needs at least one element"
    return None


def equals(attribute: str, value: object, needed: object) -> Message:
    if value == needed:
        return None
    if isinstance(needed, bool):
        return f"{attribute} is {str(value).lower()}; it needs to be {str(needed).lower()}"
    return f"{attribute} is {value!r}; it needs to be {needed!r}"
