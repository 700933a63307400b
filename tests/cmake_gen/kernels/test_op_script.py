"""Reading the generated Python file that holds an op's options."""

import pytest

from cmake_gen.kernel_cache.kernel import Uncacheable
from cmake_gen.kernel_cache.opc.op_script import parse_op_script


def script(*options, year=2025):
    text = f"# Copyright {year}\ncustom_all_compile_options = {{'__ALLSOC__': {list(options)}}},\n"
    return parse_op_script(text.encode())


def test_neither_the_year_nor_a_doubled_list_makes_another_op_script():
    assert script("-DA", "-DB") == script("-DA", "-DB", "-DA", "-DB", year=2026)
    assert script("-DA", "-UA", "-DA").options({}) == ["-DA", "-UA", "-DA"]


@pytest.mark.parametrize("text", [b"x = (", b"x = '\0'", b"x = " + b"-" * 100_000 + b"1"], ids=["cut", "nul", "deep"])
def test_what_python_cannot_parse_is_not_cached(text):
    with pytest.raises(Uncacheable, match="not Python"):
        parse_op_script(text)


def test_a_pypto_kernel_is_not_cached_as_it_has_imports_in_place_of_includes():
    with pytest.raises(Uncacheable, match="PyPTO"):
        parse_op_script(b"def x():\n    from pypto_pro.runtime.opc.pypto_compile import pypto_compile_op\n")
