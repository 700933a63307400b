"""The hooks of micro_codegen."""

TK_API = 1
TK_TRACKS_READS = True
