"""Make a repeated `tk build` cost only what has changed. docs/architecture.md says why that is sound."""
