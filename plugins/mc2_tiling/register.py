"""The hooks of mc2_tiling."""

TK_API = 1
TK_TRACKS_READS = True
