"""The torch adapter, and the Python package that loads it."""
