"""The alignment pass, the unaligned template and the layout check, for NPU arch 2201."""
