"""Seeded damage to sound input. Only TkError may come out, and whatever is accepted must be presentable."""

import contextlib
import copy
import json
import os
import random
import shlex
from functools import partial
from xml.etree import ElementTree

from mc2_tiling.inputs.call_files import parse_entries
from mc2_tiling.inputs.entries import Answer, Entry
from mc2_tiling.inputs.hf_config import read_experts
from mc2_tiling.inputs.hf_projections import read_transformer
from mc2_tiling.inputs.ranges import parse_numbers
from mc2_tiling.inputs.short_form import OPTIONS
from mc2_tiling.ops.environment import Environment
from mc2_tiling.ops.prototypes import PROTOTYPES
from mc2_tiling.planning.model_analysis import analyse_model
from mc2_tiling.planning.planner import check_any_call
from mc2_tiling.planning.sweep import sweep
from mc2_tiling.views.context_report import ContextReport
from mc2_tiling.views.model_report import model_csv, model_json, model_svg, model_text
from mc2_tiling.views.plan_json import answers_json, call_json
from mc2_tiling.views.plan_svg import plans_svg
from mc2_tiling.views.plan_text import plans_text
from mc2_tiling.views.sweep_report import sweep_csv, sweep_svg, sweep_text
from mc2_tiling.views.terminal import Screen
from tests.mc2_tiling.calls import N, call, gather, half, inferred, scatter, short
from tests.mc2_tiling.inputs.test_hf_config import DENSE, LATENT
from toolkit import ChipTable, TkError

ROUNDS = int(os.environ.get("MC2_FUZZ_ROUNDS", "600"))
CHECK = partial(check_any_call, chips=ChipTable(), environment=Environment())

WORDS = ["", "0", "1", "-1", "33", "1e99", "nan", "9" * 19, "int8", "int4", "bf16", "hifloat8", "NZ", "310P", "A3"]
WORDS += ["950", "aiv", "npu_mm_all_reduce_base", "MatmulReduceScatter"]
WORDS += ["true", "<&", "\x00", "\ud800", "²", "矩阵", '"', ",", "\n", "[", "{", "=", ":", "..", "#", "\\"]
VALUES = [*WORDS, None, True, 0, 1, 2, 4, 64, -32, 65536, 2**62, 2**64, 1.5, float("inf"), [], [0], [[1]], {}, half()]
SOUND = [call(path, fused=fused, bias=None) for path in ("plain", "quant", "weight_quant") for fused in (False, True)]
SOUND += [call(soc="310P", rank_size=4, bias=half(N)), call() | {"outputs": None}, short(name="x")]
SOUND += [gather(), scatter(soc="A3"), inferred(gather(soc="A3", comm_mode="aiv")), call(soc="950", bias=half(N))]
SOUND += [inferred(scatter(op="npu_mm_reduce_scatter_base", soc="950", is_trans_b=True)), short(op="AllGatherMatmul")]
MOE = {"chip": "A3", "hidden": 2048, "experts": 128, "top_k": 8}
SERVE = ["-tp", "4", "-dp", "4", "-ep", "--max-num-seqs", "32", "-cc.cudagraph_capture_sizes", "[8, 64]", "-O", "1"]
SERVE += ["-sc", '{"num_speculative_tokens": 1}', "--additional-config.enable_fused_mc2", "1"]
SOUND += [
    MOE | {"ep": 16, "max_bs": 8, "shared_experts": 1, "shared_ranks": 8, "comm_alg": "hierarchy", "release": 2026}
]
SOUND += [MOE | {"vllm": SERVE, "mega_moe": False}, MOE | {"op": "dispatch_ffn_combine", "ep": 16, "max_bs": 8}]
EXPERTS = {"num_experts": 8, "moe_layer_freq": [0, 1], "n_shared_experts": 1, "moe_intermediate_size": 512}
CONFIGS = [DENSE | {"head_dim": 64}, LATENT | EXPERTS, {"model_type": "x", "text_config": DENSE | EXPERTS}]
FILES = {
    "a.json": json.dumps([call(), short()]),
    "a.toml": 'chip = "A2"\nranks = 8\n[[calls]]\nname = "a"\nm = 4096\nk = 512\nn = 512\ndtype = "fp16"\n',
    "b.toml": f"""chip = 'A2'\nhidden = 2048\nexperts = 128\ntop_k = 8\nvllm = '''{shlex.join(SERVE)} '''""",
    "a.csv": 'name,m,k,n,dtype,ranks,chip,bias\n"a, b",4096,512,512,int8,2,A2,yes\nc,1,32,1,fp16,4,310P,\n',
}


