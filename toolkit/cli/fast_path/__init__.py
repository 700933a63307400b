"""Repeat a `tk build` without loading plugins or BUILD files. docs/architecture.md says why that is sound."""
