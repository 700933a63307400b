"""From an edit of C++ to the ops that Python can call."""

import random

import pytest

from ci_ut.python.found.bindings import Bindings
from ci_ut.python.found.checkout import Checkout
from ci_ut.python.found.cpp_parts import cpp_parts
from toolkit import Workspace
from toolkit.sources import without_comments

STYLES = (
    "int {name}(int x) {{ return {body}; }}",
    'static inline int\n{name}(int x = {{}})\n{{\n    // }}\n    puts("}};");\n    return {body};\n}}',
    "template <class T = std::pair<int, int>> std::function<void()> {name}(T x) {{ if (x) {{ {body}; }} }}",
    "#define {name}(x) \\\n    ({body})",
    "struct {name} {{ {name}(int x) {{ {body}; }} }};",
    "const auto {name} = [](int x) {{ return {body}; }};",
)


@pytest.mark.parametrize("seed", range(20))
def test_an_edit_reaches_exactly_the_ops_that_call_it(repo, seed):
    """Functions of the binding call each other and the ops' APIs at random."""
    chance = random.Random(seed)
    calls = {f"aclnnOp{number}": [] for number in range(3)}
    for number in range(8):
        calls[f"f{number}"] = chance.sample(sorted(calls), chance.randint(1, 2))
    styles = {name: chance.choice(STYLES) for name in calls}

    def binding(edited=""):
        bodies = {name: " + ".join(f"{f}(x)" for f in calls[name]) + " + 1" * (name == edited) for name in calls}
        functions = "\n".join(styles[name].format(name=name, body=bodies[name]) for name in calls if calls[name])
        impls = "".join(f'm.impl("op_{name}", [] {{ return a::{name}; }});\n' for name in calls if calls[name])
        return f"namespace a {{\n{functions}\n}}\nTORCH_LIBRARY(a, m) {{\n{impls}}}\n"

    def reaches(caller, name):
        return caller == name or any(reaches(other, name) for other in calls[caller])

    repo.write({f"csrc/op{number}/op_host/def.cpp": f"OP_ADD(Op{number});" for number in range(3)})
    repo.write({"csrc/binding.cpp": binding()})
    bindings = Bindings(Checkout(Workspace(repo.root)))
    for name in calls:
        path = "csrc/binding.cpp" if calls[name] else f"csrc/op{name[-1]}/op_host/def.cpp"
        expected = {f"op_{caller}" for caller in calls if calls[caller] and reaches(caller, name)}
        assert bindings.ops_changed_by(path, lambda name=name: binding(edited=name)) == expected, name


@pytest.mark.parametrize(
    "code",
    [
        "REGISTER(thing);",
        "bool operator==(A a, A b) { return true; }",
        "#pragma pack(1)",
        "#if A\nint f() {\n#else\nint f(int) {\n#endif\n}",
        'TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) { m.impl("add.Tensor", f); }',
    ],
)
def test_code_whose_users_cannot_be_named_stands_for_any_op(code):
    assert {part.kind for part in cpp_parts(without_comments(code))} == {"other"}
