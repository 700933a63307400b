"""The flags of `tk mc2`."""

from __future__ import annotations

from argparse import REMAINDER, ArgumentParser
from collections.abc import Callable, Iterable

from mc2_tiling.inputs import moe_call, short_form

_CHIP_HELP = "a SoC such as 910B2, or any alias"

_PLAN_HELP = """\
example:
  tk mc2 plan --m 4096 --k 3584 --n 8192 --dtype bf16 --ranks 8 --chip 910B2
  tk mc2 plan --op npu_all_gather_base_mm --m 1024 --k 5120 --n 1280 --dtype bf16 --ranks 8 --chip A3
  tk mc2 plan layers.csv --chip 910B4 --svg layers.svg

A CSV file has the flags as its columns: m,k,n,dtype,ranks,chip. JSON and TOML take the
same keys, or every tensor:
  {"soc": "910B2", "rank_size": 8, "attrs": {"is_trans_b": true}, "inputs": {
    "x1": {"shape": [4096, 3584], "dtype": "bf16"}, "x2": {"shape": [8192, 3584], "dtype": "bf16"}}}
Those are storage shapes. If op is a torch function, give shapes as torch shows them.

Not covered: quantised calls on 950, the split of the V2 ops, and the cube tiling inside each tile."""

_SWEEP_HELP = """\
example:
  tk mc2 sweep --m 256:4096:256 --k 3584 --n 8192 --dtype bf16 --ranks 2,8 --chip 910B2,910B4

--m, --ranks and --chip take lists. A range is FIRST:LAST:STEP, or FIRST:LAST to double
each time; --m defaults to 128:32768."""

_MODEL_HELP = """\
example:
  tk mc2 model Qwen3-32B/config.json --tp 2,4,8 --chip 910B3 --svg gains.svg

--tp and --tokens take lists, and ranges as FIRST:LAST:STEP."""

_MOE_HELP = """\
example:
  tk mc2 moe DeepSeek-V3/config.json --chip A3 --ep 8,16,32 --max-bs 128
  tk mc2 moe DeepSeek-V3 --chip A3 --vllm -tp 4 -dp 4 --enable-expert-parallel --max-num-seqs 64

It reads HCCL_BUFFSIZE, HCCL_INTRA_PCIE_ENABLE, HCCL_INTRA_ROCE_ENABLE, VLLM_DP_SIZE and
VLLM_ASCEND_ENABLE_FUSED_MC2. It exits 1 unless the algorithm in use is valid at each EP size."""


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="{model,moe,plan,sweep,context}", required=True)

    def add(name: str, summary: str, epilog: str) -> ArgumentParser:
        return actions.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.", epilog=epilog)

    model = add("model", "say which projections of a model gain from fusing, and from how many tokens", _MODEL_HELP)
    model.add_argument("config", metavar="CONFIG", help="a Hugging Face config.json, or its folder; - is stdin")
    model.add_argument("--chip", "--soc", dest="soc", required=True, metavar="CHIP", help=_CHIP_HELP)
    model.add_argument("--tp", default="2,4,8", metavar="SIZES", help="tensor parallel sizes (default: 2,4,8)")
    model.add_argument("--tokens", metavar="COUNTS", help="tokens in a batch (default: 128:32768:128)")
    model.add_argument("--dtype", help="float16 or bfloat16 (default: the config's)")
    modes, text = (
        ("ai_cpu", "aiv", "ccu"),
        "of the all-gather and the reduce-scatter (default: ai_cpu, as in torch_npu)",
    )
    model.add_argument("--comm-mode", choices=modes, default=modes[0], type=str.lower, help=text)

    moe = add("moe", "check a mixture-of-experts deployment, and find the least HCCL_BUFFSIZE", _MOE_HELP)
    moe.add_argument(
        "config", nargs="?", metavar="CONFIG", help="a Hugging Face config.json, or its folder; - is stdin"
    )
    moe.add_argument("--chip", "--soc", dest="soc", required=True, metavar="CHIP", help=_CHIP_HELP)
    moe.add_argument("--ep", metavar="SIZES", help="expert parallel sizes: a list, or a range such as 8:64 to double")
    moe.add_argument(
        "--op", help="dispatch and combine V2 (default), dispatch_ffn_combine or dispatch_ffn_combine_bf16"
    )
    _add_options(moe.add_argument, moe_call.OPTIONS)
    moe.add_argument("--vllm", nargs=REMAINDER, help="last: a `vllm serve` command or its flags, for --ep and --max-bs")

    plan = add("plan", "check calls, and show how M is cut and what overlaps", _PLAN_HELP)
    plan.add_argument("--svg", metavar="FILE", help="also draw the timelines in FILE")
    sweep = add("sweep", "plan over ranges of M, ranks and chips, and find where fusing gains", _SWEEP_HELP)
    context = add("context", "show the records that tiling fills from a call", "example:\n  tk mc2 context call.json")

    for action in (plan, context):
        action.add_argument("files", nargs="*", metavar="FILE", help="calls in JSON, TOML or CSV; - is stdin")
    for action in (plan, sweep, context):
        _add_call_flags(action)
    for action in (model, sweep):
        action.add_argument("--csv", nargs="?", const="-", metavar="FILE", help="print CSV, or write it to FILE")
        action.add_argument("--svg", metavar="FILE", help="also draw a chart of the gains in FILE")


def _add_call_flags(parser: ArgumentParser) -> None:
    place = parser.add_argument_group("where the call runs (these override a file)")
    place.add_argument("--chip", "--soc", dest="soc", metavar="CHIP", help=_CHIP_HELP)
    place.add_argument("--ranks", "--rank-size", dest="rank_size", metavar="R", help="devices in the group")
    call = parser.add_argument_group("a call, without a file")
    call.add_argument("--op", help="MatmulAllReduce (default), AllGatherMatmul, npu_mm_reduce_scatter_base, ...")
    _add_options(call.add_argument, short_form.OPTIONS)


def _add_options(add: Callable[..., object], options: Iterable[short_form.Option]) -> None:
    for key, metavar, text in options:
        flag = f"--{key.replace('_', '-')}"
        if metavar:
            add(flag, metavar=metavar, help=text)
        else:
            add(flag, action="store_true", default=None, help=text)
