"""Autofuse's passes and tk's layout check; pipeline.py gives their order and their chips."""
