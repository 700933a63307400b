fused_kernel(name="bias_add", sources=["bias_add.json"], chips=["A2", "A3"])

# Autofuse's unaligned template of this graph reads `x` at the wrong pitch, so tk keeps only the padded base case.
# See for yourself: tk optimise fused/two_outputs.json --chip A2 --verify
fused_kernel(name="two_outputs", sources=["two_outputs.json"], chips=["A2"])
