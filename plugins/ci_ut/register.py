"""The hooks of ci_ut."""

TK_API = 1
TK_TRACKS_READS = True