def present(entries):
    """Returns how many were planned."""
    outcomes = [Answer(entry, CHECK) for entry in entries]
    json.dumps(answers_json(outcomes, call_json), allow_nan=False)
    plans_text(outcomes, Screen()).encode()
    ElementTree.fromstring(plans_svg(outcomes))
    for entry in entries:
        if report := Answer(entry, ContextReport).result:
            json.dumps([report.as_json(), report.as_text()], allow_nan=False)
    return sum(bool(getattr(outcome.result, "plan", None)) for outcome in outcomes)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def damaged(rng, choices):
    given = copy.deepcopy(rng.choice(choices))
    for _ in range(rng.randint(1, 2)):
        holder, key = rng.choice(list(places(given)))
        if rng.random() < 0.2:
            del holder[key]
        else:
            holder[key] = copy.deepcopy(rng.choice(VALUES))
    return given


def test_damaged_calls():
    rng = random.Random(1)
    planned = sum(present([Entry("fuzz", damaged(rng, SOUND))]) for _ in range(3 * ROUNDS))
    assert 0 < planned < 3 * ROUNDS


def test_damaged_configs(tmp_path):
    rng, path, analysed = random.Random(4), tmp_path / "config.json", 0
    for _ in range(ROUNDS // 3):
        path.write_text(json.dumps(damaged(rng, CONFIGS)))
        with contextlib.suppress(TkError):
            read_experts(str(path), given=["top_k"])
        soc, tp_sizes = rng.choice(["A2", "A3", "950", "310P"]), rng.sample([1, 2, 3, 4, 8, 64], 2)
        with contextlib.suppress(TkError):
            analysis = analyse_model(read_transformer(str(path)), soc, tp_sizes, [1, rng.randint(2, 50000)], CHECK)
            json.dumps(model_json(analysis), allow_nan=False)
            ElementTree.fromstring(model_svg(analysis))
            analysed += bool(model_text(analysis).encode() and model_csv(analysis))
    assert 0 < analysed < ROUNDS // 3


def test_damaged_files():
    rng, planned = random.Random(2), 0
    for _ in range(ROUNDS):
        name, text = rng.choice(list(FILES.items()))
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(WORDS) + text[at + rng.randint(0, 4) :]
        with contextlib.suppress(TkError):
            planned += present(parse_entries(text, rng.choice([name, "stdin"])))
    assert planned > 0


def test_damaged_flags():
    rng, swept = random.Random(3), 0
    for _ in range(ROUNDS // 2):
        fields = {"k": "512", "n": "512", "dtype": "fp16"} | {rng.choice(OPTIONS).key: rng.choice(WORDS)}
        fields["op"] = rng.choice(PROTOTYPES).name
        rows = rng.choice(["", "1:", "1:4096:", "64,"]) + rng.choice([*WORDS[:3], "512", rng.choice(WORDS)])
        with contextlib.suppress(TkError):
            series = sweep(fields, parse_numbers(rows, "--m")[:3], [2], [rng.choice(["A2", "310P", "950"])], CHECK)
            swept += bool(sweep_text(series) and sweep_csv(series, fields) and sweep_svg(series, fields))
    assert swept > 0
