"""Size expressions in a small normal form: a sum of monomials with rational coefficients.

Symbols and function calls are the atoms, so equality of forms is Autofuse's "provably equal".
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import NamedTuple

from toolkit.errors import TkError

MAX_TERMS = 1000
MAX_POWER = 64
MAX_NUMBER_BITS = 4096
MAX_ATOM_LENGTH = 100_000


class Atom(NamedTuple):
    """A symbol, or a call that could not be folded. Its text is its identity."""

    text: str
    function: str = ""
    arguments: tuple[Expr, ...] = ()


Monomial = tuple[tuple[Atom, int], ...]
Terms = dict[Monomial, Fraction]


class Expr:
    """Immutable. `==` compares normal forms, with ints too; `str` gives back parsed text unchanged."""

    __slots__ = ("_hash", "_terms", "_text")

    def __init__(self, value: int | Fraction = 0) -> None:
        self._terms: Terms = {(): Fraction(value)} if value else {}
        self._text: str | None = None
        self._hash: int | None = None

    @staticmethod
    def parse(text: str) -> Expr:
        from toolkit.ir.expr_parser import parse

        return parse(text)

    @staticmethod
    def symbol(name: str) -> Expr:
        return _from_terms({((Atom(name), 1),): Fraction(1)})

    @staticmethod
    def call(function: str, *arguments: Expr) -> Expr:
        """`Ceiling`, `Floor`, `Abs`, `Log`, `Max`, `Min`, `Mod`, `Pow` or `Rational`, folded as upstream folds."""
        numbers = [argument.number for argument in arguments]
        if function in _ON_NUMBERS and None not in numbers:
            try:
                return Expr(_ON_NUMBERS[function](*numbers))
            except ZeroDivisionError:
                raise TkError(f"{function} by zero") from None
        if function == "Rational":
            return arguments[0] / arguments[1]
        if function == "Pow" and numbers[1] is not None and numbers[1].denominator == 1:
            return arguments[0] ** int(numbers[1])
        if function in ("Ceiling", "Floor"):
            return arguments[0]._rounded(function)
        if function == "Mod" and numbers[1] and len(arguments[0]._terms) == 1:
            ((monomial, factor),) = arguments[0]._terms.items()
            reduced = _from_terms({monomial: factor % numbers[1]})
            return _opaque(function, reduced, arguments[1]) if reduced._terms else reduced
        if function in ("Max", "Min"):
            return arguments[0] if arguments[0] == arguments[1] else _opaque(function, *sorted(arguments, key=_print))
        return _opaque(function, *arguments)

    def align(self, multiple: int) -> Expr:
        """Rounded up to a multiple."""
        return Expr.call("Ceiling", self / multiple) * multiple

    @property
    def number(self) -> Fraction | None:
        """The value, if there are no symbols."""
        if not self._terms:
            return Fraction(0)
        return self._terms.get(()) if len(self._terms) == 1 else None

    @property
    def terms(self) -> Mapping[Monomial, Fraction]:
        """The normal form, for code generators: each product of atoms to their powers, with its coefficient."""
        return dict(self._terms)

    @property
    def symbols(self) -> frozenset[str]:
        atoms = {atom for monomial in self._terms for atom, _ in monomial}
        inner = (argument.symbols for atom in atoms for argument in atom.arguments)
        return frozenset(atom.text for atom in atoms if not atom.function).union(*inner)

    def equals(self, other: Expr | int) -> bool | None:
        """True if provably equal, False for two different numbers, and otherwise None: unknown."""
        other = _lift(other)
        if self._terms == other._terms:
            return True
        return None if self.number is None or other.number is None else False

    def substitute(self, values: Mapping[str, Expr | int]) -> Expr:
        def value_of(atom: Atom) -> Expr:
            if not atom.function:
                return _lift(values.get(atom.text, Expr.symbol(atom.text)))
            inner = [argument.substitute(values) for argument in atom.arguments]
            return Expr.call(atom.function, *inner) if atom.function != _GROUP else inner[0]

        products = (
            math.prod((value_of(atom) ** power for atom, power in monomial), start=Expr(factor))
            for monomial, factor in self._terms.items()
        )
        return sum(products, Expr())

    def evaluate(self, values: Mapping[str, int]) -> Fraction:
        """The exact value for these sizes."""
        result = self.substitute(values)
        if result.number is None:
            missing = ", ".join(sorted(result.symbols))
            raise TkError(f"{self} needs a value for {missing}" if missing else f"{self} has no exact value")
        return result.number

    def __add__(self, other: Expr | int) -> Expr:
        terms = dict(self._terms)
        for monomial, factor in _lift(other)._terms.items():
            terms[monomial] = terms.get(monomial, 0) + factor
        return _from_terms(terms)

    def __mul__(self, other: Expr | int) -> Expr:
        theirs = _lift(other)._terms
        if len(self._terms) * len(theirs) > 10 * MAX_TERMS:
            raise TkError(f"the expression expands to more than {MAX_TERMS} terms; simplify it")
        terms: Terms = {}
        for left, left_factor in self._terms.items():
            for right, right_factor in theirs.items():
                monomial = _multiply(left, right)
                terms[monomial] = terms.get(monomial, 0) + left_factor * right_factor
        return _from_terms(terms)

    def __pow__(self, power: int) -> Expr:
        if abs(power) > MAX_POWER:
            raise TkError(f"a power is above the limit of {MAX_POWER}; simplify the expression")
        return math.prod([self if power >= 0 else self._reciprocal()] * abs(power), start=Expr(1))

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Expr:
        return self * -1

    def __sub__(self, other: Expr | int) -> Expr:
        return self + -_lift(other)

    def __truediv__(self, other: Expr | int) -> Expr:
        divisor = _lift(other)
        return Expr(1) if self._terms and self == divisor else self * divisor._reciprocal()

    def __eq__(self, other: object) -> bool:
        if isinstance(other, (int, Fraction)):
            return self.number == other
        return isinstance(other, Expr) and self._terms == other._terms

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(frozenset(self._terms.items()) if self.number is None else self.number)
        return self._hash

    def __str__(self) -> str:
        return self._text or _print(self)

    def __repr__(self) -> str:
        return f"Expr({str(self)!r})"

    def spelt(self, text: str) -> Expr:
        """The same expression, printing as `text`."""
        same = _from_terms(self._terms)
        same._text = text
        return same

    def _reciprocal(self) -> Expr:
        if not self._terms:
            raise TkError("division by zero")
        if len(self._terms) > 1:
            return _from_terms({((Atom(_print(self), _GROUP, (self,)), -1),): Fraction(1)})
        ((monomial, factor),) = self._terms.items()
        plain = _from_terms({tuple((a, -p) for a, p in monomial if a.function != _GROUP): 1 / factor})
        return math.prod((a.arguments[0] ** -p for a, p in monomial if a.function == _GROUP), start=plain)

    def _rounded(self, function: str) -> Expr:
        constant = self._terms.get((), Fraction(0))
        whole = int(constant) if constant.denominator == 1 else 0
        rest = self - whole
        if len(rest._terms) == 1:
            ((monomial, factor),) = rest._terms.items()
            if factor == 1 and [(a.function, p) for a, p in monomial] in ([("Ceiling", 1)], [("Floor", 1)]):
                return rest + whole
        return _opaque(function, rest) + whole


_GROUP = "()"
"""The function of a sum that stands as a divisor."""

_ON_NUMBERS: dict[str, Callable[..., int | Fraction]] = {
    "Ceiling": math.ceil,
    "Floor": math.floor,
    "Abs": abs,
    "Max": max,
    "Min": min,
    "Mod": lambda value, modulus: value % modulus,
}


def _lift(value: Expr | int) -> Expr:
    return value if isinstance(value, Expr) else Expr(value)


def _from_terms(terms: Terms) -> Expr:
    if len(terms) > MAX_TERMS:
        raise TkError(f"the expression expands to more than {MAX_TERMS} terms; simplify it")
    if any(max(f.numerator.bit_length(), f.denominator.bit_length()) > MAX_NUMBER_BITS for f in terms.values()):
        raise TkError(f"the expression holds a number of more than {MAX_NUMBER_BITS} bits")
    expression = Expr()
    expression._terms = {monomial: factor for monomial, factor in terms.items() if factor}
    return expression


def _opaque(function: str, *arguments: Expr) -> Expr:
    text = f"{function}({', '.join(map(_print, arguments))})"
    if len(text) > MAX_ATOM_LENGTH:
        raise TkError(f"the expression expands to more than {MAX_ATOM_LENGTH} characters; simplify it")
    return _from_terms({((Atom(text, function, arguments), 1),): Fraction(1)})


def _multiply(left: Monomial, right: Monomial) -> Monomial:
    if not left or not right:
        return left or right
    powers = dict(left)
    for atom, power in right:
        powers[atom] = powers.get(atom, 0) + power
        if abs(powers[atom]) > MAX_POWER:
            raise TkError(f"a power is above the limit of {MAX_POWER}; simplify the expression")
    return tuple(sorted(((atom, power) for atom, power in powers.items() if power), key=lambda pair: pair[0].text))


def _print(expression: Expr) -> str:
    """Upstream's spelling: all in brackets, operands sorted as strings, divisors last."""
    terms = sorted(_print_term(monomial, factor) for monomial, factor in expression._terms.items())
    return f"({' + '.join(terms)})" if len(terms) > 1 else terms[0] if terms else "0"


def _print_term(monomial: Monomial, factor: Fraction) -> str:
    number = str(factor) if factor.denominator == 1 else f"Rational({factor.numerator} , {factor.denominator})"
    above = [atom.text for atom, power in monomial for _ in range(power)]
    below = [atom.text for atom, power in monomial for _ in range(-power)]
    if factor == 1 and len(monomial) == 1 and below:
        return f"Pow({below[0]}, {-len(below)})"
    if factor != 1 or not above:
        above.append(number)
    if not below and len(above) == 1:
        return above[0]
    divisors = f" / ({' * '.join(sorted(below))})" if below else ""
    return f"({' * '.join(sorted(above))}{divisors})"
