"""A cache under the kernel compiler, `asc_opc` or `opc`, that unmodified build scripts call."""
