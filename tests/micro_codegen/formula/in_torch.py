"""Run by torch's own Python: executes the pickled formulas on stdin. A tensor is its dtype, its shape and its bytes."""

import __future__

import math
import pickle
import sys
import warnings

import torch


def outputs(text, sizes, inputs, names):
    scope = {"torch": torch, "F": torch.nn.functional, "math": math, **sizes}
    scope |= {name: getattr(torch, name) for name in ("float16", "bfloat16", "float32")}
    for name, (dtype, shape, data) in inputs.items():
        scope[name] = torch.frombuffer(bytearray(data), dtype=getattr(torch, dtype)).reshape(shape)
    try:
        exec(compile(text.partition("\nreturn")[0], "formula", "exec", __future__.annotations.compiler_flag), scope)
    except Exception as error:
        return str(error)
    return {name: packed(scope[name]) for name in names}


def packed(tensor):
    data = tensor.flatten().clone(memory_format=torch.contiguous_format).view(torch.uint8).numpy().tobytes()
    return str(tensor.dtype).removeprefix("torch."), tuple(tensor.shape), data


torch.set_num_threads(1)
warnings.simplefilter("ignore")
pickle.dump([outputs(*case) for case in pickle.load(sys.stdin.buffer)], sys.stdout.buffer)
