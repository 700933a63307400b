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
    ],
    ids=range(10),
)
def test_includes(text, found):
    assert ", ".join(f"{name} {form}" for name, form in cpp_includes(text)) == found


def test_strings_leave_out_comments_and_headers():
    assert cpp_strings('#include "a.h"\nf("b"); // "c"\ng("b", "d\\"");') == ["b", 'd\\"']


def test_a_name_ends_at_a_nul_which_no_path_can_hold():
    assert [include.name for include in cpp_includes('#include "a\0b"\n#include <c\0>\n')] == ["a", "c"]
