"""Kernels that are compiled through `asc_opc` or `opc`."""
