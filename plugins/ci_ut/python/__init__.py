"""Pants' `python_tests`, run by pytest."""
