"""Size expressions as C++ integer arithmetic."""

from __future__ import annotations

import math

from micro_codegen.cpp.text import identifier
from toolkit import TkError
from toolkit.ir import Expr

_HELPERS = {
    "Ceiling": ("CeilDiv", "int64_t a, int64_t b", "a / b + (a % b > 0)"),
    "Floor": ("FloorDiv", "int64_t a, int64_t b", "a / b - (a % b < 0)"),
    "Mod": ("FloorMod", "int64_t a, int64_t b", "(a % b + b) % b"),
    "Max": ("Larger", "int64_t a, int64_t b", "a > b ? a : b"),
    "Min": ("Smaller", "int64_t a, int64_t b", "a < b ? a : b"),
    "Abs": ("Magnitude", "int64_t a", "a < 0 ? -a : a"),
}


def size_name(symbol: str) -> str:
    return f"size_{identifier(symbol)}"


class SizeWriter:
    """Writes sizes, and gathers the helper functions that they call."""

    def __init__(self) -> None:
        self.helpers: dict[str, str] = {}

    def write(self, size: Expr) -> str:
        try:
            above, below = self._fraction(size)
        except TkError as error:
            raise TkError(f"the size {size!s:.80} {error}; give it a symbol of its own") from None
        return above if below == "1" else f"({above}) / ({below})"

    def _fraction(self, size: Expr) -> tuple[str, str]:
        """Over a common denominator, so that nothing is rounded before the end."""
        terms = size.terms
        scale = math.lcm(*(factor.denominator for factor in terms.values()))
        atoms = {atom: self._atom(atom.text, atom.function, atom.arguments) for term in terms for atom, _ in term}
        divisors = {atom: -min(0, *(dict(term).get(atom, 0) for term in terms)) for atom in atoms}

        def product(factor: int, powers: list[int]) -> str:
            if abs(factor) >= 2**63:
                raise TkError("holds a number of more than 64 bits")
            factors = [text for text, power in zip(atoms.values(), powers, strict=True) for _ in range(power)]
            return " * ".join(factors if factor == 1 and factors else [str(factor), *factors])

        above = " + ".join(
            product(int(factor * scale), [dict(term).get(atom, 0) + divisors[atom] for atom in atoms])
            for term, factor in terms.items()
        )
        return above.replace("+ -", "- ") or "0", product(scale, list(divisors.values()))

    def _atom(self, text: str, function: str, arguments: tuple[Expr, ...]) -> str:
        if not function:
            return size_name(text)
        fractions = [self._fraction(argument) for argument in arguments]
        if function in ("Ceiling", "Floor"):
            operands = ", ".join(fractions[0])
        elif function in ("Log", "Pow") or any(below != "1" for _, below in fractions):
            raise TkError("is not integer arithmetic")
        else:
            operands = ", ".join(above for above, _ in fractions)
        if function not in _HELPERS:  # A sum that stands as a divisor.
            return f"({operands})"
        name, parameters, value = _HELPERS[function]
        self.helpers[name] = f"__aicore__ inline int64_t {name}({parameters}) {{ return {value}; }}"
        return f"{name}({operands})"
