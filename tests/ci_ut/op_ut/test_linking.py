"""What the linker joins, and what a call merely compiles. No include and no CMake file of the op shows either."""

import random
import shutil

import pytest

# It builds as ops-math does: every op's API sources but the aclnn_* ones go into each API UT, and make is incremental.
SCRIPT = r"""
    set -e
    for word; do case $word in --ops=*) ops=${word#*=} ;; --ophost) layer=op_host ;; --opapi) layer=op_api ;; esac; done
    echo "$ops" >> "$CALLS"
    shopt -s nullglob extglob
    sources=(); folders=()
    [[ $layer != op_api ]] || sources=(norm/*/op_api/!(aclnn_*).cpp)
    for op in ${ops//,/ }; do
        sources+=(norm/$op/tests/ut/$layer/*.cpp norm/$op/$layer/@(aclnn_*|*_tiling).cpp)
        folders+=(-Inorm/$op/$layer)
    done
    mkdir -p build/CMakeFiles
    objects=()
    for source in "${sources[@]}"; do
        object=build/CMakeFiles/${source//\//_}.o
        objects+=($object)
        [[ $object -nt $source ]] || g++ -c -MD -MF $object.d -I. "${folders[@]}" $source -o $object
    done
    ld -shared --no-undefined "${objects[@]}" -o build/ut
    for op in ${ops//,/ }; do echo "[ RUN      ] Op_$op.works"; echo "[       OK ] Op_$op.works (1 ms)"; done
"""
USE = "int {op}_test() {{ return {call}; }}  // TEST(Op_{op}, works)\n"


def add(ops, name, *, host=None, api=None, files=None):
    ops.op(f"norm/{name}", None, files=files)
    if host is not None:
        test = host + USE.format(op=name, call="0")
        ops.module_tests(f"norm/{name}", {f"test_{name}_tiling.cpp": test}, modules=["TILING"])
    if api is not None:
        test = api + USE.format(op=name, call="0")
        ops.module_tests(f"norm/{name}", {f"test_aclnn_{name}.cpp": test}, "tests/ut/op_api", ["API"])


@pytest.fixture
def ops(ops):
    ops.write({"build.sh": SCRIPT})
    ops.configure('host_socs = ["ascend910b"]')
    ops.cache.mkdir(exist_ok=True)
    ops.env["CALLS"] = str(ops.cache / "calls")
    return ops


def planned(ops, *changed):
    return {(test["op"], test["layer"]) for test in ops.plan(changed)["tests"]}


@pytest.mark.parametrize("header", ["norm/lib/op_host/x.h", "common/inc/x.h"])
@pytest.mark.parametrize(
    ("declaration", "definition"),
    [
        ("namespace ns { int Scale(int); }", "namespace ns { int Scale(int n) { return n; } }"),
        ("namespace Ns { int Scale(int); }", "int Ns::Scale(int n) { return n; }"),
        ("class Tile final : public Base { int Run() const; };", "int Tile::Run() const { return 1; }"),
        ("extern const int Sizes[];", "const int Sizes[] = {1, 2};"),
    ],
)
def test_a_source_selects_the_users_of_the_header_that_declares_it(ops, header, declaration, definition):
    source, inner = "norm/lib/op_host/impl/x_impl.cpp", "norm/lib/op_host/impl/inner.h"
    ops.write({header: declaration, source: f'#include "inner.h"\n{definition}', inner: f'#include "{header}"'})
    ops.write({"norm/lib/op_host/impl/caller.cpp": f'#include "{header}"\nint Other() {{ return Scale(1); }}'})
    add(ops, "user", host=f'#include "{header}"\n')
    add(ops, "other", host="")
    uts = ops.open()
    assert ops.chains(inner, layer="host", uts=uts)["user"][:3] == [inner, source, header]
    assert ops.affected("norm/lib/op_host/impl/caller.cpp", layer="host", uts=uts) == ["lib"]


