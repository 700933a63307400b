"""A kernel is keyed on what the build's tiling library answers for its op."""

from tests.cmake_gen.packages.trees import GELU, GELU_TILING, PLAIN

ONE_OP = (*PLAIN, "--ops=gelu")
GELU_HOST = "activation/gelu/op_host/gelu_tiling.cpp"
STEPS = "scripts/kernel/binary_script/build_kernels.sh"


def struct(name, registered_as, field="TILING_DATA_FIELD_DEF(int8_t, small)"):
    return (
        f"BEGIN_TILING_DATA_DEF({name}) {field}; END_TILING_DATA_DEF;\n"
        f"REGISTER_TILING_DATA_CLASS({registered_as}, {name})\n"
    )


def compiles(checkout, *command):
    checkout.wrap(*command)
    return checkout.calls()[1]


def test_a_struct_counts_wherever_it_is_registered_and_whatever_sizes_it(nn):
    other, command = "norm/group_norm/op_host/group_norm_tiling.cpp", (*PLAIN, "--ops=gelu,group_norm")
    nn.write({GELU_TILING: "", "third_party/sizes.h": "constexpr int kRows = 4;"})
    nn.append(other, '#include "../../../third_party/sizes.h"\nconstexpr int kColumns = 2;\n')
    nn.append(other, struct("Inner", "InnerOp", "TILING_DATA_FIELD_DEF_ARR(int8_t, kRows * kColumns, cells)"))
    nn.append(other, struct("Shared", "Gelu", "TILING_DATA_FIELD_DEF_STRUCT(Inner, inner)"))
    assert compiles(nn, *command) == 4
    nn.replace("third_party/sizes.h", "4", "6")
    assert "the tiling struct changed: 2 kernels of 1 op (gelu)" in nn.wrap(*command).stderr
    nn.replace(other, "kColumns = 2", "kColumns = 3")
    assert compiles(nn, *command) == 2
    assert nn.packed() == nn.plain("--ops=gelu,group_norm")
    assert '"arrSize": 18' in nn.packed()["ascend910b/gelu/Gelu_float.o"]


def test_only_the_ops_own_structs_and_its_entry_in_the_op_list_count(nn):
    (nn.root / "build.sh").rename(nn.root / "make.sh")  # So tk does not see it start.
    command = ("bash", "make.sh", "--ops=gelu")
    nn.append(GELU, "TILING_KEY_IS(7)\n")
    # The linker keeps the shorter name only as the end of the longer one.
    nn.append(GELU_HOST, struct("Other", "FastGelu_7", "") + struct("Keyed", "Gelu_7"))
    nn.replace("../../cann/tools/steps.sh", "g++ -shared", "g++ -O1 -s -shared")
    assert compiles(nn, *command) == 2
    assert nn.read("build/opp/op_impl/built-in/ai_core/tbe/config/ascend910b/aic-ascend910b-ops-info.json")

    nn.append(GELU_TILING, "int infer_shape() { return 1; }\n")
    assert compiles(nn, "bash", "make.sh", "--ops=gelu,group_norm") == 2  # Those of group_norm.
    nn.replace(GELU_HOST, "int8_t", "int16_t")
    assert compiles(nn, *command) == 2
    assert "int16_t" in nn.packed()["ascend910b/gelu/Gelu_float.o"]
    nn.append("activation/gelu/op_host/gelu_def.cpp", 'ExtendCfgInfo("enableVectorCore.flag", "true")\n')
    assert "the op's entry in the op list changed: 2 kernels" in nn.wrap(*command).stderr
    assert "enableVectorCore" in nn.packed()["ascend910b/gelu/Gelu_float.json"]


def test_a_library_that_cannot_be_asked_is_keyed_on_its_bytes(nn):
    nn.append(GELU_HOST, 'extern "C" char* getenv(const char*);\n')
    nn.append(GELU_HOST, 'static int crash = getenv("IN_COMPILER") ? 0 : (__builtin_trap(), 0);\n')
    nn.before_compile("export IN_COMPILER=1")
    assert "cannot ask the tiling library for its structs (it crashed" in nn.wrap(*ONE_OP).stderr
    assert compiles(nn, *ONE_OP) == 0
    nn.append(GELU_HOST, "int edit = 1;\n")
    assert "the tiling library changed: 2 kernels" in nn.wrap(*ONE_OP).stderr


