"""Tests that run against the ops which tk has just built."""
