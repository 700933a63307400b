"""The normal form behind `Expr`: a sum of monomials with rational coefficients and whole powers.

Like Autofuse, arithmetic leaves a sum that stands in a product bracketed, and only `expand` multiplies it out.
What is printed and what `Mod` can see depend on that.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import reduce

from toolkit.errors import TkError

MAX_TERMS = 1000
MAX_POWER = 16
MAX_NUMBER_BITS = 1024
MAX_ATOM_LENGTH = 100_000

_BRACKETS = "()"
"""The function of a sum that stands as a factor."""


@dataclass(frozen=True, order=True, slots=True)
class Factor:
    """A symbol, a bracketed sum, or a call that could not be folded. Its text is its identity."""

    text: str
    function: str = field(default="", compare=False)
    arguments: tuple[Terms, ...] = field(default=(), compare=False)


Monomial = tuple[tuple[Factor, int], ...]
Terms = Mapping[Monomial, Fraction]

_ONE = Fraction(1)
_ON_NUMBERS: dict[str, Callable[..., int | Fraction]] = {
    "Ceiling": math.ceil,
    "Floor": math.floor,
    "Abs": abs,
    "Max": max,
    "Min": min,
    "Mod": lambda value, modulus: value % modulus,
}


def constant(value: int | Fraction) -> Terms:
    return _collect([((), Fraction(value))])


def symbol(name: str) -> Terms:
    return {((Factor(name), 1),): _ONE}


def number(terms: Terms) -> Fraction | None:
    if not terms:
        return Fraction(0)
    return terms.get(()) if len(terms) == 1 else None


def symbols(terms: Terms) -> frozenset[str]:
    atoms = {atom for monomial in terms for atom, _ in monomial}
    inner = (symbols(argument) for atom in atoms for argument in atom.arguments)
    return frozenset(atom.text for atom in atoms if not atom.function).union(*inner)


def add(*addends: Terms) -> Terms:
    return _collect(term for addend in addends for term in addend.items())


def multiply(left: Terms, right: Terms) -> Terms:
    return _cross(_as_factor(left), _as_factor(right))


def power(base: Terms, exponent: int) -> Terms:
    if not base and exponent < 0:
        raise TkError("division by zero")
    if not base or not exponent:
        return constant(0 if exponent else 1)
    ((monomial, factor),) = _as_factor(base).items()
    _check_power(exponent, MAX_POWER if monomial else MAX_NUMBER_BITS)
    return _collect([(_monomial((atom, times * exponent) for atom, times in monomial), factor**exponent)])


def call(function: str, *arguments: Terms) -> Terms:
    """Apply a function, folding what Autofuse folds and no more."""
    first, numbers = arguments[0], [number(argument) for argument in arguments]
    if function == _BRACKETS:
        return first
    if function == "Mod" and numbers[1] == 0:
        raise TkError("Mod by zero")
    if function in _ON_NUMBERS and None not in numbers:
        return constant(_ON_NUMBERS[function](*numbers))
    if function == "Rational":
        return multiply(first, power(arguments[1], -1))
    if function == "Pow" and numbers[1] is not None and numbers[1].denominator == 1:
        return power(first, int(numbers[1]))
    if function in ("Ceiling", "Floor"):
        return _rounded(function, first)
    if function == "Mod" and numbers[1] and len(first) == 1 and not _lone_atom(first):
        ((monomial, factor),) = first.items()
        if factor.denominator == numbers[1].denominator == 1:
            reduced = _collect([(monomial, factor % numbers[1])])
            return reduced and _opaque(function, reduced, arguments[1])
    if function in ("Max", "Min"):
        return first if first == arguments[1] else _opaque(function, *sorted(arguments, key=spell))
    return _opaque(function, *arguments)


def expand(terms: Terms) -> Terms:
    """Multiply out every bracket that is not a divisor, in the arguments of calls too."""
    if not any(atom.function for monomial in terms for atom, _ in monomial):
        return terms
    return _rebuild(terms, {}, _distribute)


def substitute(terms: Terms, values: Mapping[str, Terms]) -> Terms:
    return _rebuild(terms, values, lambda rebuilt: rebuilt)


def spell(terms: Terms) -> str:
    """Autofuse's spelling: all in brackets, operands sorted as strings, divisors last."""
    addends = sorted(_spell_term(monomial, factor) for monomial, factor in terms.items())
    return f"({' + '.join(addends)})" if len(addends) > 1 else addends[0] if addends else "0"


