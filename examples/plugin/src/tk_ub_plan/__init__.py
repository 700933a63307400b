"""Plan the Unified Buffer of a kernel."""
