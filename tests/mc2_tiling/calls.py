"""Sound calls, and a short way to spoil them."""

M, K, N = 256, 512, 1024
REDUCE, GATHER, SCATTER = "MatmulAllReduce", "AllGatherMatmul", "MatmulReduceScatter"


def tensor(dtype, *shape, **more):
    return {"shape": list(shape), "dtype": dtype, **more}


def half(*shape, **more):
    return tensor("float16", *shape, **more)


_OPERANDS = {
    "plain": {"x1": half(M, K), "x2": half(K, N)},
    "quant": {"x1": tensor("int8", M, K), "x2": tensor("int8", K, N), "dequant_scale": tensor("uint64", N)},
    "weight_quant": {"x1": half(M, K), "x2": tensor("int8", K, N), "antiquant_scale": half(N)},
}
_CALL_KEYS = ("op", "soc", "rank_size", "context")


def call(path="plain", *, fused=False, **changes):
    """Each change names a tensor, an attribute or a key of the call. None removes a tensor."""
    made = {"op": "MatmulAllReduce", "soc": "910B2", "rank_size": 8, "attrs": {"group": "tp"}}
    made |= {"inputs": dict(_OPERANDS[path]), "outputs": {"y": half(M, N)}}
    if fused:
        made |= {"op": "MatmulAllReduceAddRmsNorm", "outputs": {"y": half(1, M, N), "norm_out": half(1, M, N)}}
        made["inputs"] |= {"residual": half(1, M, N), "gamma": half(N)}
    return _changed(made, changes)


def gather(**changes):
    outputs = {"y": half(8 * M, N), "gather_out": half(8 * M, K)}
    return _changed(call(op=GATHER) | {"outputs": outputs}, changes)


def scatter(**changes):
    return _changed(call(op=SCATTER, y=half(M // 8, N)), changes)


def inferred(given):
    return given | {"outputs": None}


def _changed(made, changes):
    for name, value in changes.items():
        if name in _CALL_KEYS:
            made[name] = value
        elif name in ("y", "norm_out", "gather_out"):
            made["outputs"][name] = value
        else:
            made["inputs" if value is None or isinstance(value, dict) else "attrs"][name] = value
    return made


def short(**changes):
    return {"m": 4096, "k": 3584, "n": 8192, "dtype": "fp16", "ranks": 8, "chip": "910B2", **changes}


KINDS = {
    "plain": {"dtype": "fp16"},
    "weight_quant": {"dtype": "fp16", "weight_dtype": "int8"},
    "int8": {"dtype": "int8", "trans_b": True, "weight_format": "NZ"},
    "int8_comm": {"dtype": "int8", "int8_comm": True},
}


def random_valid_call(rng, op, on_950=False):
    m, k, n = (int(2 ** rng.uniform(rng.choice([0, 9]), most)) for most in (20, 15.9, 15.9))
    if on_950:
        return short(chip=rng.choice(["950PR_9579", "950DT_9591"]), ranks=2 ** rng.randint(0, 6), m=m, k=k, n=n)
    if op != REDUCE:
        chip = rng.choice(["910B1", "910B4", "910_9362", "910_9391"])
        ranks = 2 ** rng.randint(1, 5 if "_" in chip else 3)
        return short(op=op, chip=chip, ranks=ranks, m=m + -m % ranks if op == SCATTER else m, k=max(k, 256), n=n)
    chip = rng.choice(["910B1", "910B2", "910B3", "910B4", "910B4-1", "310P1", "310P3"])
    is_310p = chip.startswith("310P")
    kind = rng.choice([kind for kind in KINDS if not (is_310p and kind == "int8_comm")])
    if is_310p and kind == "int8":
        k += -k % 32
    return short(chip=chip, ranks=rng.choice([1, 2, 4] if is_310p else [1, 2, 4, 8]), m=m, k=k, n=n, **KINDS[kind])


def notes_of(result):
    return " | ".join(result["notes"])


def split_of(result):
    return result["tile_m"], result["tile_cnt"], result["tail_m"], result["tail_cnt"]
