"""Sound calls, and a short way to spoil them."""

M, K, N = 256, 512, 1024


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
    for name, value in changes.items():
        if name in _CALL_KEYS:
            made[name] = value
        elif name in ("y", "norm_out"):
            made["outputs"][name] = value
        else:
            made["inputs" if value is None or isinstance(value, dict) else "attrs"][name] = value
    return made


def short(**changes):
    return {"m": 4096, "k": 3584, "n": 8192, "dtype": "fp16", "ranks": 8, "chip": "910B2", **changes}


def split_of(result):
    return result["tile_m"], result["tile_cnt"], result["tail_m"], result["tail_cnt"]