def test_a_source_outside_the_ops_selects_each_of_its_users_by_a_whole_chain(ops):
    header, source, inner = "common/inc/x.h", "common/src/x_impl.cpp", "norm/lib/op_host/inner.h"
    ops.write({header: "int Scale();", source: f'#include "{header}"\n#include "{inner}"\nint Scale() {{ return 1; }}'})
    add(ops, "lib", files={"op_host/inner.h": ""})
    for name in "ab":
        add(ops, name, host=f'#include "{header}"\n')
    add(ops, "nearer", host=f'#include "{header}"\n#include "{inner}"\n')
    add(ops, "other", host="")
    chains = {op: chain[:-1] for op, chain in ops.chains(inner, layer="host").items() if op != "lib"}
    assert chains == {"a": [inner, source, header], "b": [inner, source, header], "nearer": [inner]}


@pytest.mark.parametrize("text", [None, "", "DEFINE(Scale)"])
def test_a_definition_that_is_gone_or_hidden_in_a_macro_still_selects(ops, text):
    add(ops, "lib", files={"op_host/x.h": "int Scale();", **({} if text is None else {"op_host/x_impl.cpp": text})})
    add(ops, "user", host='#include "norm/lib/op_host/x.h"\n')
    assert planned(ops, "norm/lib/op_host/x_impl.cpp") == {("user", "host")}


def test_git_shows_what_a_source_defined_for_a_header_elsewhere(ops):
    ops.profile("math")
    source = "norm/lib/op_api/x_impl.cpp"
    add(ops, "lib", files={"op_api/x_impl.cpp": '#include "x.h"\nint Scale() { return 1; }'})
    add(ops, "first", api="")
    add(ops, "user", api='#include "x.h"\n')
    ops.write({"common/inc/x.h": "int Scale();"})
    ops.commit()
    ops.write({source: ""})
    assert planned(ops, source) == {("user", "api")}
    shutil.rmtree(ops.root / ".git")
    assert planned(ops, source) == {("first", "api"), ("user", "api")}


def test_one_call_shows_whether_a_source_that_all_calls_compile_still_does(ops):
    ops.profile("math")
    add(ops, "lib", files={"op_api/lib.cpp": '#include "common/inc/lib_only.h"\n', "op_api/aclnn_lib.cpp": ""})
    ops.write({"common/inc/lib_only.h": ""})
    for name in "ab":
        add(ops, name, api="")
    assert planned(ops, "common/inc/lib_only.h") == {("a", "api")}
    assert planned(ops, "norm/lib/op_api/lib.cpp", "norm/b/tests/ut/op_api/test_aclnn_b.cpp") == {("b", "api")}
    for _ in range(2):  # The second build is incremental, and does not read the source.
        ops.tk("test", "a", "--force")
    ops.append("norm/lib/op_api/lib.cpp", "#error no\n")
    assert [test["verdict"] for test in ops.test(["norm/lib/op_api/lib.cpp"], status=1).json["tests"]] == ["failed"]


@pytest.mark.parametrize("profile", ["nn", "cv"])
def test_the_tiling_code_of_a_declared_op_is_linked_into_the_kernel_ut(ops, profile):
    ops.profile(profile)
    add(ops, "lib", files={"op_host/lib_tiling.cpp": '#include "sizes.h"', "op_host/lib_infershape.cpp": ""})
    ops.write({"common/inc/sizes.h": ""})
    ops.op("norm/user", files={"CMakeLists.txt": "add_modules_sources(DEPENDENCIES lib)"})
    ops.op("norm/other")
    assert planned(ops, "norm/lib/op_host/lib_tiling.cpp") == planned(ops, "common/inc/sizes.h") == {("user", "kernel")}
    assert planned(ops, "norm/lib/op_host/lib_infershape.cpp", "norm/lib/op_kernel/lib.h") == set()


def test_a_source_for_another_architecture_adds_a_call_that_compiles_it(ops):
    add(ops, "a", host="", files={"op_host/a_def.cpp": 'AddConfig("ascend910b"); AddConfig("ascend310p");'})
    for folder, socs in (("", ["ascend910b"]), ("arch20/", ["ascend310p", "ascend910b"])):
        assert sorted(test["soc"] for test in ops.plan([f"norm/a/op_host/{folder}a_tiling.cpp"])["tests"]) == socs


