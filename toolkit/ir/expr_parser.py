"""Parse size expressions in Autofuse's grammar."""

from __future__ import annotations

import re
from fractions import Fraction

from toolkit.errors import TkError, located
from toolkit.ir import algebra
from toolkit.ir.algebra import Terms
from toolkit.ir.expr import Expr, arity, from_terms

MAX_LENGTH = 10_000
MAX_DEPTH = 50

_MINUS_ONE = algebra.constant(-1)
_TOKEN = re.compile(r"[0-9]{1,100}(?:\.[0-9]{1,100})?|[^\W\d_][\w:]*|\S")


def parse(text: str) -> Expr:
    with located(f"bad expression {text!r:.80}"):
        if len(text) > MAX_LENGTH:
            raise TkError(f"it is longer than the limit of {MAX_LENGTH} characters")
        parser = _Parser(_TOKEN.findall(text))
        form = parser.sum(0)
        parser.expect("")
        return from_terms(form).spelt(" ".join(text.split()))


class _Parser:
    def __init__(self, tokens: list[str]) -> None:
        self._ahead = ["", *reversed(tokens)]

    def expect(self, token: str) -> None:
        if not self._take(token):
            raise self._surprise(repr(token) if token else "an operator or the end")

    def sum(self, depth: int) -> Terms:
        if depth > MAX_DEPTH:
            raise TkError(f"it nests deeper than the limit of {MAX_DEPTH}")
        addends = [self._product(depth)]
        while operator := self._take("+", "-"):
            addend = self._product(depth)
            addends.append(addend if operator == "+" else algebra.multiply(addend, _MINUS_ONE))
        return algebra.add(*addends)

    def _product(self, depth: int) -> Terms:
        total = self._signed(depth)
        while operator := self._take("*", "/"):
            total = algebra.multiply(total, algebra.power(self._signed(depth), 1 if operator == "*" else -1))
        return total

    def _signed(self, depth: int) -> Terms:
        negative = False
        while self._take("-"):
            negative = not negative
        value = self._operand(depth)
        return algebra.multiply(value, _MINUS_ONE) if negative else value

    def _operand(self, depth: int) -> Terms:
        token = self._ahead[-1]
        if self._take("("):
            inner = self.sum(depth + 1)
            self.expect(")")
            return inner
        if "0" <= token[:1] <= "9":
            return algebra.constant(Fraction(self._ahead.pop()))
        if not token[:1].isalpha():
            raise self._surprise("a number, a symbol or '('")
        self._ahead.pop()
        return self._call(token, depth) if self._take("(") else algebra.symbol(token)

    def _call(self, function: str, depth: int) -> Terms:
        arguments = []
        for closer in [","] * (arity(function) - 1) + [")"]:
            arguments.append(self.sum(depth + 1))
            self.expect(closer)
        return algebra.call(function, *arguments)

    def _take(self, *tokens: str) -> str:
        """The next token if it is one of `tokens`. The end, spelt `""`, gives `"end"` and stays."""
        if self._ahead[-1] not in tokens:
            return ""
        return self._ahead.pop() if self._ahead[-1] else "end"

    def _surprise(self, wanted: str) -> TkError:
        return TkError(f"expected {wanted}, found {repr(self._ahead[-1]) if self._ahead[-1] else 'the end':.40}")