def test_a_library_that_is_linked_again_after_the_kernels_must_have_their_structs(nn):
    """ops-cv compiles its kernels against the last build's library, if that is still there."""
    link = 'build_tiling "$ASCEND_OPP_PATH/op_impl/built-in" "${ops[@]}"'
    nn.replace(STEPS, "$PWD/build/opp", "$PWD/build/opp; kept=$PWD/../kept.so")
    nn.replace(STEPS, link, f'{link}; [[ ! -f $kept ]] || cp "$kept" "$library"')
    nn.append(STEPS, f'{link}; cp "$library" "$kept"\n')
    nn.wrap(*ONE_OP)
    nn.replace(GELU_TILING, "uint32_t", "uint8_t")
    assert (
        "new tiling struct after their kernels were made, so build again: gelu" in nn.build("gelu", status=1)["error"]
    )
    assert not (nn.root / "dist/packages").exists()
    assert nn.build("gelu")["calls"] == (1, 2)
    assert "uint8_t" in nn.staged()["ascend910b/gelu/Gelu_float.o"]


def test_canns_own_structs_stay_in_reach_beside_an_installed_vendor(vllm):
    built_in = vllm.cann / "opp/built-in/op_impl/ai_core/tbe/op_tiling/liboptiling.so"
    built_in.parent.mkdir(parents=True)
    vllm.write({vllm.cann / "opp/vendors/config.ini": "load_priority=other\n", vllm.cann / "opp/vendors/other/x": ""})
    vllm.replace(f"csrc/{GELU_TILING}", "DEF(uint32_t, length)", "DEF_STRUCT(Cube, cube)")
    for dtype in ("int8_t", "int64_t"):
        vllm.write({"../cube.cpp": struct("Cube", "CubeOpApi").replace("int8_t", dtype)})
        header, libraries = vllm.cann / "include/register/tilingdata_base.h", f"-L{vllm.cann}/lib64"
        vllm.run("g++", "-shared", "-fPIC", "-include", header, "../cube.cpp", libraries, "-lregister", "-o", built_in)
        vllm.build("gelu", "--force") if dtype == "int8_t" else vllm.wrap(*ONE_OP, cwd="csrc")
        assert dtype in vllm.packed("csrc")["ascend910b/gelu/Gelu_float.o"]


def test_a_library_that_the_build_makes_outside_its_build_folder_is_its_own(vllm):
    """DrivingSDK keeps it in the checkout, and the older msopgen template installs it."""
    steps, command = "csrc/cmake/scripts/prepare.sh", ("bash", "csrc/build.sh", "--ops=gelu")
    (vllm.cann / "opp/vendors").mkdir(exist_ok=True)
    vllm.replace(steps, "$PWD/build/custom", "$PWD/packages/custom")
    assert vllm.wrap(*command).stderr.startswith("[tk] 2 kernels: 2 compiled")
    vllm.replace(steps, "$PWD/packages/custom", "$ASCEND_OPP_PATH/vendors/custom")
    vllm.append(f"csrc/{GELU_HOST}", "int edit = 1;\n")
    assert vllm.wrap(*command).stderr == "[tk] 2 kernels: 2 cached\n"


def test_a_call_that_has_none_of_the_requested_tiling_keys_is_no_failure(nn):
    answer = "None of the given tiling keys are in the supported list."
    nn.before_compile(f'case "$*" in *float16*) echo "{answer}"; exit 1 ;; esac')
    nn.replace(STEPS, "| run_calls", "| sed 's/$/ --tiling_key=1 || true/' | run_calls")
    assert nn.build("gelu")["notes"][0] == "package (A2): 2 kernels: 1 compiled, 1 left out by --tiling_key"
    assert nn.staged() == nn.plain("--ops=gelu")
