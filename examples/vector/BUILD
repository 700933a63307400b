# `tk build vector:` writes dist/vector/bias_relu/A5/bias_relu.h; `tk test vector:` runs it on the host model.
fused_kernel(
    name="bias_relu",
    sources=["bias_relu.json"],
    chips=["A5"],
)

fused_kernel(
    name="formulas",
    sources=["*.formula"],
    chips=["A5"],
)
