"""Ops that are built by their own `run.sh`, as RecOps.cmake and FbgemmAscend.cmake list them."""