def _spell_term(monomial: Monomial, factor: Fraction) -> str:
    above = [atom.text for atom, times in monomial for _ in range(times)]
    below = [atom.text for atom, times in monomial for _ in range(-times)]
    if factor == 1 and len(monomial) == 1 and below:
        return f"Pow({below[0]}, {-len(below)})"
    if factor != 1 or not above:
        above.append(str(factor) if factor.denominator == 1 else f"Rational({factor.numerator} , {factor.denominator})")
    if not below and len(above) == 1:
        return above[0]
    divisors = f" / ({' * '.join(sorted(below))})" if below else ""
    return f"({' * '.join(sorted(above))}{divisors})"


def _rebuild(terms: Terms, values: Mapping[str, Terms], finish: Callable[[Terms], Terms]) -> Terms:
    """Work `terms` out again from the inside, with `values` for symbols and `finish` applied at each level."""

    def rebuilt(atom: Factor) -> Terms:
        if not atom.function:
            return values.get(atom.text, symbol(atom.text))
        return call(atom.function, *(_rebuild(argument, values, finish) for argument in atom.arguments))

    products = [
        finish(reduce(multiply, [power(rebuilt(atom), times) for atom, times in monomial], constant(factor)))
        for monomial, factor in terms.items()
    ]
    return add(*products)


def _distribute(terms: Terms) -> Terms:
    products = []
    for monomial, factor in terms.items():
        sums = [atom.arguments[0] for atom, times in monomial if atom.function == _BRACKETS for _ in range(times)]
        rest = tuple((atom, times) for atom, times in monomial if atom.function != _BRACKETS or times < 0)
        start: Terms = {rest: factor}
        products.append(reduce(_cross, sums, start))
    return add(*products)


def _cross(left: Terms, right: Terms) -> Terms:
    _check_size(len(left) * len(right) // 10)
    return _collect((_monomial(a + b) if a and b else a or b, p * q) for a, p in left.items() for b, q in right.items())


def _monomial(factors: Iterable[tuple[Factor, int]]) -> Monomial:
    powers: dict[Factor, int] = {}
    for atom, times in factors:
        powers[atom] = powers.get(atom, 0) + times
        _check_power(powers[atom], MAX_POWER)
    return tuple(sorted((atom, times) for atom, times in powers.items() if times))


def _collect(addends: Iterable[tuple[Monomial, Fraction]]) -> Terms:
    terms: dict[Monomial, Fraction] = {}
    for monomial, factor in addends:
        terms[monomial] = total = terms[monomial] + factor if monomial in terms else factor
        if max(total.numerator.bit_length(), total.denominator.bit_length()) > MAX_NUMBER_BITS:
            raise TkError(f"the expression holds a number of more than {MAX_NUMBER_BITS} bits")
        if not total:
            del terms[monomial]
    _check_size(len(terms))
    for monomial, factor in terms.items():
        if len(monomial) == 1 and monomial[0][0].function == _BRACKETS and monomial[0][1] == factor == 1:
            del terms[monomial]  # Nothing multiplies this sum any more.
            return add(terms, monomial[0][0].arguments[0])
    return terms


def _rounded(function: str, terms: Terms) -> Terms:
    offset = terms.get((), Fraction(0))
    whole = offset if offset.denominator == 1 else 0
    rest = add(terms, constant(-whole))
    atom = _lone_atom(rest)
    return terms if atom and atom.function in ("Ceiling", "Floor") else add(_opaque(function, rest), constant(whole))


def _lone_atom(terms: Terms) -> Factor | None:
    match list(terms.items()):
        case [(((atom, 1),), 1)]:
            return atom
    return None


def _as_factor(terms: Terms) -> Terms:
    return _opaque(_BRACKETS, terms) if len(terms) > 1 else terms


def _opaque(function: str, *arguments: Terms) -> Terms:
    inner = ", ".join(map(spell, arguments))
    if len(inner) > MAX_ATOM_LENGTH:
        raise TkError(f"the expression expands to more than {MAX_ATOM_LENGTH} characters; simplify it")
    return {((Factor(inner if function == _BRACKETS else f"{function}({inner})", function, arguments), 1),): _ONE}


def _check_size(count: int) -> None:
    if count > MAX_TERMS:
        raise TkError(f"the expression expands to more than {MAX_TERMS} terms; simplify it")


def _check_power(exponent: int, limit: int) -> None:
    if abs(exponent) > limit:
        raise TkError(f"a power is above the limit of {limit}; simplify the expression")
