"""Parse size expressions in Autofuse's grammar."""

from __future__ import annotations

import re
from fractions import Fraction
from functools import lru_cache

from toolkit.errors import TkError, did_you_mean
from toolkit.ir.expr import Expr

MAX_LENGTH = 10_000
MAX_DEPTH = 50

_ARITY = {"Ceiling": 1, "Floor": 1, "Abs": 1, "Log": 1, "Max": 2, "Min": 2, "Mod": 2, "Pow": 2, "Rational": 2}
_TOKEN = re.compile(r"[0-9]{1,100}(?:\.[0-9]{1,100})?|[^\W\d_][\w:]*|\S")


@lru_cache(maxsize=4096)
def parse(text: str) -> Expr:
    try:
        if len(text) > MAX_LENGTH:
            raise TkError(f"it is longer than the limit of {MAX_LENGTH} characters")
        parser = _Parser(_TOKEN.findall(text))
        expression = parser.sum(0)
        parser.expect("")
    except TkError as error:
        raise TkError(f"bad expression {text!r:.80}: {error}") from None
    return expression.spelt(" ".join(text.split()))


class _Parser:
    def __init__(self, tokens: list[str]) -> None:
        self._ahead = ["", *reversed(tokens)]

    def expect(self, token: str) -> None:
        if not self._take(token):
            raise self._surprise(repr(token) if token else "an operator or the end")

    def sum(self, depth: int) -> Expr:
        if depth > MAX_DEPTH:
            raise TkError(f"it nests deeper than the limit of {MAX_DEPTH}")
        total = self._product(depth)
        while operator := self._take("+", "-"):
            total = total + self._product(depth) if operator == "+" else total - self._product(depth)
        return total

    def _product(self, depth: int) -> Expr:
        total = self._signed(depth)
        while operator := self._take("*", "/"):
            total = total * self._signed(depth) if operator == "*" else total / self._signed(depth)
        return total

    def _signed(self, depth: int) -> Expr:
        negative = False
        while self._take("-"):
            negative = not negative
        value = self._operand(depth)
        return -value if negative else value

    def _operand(self, depth: int) -> Expr:
        token = self._ahead[-1]
        if self._take("("):
            inner = self.sum(depth + 1)
            self.expect(")")
            return inner
        if "0" <= token[:1] <= "9":
            return Expr(Fraction(self._ahead.pop()))
        if not token[:1].isalpha():
            raise self._surprise("a number, a symbol or '('")
        self._ahead.pop()
        return self._call(token, depth) if self._take("(") else Expr.symbol(token)

    def _call(self, function: str, depth: int) -> Expr:
        if function not in _ARITY:
            raise TkError(f"unknown function {function!r:.40}; {did_you_mean(function, _ARITY)}")
        arguments = [self.sum(depth + 1)]
        for _ in range(_ARITY[function] - 1):
            self.expect(",")
            arguments.append(self.sum(depth + 1))
        self.expect(")")
        return Expr.call(function, *arguments)

    def _take(self, *tokens: str) -> str:
        """The next token if it is one of `tokens`. The end, spelt `""`, gives `"end"` and stays."""
        if self._ahead[-1] not in tokens:
            return ""
        return self._ahead.pop() if self._ahead[-1] else "end"

    def _surprise(self, wanted: str) -> TkError:
        return TkError(f"expected {wanted}, found {repr(self._ahead[-1]) if self._ahead[-1] else 'the end':.40}")
