"""Record what a run really read, and check that record before its result is used again. See docs/architecture.md."""
