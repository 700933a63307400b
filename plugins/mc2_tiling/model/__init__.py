"""The ops, their calls and their hardware, as tiling sees them."""
