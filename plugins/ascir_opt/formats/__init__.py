"""The files that Autofuse writes and reads."""
