import math
import random
import re
from contextlib import suppress
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toolkit import TkError
from toolkit.ir import Expr

parse = Expr.parse


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("b*a*2", "(2 * a * b)"),
        ("a - 1", "(-1 + a)"),
        ("a/b", "(a / (b))"),
        ("7/c/b", "(7 / (b * c))"),
        ("1/a", "Pow(a, -1)"),
        ("Pow(a, 2)", "(a * a)"),
        ("0.25 * a", "(Rational(1 , 4) * a)"),
        ("--a + b - b", "a"),
        ("(2*b + a) * c", "(((2 * b) + a) * c)"),
        ("(a + b) * c / (b + a)", "c"),
        ("2 * (a + b) / 2 + a", "((2 * a) + b)"),
        ("Pow(2, 40)", "1099511627776"),
        ("Ceiling(7 / 2) + Floor(-0.5) + Abs(-2) + Mod(7, 4) + Max(1, 2) + Min(1, 2)", "11"),
        ("Ceiling(a)", "Ceiling(a)"),
        ("Ceiling(Ceiling(a / 2))", "Ceiling((Rational(1 , 2) * a))"),
        ("Ceiling(a + 3)", "(3 + Ceiling(a))"),
        ("Ceiling(a + 0.5)", "Ceiling((Rational(1 , 2) + a))"),
        ("Mod(64 * a, 32)", "0"),
        ("Mod(36 * a, 32)", "Mod((4 * a), 32)"),
        ("Mod(32 * (a + 1), 32)", "0"),
        ("Mod(32 * a + 32, 32)", "Mod(((32 * a) + 32), 32)"),
        ("Max(b, a)", "Max(a, b)"),
        ("Log(ns:宽_1)", "Log(ns:宽_1)"),
    ],
)
def test_folding_and_printing(text, printed):
    assert str(parse(text).spelt()) == printed
    assert str(parse(text)) == text


def test_align_is_never_printed_by_name():
    assert str(parse("n").align(16)) == "(16 * Ceiling((Rational(1 , 16) * n)))"
    assert str(parse("16 * n").align(16)) == "(16 * Ceiling(n))"
    assert str(parse("a + b").align(8)) == "(8 * Ceiling(((a + b) * Rational(1 , 8))))"
    assert Expr(17).align(16) == 32


@pytest.mark.parametrize(
    ("left", "right", "verdict"),
    [
        ("(a + b) * (a - b)", "a * a - b * b", True),
        ("Ceiling((a + b) / 2)", "Ceiling(a / 2 + b / 2)", True),
        ("2 * (a + 1) - 2 * a", "2", True),
        ("2 * (a + 1) - 2 * a", "3", False),
        ("a + 1", "a", None),
        ("a", "0", None),
        ("Ceiling(a)", "a", None),
    ],
)
def test_comparisons_are_true_false_or_unknown(left, right, verdict):
    assert parse(left).equals(parse(right)) is verdict
    assert len({parse(left), parse(right)}) == (1 if verdict else 2)


def test_ints_mix_in():
    a = Expr.symbol("a")
    assert (1 - a, 6 / a, 2 * a + 1) == (parse("1 - a"), parse("6 / a"), parse("a + a + 1"))
    assert {Expr(3): "found"}[3] == "found"
    assert (a.equals(0), Expr(1).equals(0), a == "a") == (None, False, False)


def test_terms_are_expanded_for_generators():
    ((((atom, power),), factor),) = parse("2 * Ceiling((a + b) / 2)").terms.items()
    assert (atom.function, power, factor) == ("Ceiling", 1, 2)
    assert list(atom.arguments[0].terms.values()) == [Fraction(1, 2)] * 2


def test_evaluating_names_what_is_missing():
    with pytest.raises(TkError, match="needs a value for b"):
        parse("a * b").evaluate({"a": 2})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected a number, a symbol or '(', found the end"),
        ("2 a", "expected an operator or the end, found 'a'"),
        ("Max(a)", "expected ','"),
        ("ceil(a)", "did you mean 'Ceiling'?"),
        ("__import__('os')", "found '_'"),
        ("a / (b - b)", "division by zero"),
        ("Mod(a, 0)", "Mod by zero"),
        ("(" * 51 + "a" + ")" * 51, "deeper than the limit of 50"),
        ("a+" * 5000 + "a", "longer than the limit of 10000"),
        ("*".join(f"(a{n} + b{n})" for n in range(30)), "more than 1000 terms"),
        ("Pow(a, 17)", "above the limit of 16"),
        ("Pow(Pow(9, 300), 300)", "more than 1024 bits"),
        ("Pow(Log(" * 20 + "a" + "), 16)" * 20, "more than 100000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_and_oversized_expressions_are_refused(text, message):
    with pytest.raises(TkError, match=re.escape(message)):
        parse(text)


VALUES = {"a": 3, "b": 5, "c": 16}
BINARY = {
    "({} + {})": lambda x, y: x + y,
    "({} - {})": lambda x, y: x - y,
    "({} * {})": lambda x, y: x * y,
    "({} / (1 + Abs({})))": lambda x, y: x / (1 + abs(y)),
    "Ceiling({} / 4 + {})": lambda x, y: Fraction(math.ceil(x / 4 + y)),
    "Floor({} + {})": lambda x, y: Fraction(math.floor(x + y)),
    "Max({}, {})": max,
}


def combine(form, left, right):
    return form.format(left[0], right[0]), BINARY[form](left[1], right[1])


texts_with_values = st.recursive(
    st.sampled_from([*VALUES, 0, 1, 2, 16]).map(lambda leaf: (str(leaf), Fraction(VALUES.get(leaf, leaf)))),
    lambda inner: st.builds(combine, st.sampled_from(list(BINARY)), inner, inner),
    max_leaves=12,
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(texts_with_values)
def test_the_normal_form_keeps_the_value_and_prints_back_identically(case):
    text, value = case
    printed = str(parse(text).spelt())
    assert parse(text).evaluate(VALUES) == parse(printed).evaluate(VALUES) == value
    assert parse(printed) == parse(text)
    assert str(parse(printed).spelt()) == printed


def test_random_tokens_raise_only_tk_errors():
    words = ["a", "0", "2", "0.5", "+", "-", "*", "/", "(", ")", ")", ",", "Pow(", "Mod(", "Ceiling(", "²", "."]
    rng, accepted = random.Random(0), 0
    for _ in range(3000):
        with suppress(TkError):
            accepted += bool(str(parse(" ".join(rng.choices(words, k=rng.randint(1, 7)))).spelt()))
    assert 0 < accepted < 3000
