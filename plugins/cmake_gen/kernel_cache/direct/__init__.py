"""Kernels that a build gives straight to `bisheng` or `ccec`."""
