"""Build Ascend ops with their own `run.sh`, as RecOps.cmake does: in parallel, cached and never stale."""