def test_the_definition_selects_the_api_that_ops_nn_generates_from_it(ops):
    add(ops, "a", api="")
    assert planned(ops, "norm/a/op_host/a_def.cpp") == {("a", "api")}


@pytest.mark.parametrize(
    ("use", "verdict"),
    [
        ("int Scale();\nint Use() { return Scale(); }\n", "failed"),
        ('#include "norm/b/op_host/scale.h"\nint Use() { return Scale(); }\n', "failed"),
        ('#include "scale.h"\n', "failed"),
        ('#include "norm/b/op_host/scale.h"\n', "passed"),
    ],
)
def test_an_op_does_not_pass_by_code_that_another_op_brings_to_the_call(ops, use, verdict):
    add(ops, "a", host=use)
    add(
        ops,
        "b",
        host="",
        files={"op_host/scale.h": "int Scale();", "op_host/b_tiling.cpp": "int Scale() { return 2; }"},
    )
    tests = ops.tk("test", status=int(verdict == "failed")).json["tests"]
    assert [test["verdict"] for test in tests] == [verdict, "passed"]
    assert sorted((ops.cache / "calls").read_text().split()) == (["a", "b"] if verdict == "failed" else ["a,b"])


def test_an_op_whose_type_another_op_registers_gets_its_own_call(ops):
    add(ops, "a", host="", files={"op_host/a_def.cpp": 'AddConfig("ascend910b"); OP_ADD(A);'})
    add(ops, "b", host="", files={"op_host/b_tiling.cpp": "#if 0\nIMPL_OP_OPTILING(A);\n#endif\n"})
    ops.tk("test")
    assert sorted((ops.cache / "calls").read_text().split()) == ["a", "b"]


def test_whatever_a_test_calls_selects_it(ops, seed):
    rng, names = random.Random(seed), "abcdef"
    ops.profile("math")
    ways, calls = (
        {},
        {name: set(rng.sample(names[at + 1 :], min(rng.randrange(3), 5 - at))) for at, name in enumerate(names)},
    )

    def using(callees):
        return "".join(rng.choice([f'#include "{ways[each]}"\n', f"int Call_{each}();\n"]) for each in callees)

    sources = {name: f"norm/{name}/op_api/{rng.choice([name, 'impl'])}.cpp" for name in names}
    for name in reversed(names):
        ways[name] = rng.choice([f"norm/{name}/op_api/{name}.h", f"norm/{name}/op_api/api.h", f"common/inc/{name}.h"])
        body = " + ".join(["0", *(f"Call_{each}()" for each in sorted(calls[name]))])
        add(ops, name, api=using([name]))
        ops.write({ways[name]: f"int Call_{name}();\n"})
        ops.write({sources[name]: f"{using(sorted(calls[name]))}int Call_{name}() {{ return {body}; }}\n"})
        calls[name] |= {further for each in calls[name] for further in calls[each]}
    uts = ops.open()
    for name in names:
        callers = sorted({name, *(other for other in names if name in calls[other])})
        assert ops.affected(sources[name], layer="api", uts=uts) == callers, name


def test_a_source_that_no_rule_knows_still_counts_after_an_incremental_build(ops):
    source = "norm/lib/op_api/lib.cpp"  # ops-nn would not compile it for another op, but this script does.
    add(ops, "lib", files={"op_api/lib.cpp": ""})
    add(ops, "a", api="")
    built = set()
    for _ in range(2):
        ops.append("norm/a/tests/ut/op_api/test_aclnn_a.cpp")
        ops.tk("test", "a")
        built.add((ops.root / "build/CMakeFiles/norm_lib_op_api_lib.cpp.o").stat().st_mtime_ns)
    assert len(built) == 1
    ops.append(source, "#error no\n")
    assert [test["verdict"] for test in ops.test([source], status=1).json["tests"]] == ["failed"]
