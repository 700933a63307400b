"""The hooks of cmake_gen."""

TK_API = 1
TK_TRACKS_READS = True
