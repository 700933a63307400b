"""The ops, their calls, their hardware and their environment, as tiling sees them."""
