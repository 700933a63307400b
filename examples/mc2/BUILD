mc2_call(
    name="calls",
    sources=["llama_70b.toml", "quantised.csv", "fused_norm.json", "sequence_parallel.toml"],
)
