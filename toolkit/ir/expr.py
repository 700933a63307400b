"""Size expressions, which print and compare as Autofuse's do."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from toolkit.errors import TkError, did_you_mean
from toolkit.ir import algebra
from toolkit.ir.algebra import Terms

ARITY = {"Ceiling": 1, "Floor": 1, "Abs": 1, "Log": 1, "Max": 2, "Min": 2, "Mod": 2, "Pow": 2, "Rational": 2}


class Atom(NamedTuple):
    """A factor in `Expr.terms`. Its `function` is empty for a symbol, and `()` for a sum that is a divisor."""

    text: str
    function: str = ""
    arguments: tuple[Expr, ...] = ()


Monomial = tuple[tuple[Atom, int], ...]


class Expr:
    """Immutable. `==` means provably equal, and takes ints too; `str` gives back parsed text unchanged."""

    __slots__ = ("_expanded", "_hash", "_number", "_terms", "_text")

    _terms: Terms
    _expanded: Terms
    _text: str
    _number: int | Fraction | None
    """An int where it can be: passes compare sizes with 0 and 1 all the time, and Fraction is slow at that."""
    _hash: int

    def __init__(self, value: int | Fraction = 0) -> None:
        form = algebra.constant(value)
        self._set(form, form)

    @staticmethod
    @lru_cache(maxsize=4096)
    def parse(text: str) -> Expr:
        from toolkit.ir.expr_parser import parse

        return parse(text)

    @staticmethod
    def symbol(name: str) -> Expr:
        return from_terms(algebra.symbol(name))

    @staticmethod
    def call(function: str, *arguments: Expr) -> Expr:
        """`Ceiling`, `Floor`, `Abs`, `Log`, `Max`, `Min`, `Mod`, `Pow` or `Rational`, folded as Autofuse folds."""
        if len(arguments) != arity(function):
            raise TkError(f"{function} takes {ARITY[function]} arguments, not {len(arguments)}")
        return from_terms(algebra.call(function, *map(_terms_of, arguments)))

    def align(self, multiple: int) -> Expr:
        """Rounded up to a multiple."""
        return Expr.call("Ceiling", self / multiple) * multiple

    @property
    def number(self) -> Fraction | None:
        """The value, if it depends on no symbol."""
        return None if self._number is None else Fraction(self._number)

    @property
    def terms(self) -> Mapping[Monomial, Fraction]:
        """The expanded form, for code generators: each product of atoms to their powers, with its coefficient."""
        return {
            tuple(
                (Atom(a.text, a.function, tuple(map(from_terms, a.arguments))), times) for a, times in monomial
            ): factor
            for monomial, factor in self._expanded.items()
        }

    @property
    def symbols(self) -> frozenset[str]:
        return algebra.symbols(self._expanded)

    def equals(self, other: Expr | int) -> bool | None:
        """True if provably equal, False for two different numbers, and otherwise None: unknown."""
        if self == other:
            return True
        return None if self._number is None or (isinstance(other, Expr) and other._number is None) else False

    def substitute(self, values: Mapping[str, Expr | int]) -> Expr:
        return from_terms(algebra.substitute(self._terms, {name: _terms_of(value) for name, value in values.items()}))

    def evaluate(self, values: Mapping[str, int]) -> Fraction:
        """The exact value for these sizes."""
        result = self if self._number is not None else _substituted(self, tuple(values.items()))
        if result.number is None:
            missing = ", ".join(sorted(result.symbols))
            raise TkError(f"{self} needs a value for {missing}" if missing else f"{self} has no exact value")
        return result.number

    def spelt(self, text: str = "") -> Expr:
        """The same expression, printing as `text` or, by default, as Autofuse would print it."""
        same = Expr()
        same._set(self._terms, self._expanded, text)
        return same

    def __add__(self, other: Expr | int) -> Expr:
        return from_terms(algebra.add(self._terms, _terms_of(other)))

    def __mul__(self, other: Expr | int) -> Expr:
        return from_terms(algebra.multiply(self._terms, _terms_of(other)))

    __radd__ = __add__
    __rmul__ = __mul__

    def __pow__(self, exponent: int) -> Expr:
        return from_terms(algebra.power(self._terms, exponent))

    def __neg__(self) -> Expr:
        return self * -1

    def __sub__(self, other: Expr | int) -> Expr:
        return self + -other

    def __rsub__(self, other: int) -> Expr:
        return -self + other

    def __truediv__(self, other: Expr | int) -> Expr:
        return from_terms(algebra.call("Rational", self._terms, _terms_of(other)))

    def __rtruediv__(self, other: int) -> Expr:
        return Expr(other) / self

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Expr):
            return self is other or self._expanded == other._expanded
        return self._number is not None and self._number == other

    def __hash__(self) -> int:
        return self._hash

    def __str__(self) -> str:
        if not self._text:
            self._text = algebra.spell(self._terms)
        return self._text

    def __repr__(self) -> str:
        return f"Expr({str(self)!r})"

    def _set(self, form: Terms, expanded: Terms, text: str = "") -> None:
        self._terms = form
        self._expanded = expanded
        self._text = text
        number = algebra.number(expanded)
        self._number = int(number) if number is not None and number.denominator == 1 else number
        self._hash = hash(frozenset(expanded.items()) if self._number is None else self._number)


def from_terms(form: Terms) -> Expr:
    expression = Expr.__new__(Expr)
    expression._set(form, algebra.expand(form))
    return expression


@lru_cache(maxsize=1024)  # Most tensors have the same few sizes and strides, and substituting is slow.
def _substituted(size: Expr, values: tuple[tuple[str, int], ...]) -> Expr:
    return size.substitute(dict(values))


def arity(function: str) -> int:
    if function not in ARITY:
        raise TkError(f"unknown function {function!r:.40}; {did_you_mean(function, ARITY)}")
    return ARITY[function]


def _terms_of(value: Expr | int) -> Terms:
    return value._terms if isinstance(value, Expr) else algebra.constant(value)
