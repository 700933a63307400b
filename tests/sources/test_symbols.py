"""The reader of symbols, beside what g++ and nm find."""

import random
import subprocess

import pytest

from toolkit.sources import Symbols, read_symbols
from toolkit.sources.symbols import read_calls

# Each may stand anywhere in a file. `@` becomes a number.
PIECES = [
    'int Defined@(int a, const char* b = "}") { if (a) { return Local@(a); } return 0; }',
    'extern "C" int Plain@()\n{\n    std::string local@("{");\n    return 0;\n}',
    "namespace outer { namespace inner { std::vector<int> Nested@() noexcept { return {}; } } }",
    "static int Static@() { return 0; }\ninline int Inline@() { return Static@(); }",
    "namespace { int Unnamed@() { return 0; } }\nint User@() { return Unnamed@(); }",
    "int Variable@ = 1; int Array@[] = {1, 2};",
    "int Needed@(int); extern int Count@; int Needs@() { return Needed@(Count@); }",
    'const char* Raw@() { return R"x({ int Fake@(); ")x"; }  // int Comment@() {',
    "#define MACRO@(x) \\\n    int Hidden@() {",
    "char Brace@() { return '{'; }",
]


@pytest.mark.parametrize("seed", range(2))
def test_the_symbols_are_those_of_the_object_file(tmp_path, seed):
    pieces = random.Random(seed).sample(PIECES * 2, 2 * len(PIECES))
    text = "\n".join(piece.replace("Local@(a)", "a").replace("@", str(number)) for number, piece in enumerate(pieces))
    stand_ins = "namespace std { struct string { string(const char*) {} }; template <class T> struct vector {}; }\n"
    subprocess.run(["g++", "-xc++", "-c", "-", "-o", tmp_path / "a.o"], input=stand_ins + text, text=True, check=True)
    rows = [line[17:].split(" ", 1) for line in subprocess.getoutput(f"nm -C '{tmp_path}/a.o'").splitlines()]

    def of(kinds):
        names = (name.partition("(")[0].rpartition("::")[2] for kind, name in rows if kind in kinds)
        return sorted(name for name in names if name[0] != "_")

    symbols = Symbols(*read_symbols.parse(text))
    assert (symbols.exported, symbols.declared) == (of("TDB"), of("U"))


def test_no_literal_hides_a_call():
    text = """Put('"', First()); Put(R"(\\)", Second()); Put("Third()"); // Fourth()\n#define X Fifth()"""
    assert {"First", "Second", "Third", "Fourth", "Fifth"} - set(read_calls.parse(text)) == {"Third", "Fourth"}


def test_a_class_is_declared_only_if_a_member_lacks_its_body():
    text = """
        class API Split final : public Base<int> { public: Split(); int Size() { return 1; } };
        struct Whole { virtual int Run() = 0; Whole() = default; int size = Size(); FIELD(int, x); };
        template <class T> struct Counted { static int count; };
        Split::Split() : Base<int>(1) {}
    """
    symbols = Symbols(*read_symbols.parse(text))
    assert symbols.declared == ["Counted::", "Split::"] and "Split::" in symbols.exported
