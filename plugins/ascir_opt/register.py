"""The hooks of ascir_opt."""

TK_API = 1
TK_TRACKS_READS = True
