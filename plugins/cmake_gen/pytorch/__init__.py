"""The torch adapter, the Python package that loads it, and the tests that run against both."""
