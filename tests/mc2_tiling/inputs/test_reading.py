import json

import pytest

from mc2_tiling import plan_call
from mc2_tiling.inputs.call_files import parse_entries
from mc2_tiling.inputs.entries import Answer
from mc2_tiling.inputs.parse import parse_call
from mc2_tiling.ops.environment import Environment
from mc2_tiling.planning.planner import check_call
from tests.mc2_tiling.calls import call, half, notes_of, short
from toolkit import ChipTable, TkError

CHIPS = ChipTable()
HEADER, ROW = "m,k,n,dtype,ranks,chip", "4096,3584,8192,fp16,8,910B2"
TOML = 'm = 4096\nk = 3584\nn = 8192\ndtype = "fp16"\n'


def outcomes(text, name):
    return [Answer(entry, lambda parsed: parsed) for entry in parse_entries(text, name)]


@pytest.mark.parametrize("named", [True, False], ids=["file", "stdin"])
@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("json", json.dumps(short())),
        ("JSON", json.dumps([short(m="4,096", k=3584.0, op="aclnnMatmulAllReduce")], indent=1)),
        ("json", json.dumps({"chip": "310P", "rank_size": 8, "calls": [short()]})),
        ("toml", f'# a comment\nchip = "910B2"\nranks = 8\n{TOML}'),
        ("toml", f'soc = "910B2"\n[[call]]\nranks = 8\nop = "matmul_all_reduce"\n{TOML}'),
        ("toml", f'[[calls]]\nsoc = "910B2"\nranks = 8\n{TOML}'),
        ("csv", f"{HEADER}\n{ROW}"),
        ("csv", f"Layers\n\n{HEADER}\n,,,\n# m, k, n, and more\n{ROW}\n{HEADER}\n"),
        ("csv", f"sep=;\n{HEADER}\n{ROW}\n".replace(",", ";")),
        ("tsv", f"{HEADER}\n{ROW}\n".replace(",", "\t")),
        ("csv", 'M, K ,N,DType,Rank size,SoC,Trans-B,owner\n"4,096", 3.584E+03,8192.0,Torch.Half,8,910B2,NO,张三'),
    ],
)
def test_every_way_of_writing_a_call_gives_the_same_call(suffix, text, named):
    [outcome] = outcomes(text, f"calls.{suffix}" if named else "stdin")
    assert outcome.error == ""
    assert (
        check_call(outcome.result, CHIPS, Environment()).work
        == check_call(parse_call(short()), CHIPS, Environment()).work
    )


@pytest.mark.parametrize("spelling", ["bfloat16", "torch.bfloat16", "BF16", "DT_BF16", "ge::DT_BF16", "ACL_BF16"])
def test_dtypes_as_torch_and_cann_spell_them(spelling):
    assert plan_call(short(dtype=spelling))["outputs"]["y"]["dtype"] == "bfloat16"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", " \n", "a.json is empty"),
        ("a.json", "[]", "a.json holds no calls"),
        ("a.json", '{"m": 1,\n}', "a.json:[12]: not valid JSON"),
        ("a.json", '{"m": 1, "m": 2}', "'m' is given twice"),
        ("a.json", "[" * 200_000, "nests too deeply"),
        ("a.json", "[" + "0," * 20_000 + "0]", "the limit is 20000"),
        ("a.toml", "m = ", "a.toml is not valid TOML"),
        ("a.toml", 'chp = "A2"\n[[calls]]', "unknown key 'chp'.*did you mean 'chip'"),
        ("a.csv", "a,b\n1,2", "no header"),
        ("a.csv", HEADER, "holds no calls"),
        ("a.csv", f"{HEADER},transb\n{ROW},1", "did you mean 'trans_b'"),
        ("a.csv", f"{HEADER},soc\n{ROW},A2", "two columns for soc"),
        ("a.csv", f'{HEADER},name\n{ROW},"open\n{ROW},lost', "check its quotes"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_cannot_be_read(name, text, message):
    with pytest.raises(TkError, match=message):
        parse_entries(text, name)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (short(m="4.000"), "m is '4.000'; write a whole number"),
        (short(m=True), "m is True"),
        (short(m=-1), "not dynamic"),
        (short(m=1 << 63), "64 bits"),
        (short(m=10**5000), "64 bits"),
        (short(dtype="bfloat"), "did you mean 'bfloat16'"),
        (short(bias="maybe"), "true or false"),
        (short(op="MatmulAllReduse"), "did you mean 'MatmulAllReduce'"),
        (short(op="npu_mm_allreduce_bse"), "did you mean 'npu_mm_all_reduce_base'"),
        (short(op="AlltoAllvGroupedMatMul"), "which is not covered; tk covers MatmulAllReduce,"),
        (short(op="npu_all_gather_quant_mm"), "which is not covered; tk covers npu_mm_all_reduce_base,"),
        (short(op="BatchMatMulReduceScatterAlltoAll"), "not covered"),
        (short(soc="A2"), "sets soc twice"),
        (short(chip="910Z"), "unknown chip '910Z'"),
        (short(ranks=None), "pass --ranks"),
        (short(attrs={}), "attrs needs inputs"),
        (call() | {"m": 1}, "m cannot go with inputs"),
        (call(bais=half(1)), "did you mean 'bias'"),
        (call(x1={"shape": [1]}), "inputs.x1 has no dtype"),
        (call(x1=half(*[1] * 9)), "at most 8 sizes"),
        (call(is_transb=True), "did you mean 'is_trans_b'"),
        (call(context={"layout": "paded"}), "did you mean 'padded'"),
    ],
)
def test_a_malformed_call(given, message):
    with pytest.raises(TkError, match=message):
        plan_call(given)


def test_a_bad_row_spoils_only_itself():
    first, second, third = outcomes(f"{HEADER}\n4,096,3584,8192,fp16,8,910B2\n\nx,1,1,fp16,8,A2\n{ROW}", "a.csv")
    assert (first.where, "7 cells" in first.error) == ("a.csv:2", True)
    assert (second.where, "m is 'x'" in second.error) == ("a.csv:4", True)
    assert third.result == parse_call(short())


@pytest.mark.parametrize("key", ["expected", "derived", "defect", "key_disputed"])
def test_a_key_that_reads_like_an_assertion_still_opens_but_is_not_passed_over_in_silence(key):
    result = plan_call(short(**{key: {"tile_m": 1}}))
    assert result["valid"] and f"the key {key} is ignored" in notes_of(result)
