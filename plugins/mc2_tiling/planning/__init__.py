"""Check a call, split it, and model its time."""
