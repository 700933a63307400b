import random
import re
import subprocess

import pytest

from toolkit import cpp_includes, cpp_strings


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('#include"a.h"\n#\tinclude <b.h>\n#include_next <c.h>', "a.h quoted, b.h angled, c.h next"),
        ('#if 0\n#include "a.h"\n#endif', "a.h quoted"),
        ('// #include "a.h"\n/* #include "b.h"\n#include "c.h" */', ""),
        ('// goes on \\\n#include "a.h"\n#inc\\\nlude "b.h"', "b.h quoted"),
        ('auto s = "/*";\nchar c = \'"\'; int n = 1\'000;\n#include "a.h"\n// */', "a.h quoted"),
        ('auto s = R"x(\n#include "a.h"\n)x";\n#include /* why */ "b.h"', "b.h quoted"),
        ('#define IMPL "a.h"\n#include IMPL', "IMPL macro, a.h quoted"),
        ("int x;\n" * 10_000 + '#include "卷积.h"', "卷积.h quoted"),
        ('#if __has_include("a.h") && __has_include ( <b.h> ) || __has_include(C)', "a.h quoted, b.h angled, C macro"),
        ("#if defined(__has_include)\n#endif", ""),
        ('#include /** sizes */ "a.h"', "a.h quoted"),
        ('#include \\ \n"a.h"', "a.h quoted"),
        ('auto f = "%" PRIxPTR"(address)\\n";\n#include "a.h"', "a.h quoted"),
        ('auto s = R"()\\\n" /* )";\n#include "a.h"\n// */', "a.h quoted"),
    ],
    ids=range(14),
)
def test_includes(text, found):
    assert ", ".join(f"{name} {form}" for name, form in cpp_includes(text)) == found


def test_strings_leave_out_comments_and_headers():
    assert cpp_strings('#include "a.h"\nf("b"); // "c"\ng("b", "d\\"");') == ["b", 'd\\"']


def test_a_name_ends_at_a_nul_which_no_path_can_hold():
    assert [include.name for include in cpp_includes('#include "a\0b"\n#include <c\0>\n')] == ["a", "c"]


GAPS = ["", "", " ", "\t", "\f", "\v", "/**/", "/** a * b **/", "/* two\nlines */", '/* " */']
SPLICES = ["\\\n", "\\ \n", "\\\t \n"]
CODE = [
    *("int n = 1'000;", "0x1'f'F + 1e+1'0", "'\"'", "'\\''", "u8'/'", "L'*'", '"/*"', '"\\\\"', '"\\" //"', "a / *b"),
    *('"%" PRIxPTR"(address)"', 'x$R"(a"', '1R"(a"', '"s"R"(a"', '卷积R"("'),
]
LINE_ENDS = ["", "", "it's /* no comment", '"open /*', "// /*"]
HIDING = ["/*\n{}\n*/", "// \\\n{}", "// \\ \n{}", 'R"(\n{}\n)"', 'u8R"x()"\n{}\n)x"', 'LR"-(/*\n{}\n)-"']


def random_source(rng, names):
    def directive(gaps):
        name, gap = next(names), lambda: rng.choice(gaps)
        operand = rng.choice([f'"{name}"', f"<{name}>"])
        return f"{gap()}{rng.choice(['#', '#', '%:'])}{gap()}{rng.choice(['include', 'import'])}{gap()}{operand}{gap()}"

    def spliced(text):
        return "".join(letter + (rng.choice(SPLICES) if rng.random() < 0.05 else "") for letter in text) + " "

    makers = [
        lambda: spliced(directive(GAPS)),
        lambda: " ".join([*rng.sample(CODE, 2), rng.choice(LINE_ENDS)]),
        lambda: rng.choice(HIDING).format(directive([" "])),
    ]
    return "\n".join(rng.choice(makers)() for _ in range(12)).replace("\n", rng.choice(["\n", "\r\n", "\r"])) + "\n"


@pytest.mark.parametrize("standard", ["c++14", "c++17"])
def test_it_finds_what_gcc_follows(tmp_path, standard):
    rng, names = random.Random(standard), (f"h{number}.h" for number in range(10_000))
    texts = {f"s{number}.cpp": random_source(rng, names) for number in range(40)}
    if standard == "c++14":
        texts["trigraphs.cpp"] = '??=include "h10000.h"\n#inc??/\nlude "h10001.h"\n'
    for name, text in texts.items():
        (tmp_path / name).write_bytes(text.encode())
    argv = ["g++", "-M", "-MG", "-w", f"-std={standard}", *texts]
    said = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    followed = [re.findall(r"\bh\d+\.h", rule) for rule in said.split(".o:")[1:]]
    assert sum(map(len, followed)) > 100
    assert [[include.name for include in cpp_includes(text)] for text in texts.values()] == followed
